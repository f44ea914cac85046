"""Modules: which are shared, how they are joined and named, and how large a network's are."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from myhdl import ToVerilogWarning, always_comb, always_seq, block
from support import ALL_CONFIGS, ROOT, design, failure_of, plant, verilog
from test_conversion import to_verilog, under_icarus

import snnrtl
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.conversion.value_digest import value_digest
from snnrtl.flows.network.folder import read_folder
from snnrtl.flows.simulators.scopes import wires_by_flat_name
from snnrtl.flows.simulators.verilator import lint
from snnrtl.flows.system.tools import find_tool
from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import constant, flag, like, named, reset, signed, unsigned
from snnrtl.rtl.parts.wiring import connect, ignore, join
from snnrtl.spec.shared.kinds import as_plain

built = []


def modules(text):
    return dict(re.findall(r"(?ms)^module (\w+) (.*?)^endmodule", text))


def kinds(text):
    return Counter(re.sub(r".*__|_\d+$", "", name) for name in modules(text))


@module
def adder(a, b, y, note=None):
    """Adds."""
    built.append(note)
    return add(a, b, y)


@block
def several(calls):
    """Each call is a, b and the module's other argument."""
    totals = [signed(6) for _ in calls]
    adders = [adder(a, b, y, note) for (a, b, note), y in zip(calls, totals, strict=True)]
    return adders, ignore(totals)


def builds_and_modules(*calls):
    built.clear()
    text = to_verilog(several(calls))
    return len(built), kinds(text)["adder"]


def test_equal_calls_are_built_once():
    calls = [(signed(4), signed(4), np.arange(5000)) for _ in range(20)]
    assert builds_and_modules(*calls) == (1, 1)


def test_unequal_calls_are_built_apart_and_share_only_equal_verilog():
    one, other = np.arange(5000), np.arange(5000)
    other[2500] = 0  # where numpy prints dots
    assert builds_and_modules(*((signed(4), signed(4), each) for each in (one, other))) == (2, 1)


def test_a_width_a_sign_or_a_wire_that_comes_twice_makes_another_module():
    same = signed(4)
    pairs = [(signed(4), signed(4)), (signed(3), signed(4)), (unsigned(4), signed(4)), (same, same)]
    assert builds_and_modules(*((*pair, None) for pair in pairs)) == (4, 4)


@module
def toggle(clk, rst, y):
    """Reads its own output."""

    @always_seq(clk.posedge, reset=rst)
    def turn():
        y.next = not y

    return turn


@block
def toggles(clk, rst, y):
    unread = flag(initial=True)
    return toggle(clk, rst, y), toggle(clk, rst, unread)


def test_a_reset_value_makes_another_module_and_an_unread_state_passes_lint():
    text = to_verilog(toggles(flag(), reset(), flag()))
    assert re.findall(r"y <= (\d);", text) == ["0", "1"]
    assert lint(text, "top") is None


@module
def offset_twice(a, step, y):
    """Hands its parameter on."""
    once = like(y)
    return adder(a, step, once), adder(once, step, y)


@block
def offsets(a, y):
    between = like(y)
    return offset_twice(a, constant(3, 5), between), offset_twice(between, constant(5, 5), y)


def test_constants_are_parameters_of_one_module():
    a, y = unsigned(5), unsigned(5)
    assert kinds(to_verilog(offsets(a, y)))["offset_twice"] == 1
    a, y = unsigned(5), unsigned(5)
    assert under_icarus(offsets(a, y), y, a) == {(n,): (n + 16) % 32 for n in range(32)}


@module
def gathered(bits, y):
    """Joins bits."""
    return join(bits, y)


@block
def shuffled(a, y, order):
    return gathered([a(n) for n in order], y)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 2, 3, 0), (3, 2, 1, 0), (1, 2, 2, 0)])
def test_bits_of_a_word_keep_their_order_on_one_port(order):
    a, y = unsigned(4), unsigned(4)
    wanted = {(n,): sum((n >> bit & 1) << k for k, bit in enumerate(order)) for n in range(16)}
    assert under_icarus(shuffled(a, y, order), y, a) == wanted


@block
def miswired(a, y, fault):
    spare = like(y)
    if fault == "not driven":
        return adder(a, spare, y)
    return adder(a, a, y), adder(a, a, spare if fault == "not read" else y)


@pytest.mark.parametrize("fault", ["another driver", "not read", "not driven"])
def test_a_miswired_instance_is_an_error(fault):
    with pytest.raises((snnrtl.CheckError, ToVerilogWarning), match=fault):
        to_verilog(miswired(signed(3), signed(4), fault))


@module
def inverter(table, output):
    """Its ports are keywords."""

    @always_comb
    def drive():
        output.next = not table

    return drive


@block
def namesakes(a, y, name):
    between = flag()
    return named(name, inverter(a, between)), connect(between, y)


