"""The guards around MyHDL's conversion, and the arithmetic parts as Icarus runs them."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
from myhdl import ToVerilogWarning, always_comb, block
from support import ALL_CONFIGS, design, verilog

import snnrtl
from snnrtl.flows.conversion.convert import memory_wrapper, with_cell_models
from snnrtl.flows.conversion.hierarchy import Hierarchy
from snnrtl.flows.simulators.base import Sources
from snnrtl.flows.simulators.icarus import Icarus
from snnrtl.flows.system.tools import find_tool
from snnrtl.rtl.parts.arithmetic import add, exceeds, negate_if, reaches
from snnrtl.rtl.parts.instance import instance
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import constant_flag, flag, is_signed, number, signed, unsigned
from snnrtl.rtl.parts.wiring import resize


def to_verilog(top):
    return Hierarchy(top).verilog


@block
def binary(a, b, y, make):
    return make(a, b, y)


@block
def shifted(a, y, shift):
    return resize(a, y, shift)


@block
def compared(a, y, threshold):
    return reaches(a, threshold, y)


@block
def written_naturally(a, b, y):
    @always_comb
    def drive():
        y.next = a + (b << 2)

    return drive


def values_of(wire):
    low = -(1 << len(wire) - 1) if is_signed(wire) else 0
    return range(low, low + (1 << len(wire)))


def under_icarus(top, y, *inputs, cases=None):
    """The output for every combination of the inputs."""
    cases = cases or list(product(*map(values_of, inputs)))
    names = "ab"[: len(inputs)]
    lines = [f"reg [{len(wire) - 1}:0] {name};" for name, wire in zip(names, inputs, strict=True)]
    lines.append(f"wire {'signed' * is_signed(y)} [{len(y) - 1}:0] y;")
    lines.append(
        f"top part ({', '.join(f'.{name}({name})' for name in names + 'y')}); initial begin"
    )
    for case in cases:
        lines += [
            f"{name} = 64'h{value % 2**64:x};" for name, value in zip(names, case, strict=True)
        ]
        lines.append('#1 $display("%0d", y);')
    text = "\n".join([to_verilog(top), "module bench;", *lines, "end endmodule"])
    built = Icarus(Sources("bench", {"bench.v": text}, for_cocotb=False))
    printed = built.run(Path(), lambda line: False).program.output.split()
    return dict(zip(cases, map(int, printed), strict=True))


def test_myhdl_still_needs_the_rule():
    """The same check as below, on an expression that MyHDL miscompiles."""
    a, b, y = signed(3), unsigned(2), signed(7)
    results = under_icarus(written_naturally(a, b, y), y, a, b)
    assert results != {(p, q): p + (q << 2) for p, q in results}


@pytest.mark.parametrize(("a_signed", "b_signed"), list(product((False, True), repeat=2)))
@pytest.mark.parametrize(("a_bits", "b_bits"), [(1, 1), (3, 3), (1, 4), (4, 2)])
def test_add_mixes_signs_and_widths(a_signed, b_signed, a_bits, b_bits):
    a, b = number(a_bits, a_signed), number(b_bits, b_signed)
    y = number(max(a_bits, b_bits) + 1 + (a_signed != b_signed), a_signed or b_signed)
    results = under_icarus(binary(a, b, y, add), y, a, b)
    assert results == {(p, q): p + q for p, q in results}


@pytest.mark.parametrize("a_signed", [False, True])
@pytest.mark.parametrize(("bits", "shift"), [(3, 0), (5, 2), (6, 0), (9, 2), (2, 0), (4, 2)])
def test_resize(a_signed, bits, shift):
    a, y = number(3, a_signed), number(bits, a_signed)
    for (value,), result in under_icarus(shifted(a, y, shift), y, a).items():
        assert (result - (value << shift)) % 2**bits == 0
        assert result == value << shift or value << shift not in values_of(y)


def test_negate_if():
    a, b, y = flag(), signed(3), signed(4)
    results = under_icarus(binary(a, b, y, negate_if), y, a, b)
    assert results == {(p, q): -q if p else q for p, q in results}


@pytest.mark.parametrize("both_signed", [False, True])
def test_exceeds(both_signed):
    a, b, y = number(3, both_signed), number(3, both_signed), flag()
    results = under_icarus(binary(a, b, y, exceeds), y, a, b)
    assert results == {(p, q): p > q for p, q in results}


@pytest.mark.parametrize("bits", [1, 4])
def test_reaches_every_threshold(bits):
    for threshold in range(-(2 ** (bits - 1)) - 2, 2 ** (bits - 1) + 2):
        a, y = signed(bits), flag()
        results = under_icarus(compared(a, y, threshold), y, a)
        assert results == {(p,): p >= threshold for (p,) in results}, threshold


@pytest.mark.parametrize("threshold", [2**30, -(2**30), -(2**31) - 1, 2**45 - 1])
def test_reaches_constants_that_myhdl_would_make_unsigned(threshold):
    a, y = signed(48), flag()
    cases = [(value,) for value in (threshold - 1, threshold, threshold + 1, -1, 0, -(2**47))]
    results = under_icarus(compared(a, y, threshold), y, a, cases=cases)
    assert results == {(p,): p >= threshold for (p,) in cases}


@block
def forgets_a_process(a, y):
    inner = flag()

    @always_comb
    def forgotten():
        inner.next = a

    @always_comb
    def drive():
        y.next = inner and a

    return drive


@block
def compares_with_an_expression(a, y, n):
    @always_comb
    def drive():
        if a == 0:
            y.next = 0
        elif a == n - 1:
            y.next = 1
        else:
            y.next = 0

    return drive


@module
def around(a, y, make, more):
    """Holds another generator."""
    return make(a, y, *more)


@block
def nested(a, y, make, depth, *more):
    return around(a, y, nested, (make, depth - 1, *more)) if depth else make(a, y, *more)


@block
def joins_a_nameless_constant(a, y):
    return instance("LUT2", {"I0": [a], "I1": [constant_flag(True)]}, {"O": [y]})


@pytest.mark.parametrize("depth", [0, 2])
def test_a_conversion_warning_is_an_error(depth):
    with pytest.raises(ToVerilogWarning, match="not driven"):
        to_verilog(nested(flag(), flag(), forgets_a_process, depth))


@pytest.mark.parametrize("depth", [0, 2])
def test_a_negative_case_label_is_an_error(depth):
    with pytest.raises(snnrtl.CheckError, match="negative case label"):
        to_verilog(nested(unsigned(3), flag(), compares_with_an_expression, depth, 5))


@pytest.mark.parametrize("depth", [0, 2])
def test_a_constant_without_a_name_is_an_error(depth):
    with pytest.raises(snnrtl.CheckError, match="as Python does"):
        to_verilog(nested(flag(), flag(), joins_a_nameless_constant, depth))


def test_output_is_the_same_bytes_whatever_the_hash_seed(monkeypatch):
    first = verilog("mesh_network")
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    monkeypatch.setenv("SNNRTL_CACHE", "empty cache")
    assert snnrtl.verilog("mesh_network") == first


def test_the_speedups_change_no_byte(monkeypatch):
    program = """
from snnrtl.flows import catalog
from snnrtl.flows.conversion import elaborate, hierarchy
spec = catalog.BLOCKS["lut_conv"].design("9_loadable").spec
print(hierarchy.Hierarchy(elaborate.instantiate("lut_conv", spec)).verilog)"""
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    plain = subprocess.check_output([sys.executable, "-c", program], text=True)
    fast = snnrtl.verilog("lut_conv", config="9_loadable", name="top")
    assert plain.split() == fast[fast.index("`timescale") :].split()


@pytest.mark.parametrize(("block_name", "config"), ALL_CONFIGS)
def test_output_is_plain_verilog_2001(block_name, config):
    text = verilog(block_name, config)
    assert "initial" not in text.removesuffix(memory_wrapper(block_name)) and "`timescale" in text
    Path("design.v").write_text(with_cell_models(text))
    compiler = find_tool("iverilog")
    done = subprocess.run([compiler, "-g2001", "-tnull", "design.v"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert design(block_name, config).config == config


@pytest.mark.parametrize("pattern", ["*.hex", "*.v"])
def test_an_edit_that_no_core_vouches_for_is_spared(cli, pattern):
    assert cli("verilog dense_layer -o ip").status == 0
    Path("ip/dense_layer.core").unlink()
    path = next(Path("ip").glob(pattern))
    path.write_text(edited := path.read_text() + "// mine\n")
    assert cli("verilog dense_layer -o ip").status == 2 and path.read_text() == edited