@pytest.mark.parametrize(
    ("name", "instance"), [("between", "between"), ("y", "y_"), ("always", "always_")]
)
def test_an_instance_keeps_its_name_unless_a_port_or_verilog_has_it(name, instance):
    a, y = flag(), flag()
    assert f"top__inverter {instance} (" in to_verilog(namesakes(flag(), flag(), name))
    assert under_icarus(namesakes(a, y, name), y, a) == {(0,): 1, (1,): 0}


def test_a_module_without_a_purpose_is_refused():
    with pytest.raises(TypeError, match="needs a docstring"):
        module(lambda: [])


def test_a_digest_tells_shapes_types_and_nestings_apart():
    zeros = np.zeros(4, np.int16)
    values = [zeros, zeros.reshape(2, 2), np.zeros(2, np.int32), [[1], 2], [[1, 2]], (1, 2), "1", 1]
    assert len(set(map(value_digest, values))) == len(values)
    assert value_digest(np.arange(6).reshape(2, 3).T) == value_digest(
        np.array([[0, 3], [1, 4], [2, 5]])
    )


def test_a_larger_mesh_needs_no_more_routers():
    small, large = (kinds(generate_verilog(design("mesh", size=side))) for side in (3, 6))
    assert small == large and small["wormhole_router"] == 9


@pytest.mark.parametrize("names", [("net", "net_neuron"), ("net", "net_"), ("net", "net_dense")])
def test_two_designs_live_in_one_project(names):
    chosen = design("network", "maps"), design("network")
    texts = [generate_verilog(*each) for each in zip(chosen, names, strict=True)]
    for name, text in zip(names, texts, strict=True):
        own = modules(text)
        assert len(own) > 4 and all(each.startswith(f"{name}_") for each in own.keys() - {name})
    Path("both.v").write_text("".join(texts))
    subprocess.run([find_tool("iverilog"), "-g2001", "-tnull", "both.v"], check=True)


def test_a_layer_s_name_of_any_text_is_found_in_its_instance():
    plain = design("network")
    names = ["m_axis_tdata", "m_axis_tdata", "größe */ `endmodule\n", "", "always", "True"]
    chosen = design("network", names=(names * 2)[: len(plain.spec.layers)])
    text = generate_verilog(chosen)
    assert re.search(r"(?m)^network__\w+ layer1_m_axis_tdata \(", text) and text.isascii()
    assert lint(text, "network") is None
    assert simulate(Simulation(chosen, tests=["examples"])).passed


@pytest.fixture(scope="module")
def conv_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conv") / "net"
    source = ROOT / "tests/data/trained/snntorch_conv.nir"
    snnrtl.compile(source, folder, framework="snntorch", unchecked=True)
    return folder


@pytest.fixture
def conv_net(conv_folder):
    return (conv_folder / "network.v").read_text()


def test_a_trained_conv_net_is_small_enough_to_read(conv_net):
    assert len(conv_net.encode()) <= 577_000
    assert max(body.count("\n") + 1 for body in modules(conv_net).values()) <= 1500
    assert len(conv_net.partition("\nmodule ")[0]) < 1000


def test_equal_lookup_units_share_a_module(conv_folder):
    """With all tables in LUTs; the planner puts the large convolution's into block RAM."""
    layers = [as_plain(layer) for layer in read_folder(conv_folder).spec.layers]
    text = generate_verilog(design("network", layers=layers))
    assert text.count("\nnetwork__lookup_unit") > 20 * kinds(text)["lookup_unit"] > 0


def test_each_module_starts_with_its_purpose(conv_net):
    assert len(re.findall(r"(?m)^// .*\nmodule ", conv_net)) == len(modules(conv_net))


def test_a_weight_stands_once():
    text = generate_verilog(design("lut_conv", weights=(1231, -7, 5), weight_bits=12))
    assert text.count("1231") == 1
    dense = design("dense_layer")
    [(name, words)] = memory_files(dense).items()
    assert name in verilog("dense_layer") and words.split()[0] not in verilog("dense_layer")


def test_a_fault_deep_inside_is_named_by_its_path():
    received = r"(?s)(module mesh_network__core_2 .*? received_tdata <?=) [^;]+"
    text = plant(verilog("mesh_network"), received, r"\1 'bx")
    failure = failure_of("mesh_network", text, tests=["examples"])
    assert re.search(r"core_x\dy\d\.received_tdata is X", failure.message)


@pytest.mark.parametrize("block_name", dict(ALL_CONFIGS))
def test_each_wire_of_a_wave_layout_exists_in_some_configuration(block_name):
    missing = {name for names in design(block_name).bench().waves.values() for name in names}
    for config in design(block_name).block.configs:
        if missing:
            found = wires_by_flat_name(verilog(block_name, config), block_name)
            missing = {name for name in missing if name.replace(".", "_") not in found}
    assert not missing
