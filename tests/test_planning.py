"""The planner: what each option promises, and that its choices follow the check data."""

import re
from pathlib import Path

import numpy as np
import pytest
from networks import spikes, unchecked
from nir_graphs import chain, linear, neurons, write
from unfitted import conv_net

import snnrtl
from snnrtl.compiler.cost.workload import Workload, assumed_workload, workloads
from snnrtl.compiler.plan.goal import Goal, Room
from snnrtl.compiler.plan.planner import plan_hardware
from snnrtl.flows.network.folder import read_folder
from snnrtl.flows.synthesis.devices import find_device
from snnrtl.spec.network import LAYER_TYPES, NetworkSpec

INPUTS = 96


def mlp(hidden=48, inputs=INPUTS):
    rng = np.random.default_rng(0)
    first, second = rng.integers(-3, 4, (hidden, inputs)), rng.integers(-2, 4, (4, hidden))
    return write(chain([inputs], linear(first), neurons(9.0), linear(second), neurons(5.0)))


def data(rate=0.2, inputs=INPUTS):
    return {"x": spikes(4, 8, inputs, rate=rate)}


def compiled(top=None, **options):
    options = {"framework": "nir", "dt": 1, "verilog_samples": 0, "check": data()} | options
    return unchecked(top or mlp(), **options)


def plan():
    return read_folder(Path("net")).spec


def simulated(arrays):
    return snnrtl.run(Path("net"), arrays).cycles_per_result


def remarks(record, words):
    return [line for line in record["assumptions"] if words in line]


def fewest_cycles(**options):
    with pytest.raises(snnrtl.InputError, match="no design takes 1 cycles a step") as refusal:
        compiled(cycles=1, **options)
    return int(re.search(r"the fewest is ([\d,]+)", str(refusal.value))[1].replace(",", ""))


def test_more_cycles_buy_a_smaller_design_and_the_verilog_keeps_to_them():
    fewest, areas = fewest_cycles(), []
    assert not Path("net").exists()
    for cycles in (fewest, 3 * fewest, 20 * fewest):
        found = compiled(cycles=cycles)["estimate"]
        assert simulated(data()) <= cycles
        areas.append(found["luts"] + found["ffs"])
    assert areas[0] > areas[1] > areas[2]


def test_quieter_data_needs_less_hardware_for_the_same_cycles():
    busy, quiet = (compiled(check=data(rate), cycles=120)["estimate"] for rate in (0.6, 0.03))
    assert quiet["luts"] < busy["luts"] and quiet["ffs"] < 0.8 * busy["ffs"]


def test_a_design_that_the_verilog_shows_too_slow_is_planned_again(monkeypatch, cli):
    true_mean = Workload.a_step
    monkeypatch.setattr(Workload, "a_step", lambda *given: true_mean(*given) / 2)
    np.savez("check.npz", **data(0.5))
    line = "--from nir --dt 1 --unchecked --layout samples-first --check check.npz --cycles 400"
    done = cli(f"compile {line} -o net", mlp())
    assert done.status == 0 and "too slow for --cycles 400" in done.out
    assert simulated(data(0.5)) <= 400


def test_the_estimate_is_printed_and_without_data_so_is_the_assumption(cli):
    printed = cli("compile --from nir --dt 1 --unchecked -o net", mlp()).out
    found = compiled(check=None)["estimate"]
    assert f"{found['luts']:,} LUTs, {found['ffs']:,} FFs, {found['bram18']:g} RAMB18" in printed
    assert f"at worst {plan().step_cycles:,}" in printed and "30 % of all neurons" in printed
    assert found["cycles"] < found["worst_cycles"] and not remarks(compiled(), "30 %")


def test_a_device_gets_a_design_that_fits_it():
    top, room = mlp(hidden=96), find_device("iCE40UP5K").holds
    fitted = compiled(top, device="iCE40UP5K", speed=1000)
    free = compiled(top, speed=1000)["estimate"]
    found = fitted["estimate"]
    assert all(found[name] <= room[name] for name in ("luts", "ffs", "bram18"))
    assert found["target"] == "ice40" and remarks(fitted, "fits the iCE40UP5K")
    assert free["cycles"] < found["cycles"] and free["ffs"] > room["ffs"]


def test_a_device_that_is_too_small_is_told_what_is_short_and_what_would_fit():
    large = {"top": mlp(hidden=1024, inputs=512), "check": data(inputs=512)}
    with pytest.raises(snnrtl.InputError, match=r"about \d+ RAMB18, where it has 50") as refusal:
        compiled(**large, device="xc7a15t")
    assert not Path("net").exists()
    part = re.search(r"would fit the (\w+)", str(refusal.value))[1]
    assert remarks(compiled(**large, device=part), f"it fits the {part}")


def test_cycles_that_only_a_larger_device_allows_name_it():
    top = mlp(hidden=96)
    with pytest.raises(snnrtl.InputError, match=r"fits the iCE40UP5K, where .* would fit the"):
        compiled(top, cycles=fewest_cycles(top=top) * 6 // 5, device="iCE40UP5K")


def test_what_is_scarce_is_traded_for_what_is_not():
    network = conv_net(0).plainest
    loads = [assumed_workload(network)]
    usual = plan_hardware(network, loads, Goal()).estimate.resources
    for name in ("ffs", "bram18"):
        holds = dict.fromkeys(usual._fields, 10**6) | {name: 0.8 * getattr(usual, name)}
        fitted = plan_hardware(network, loads, Goal(room=Room("part", "xc7", holds))).estimate
        assert getattr(fitted.resources, name) <= holds[name] < getattr(usual, name)


@pytest.mark.parametrize(
    ("option", "value"), [("speed", 4), ("speed", 0.25), ("packing", "xc7")], ids=str
)
def test_an_option_that_buys_nothing_says_so_and_costs_nothing(option, value):
    one = {"top": write(chain([1], neurons(2.0))), "check": data(inputs=1)}
    usual = compiled(**one)["estimate"]
    record = compiled(**one, **{option: value})
    assert remarks(record, f"--{option} {value} buys nothing") and record["estimate"] == usual


def test_a_speed_out_of_reach_says_what_it_got():
    usual, record = compiled()["estimate"], compiled(speed=1000)
    gain = usual["cycles"] / record["estimate"]["cycles"]
    [line] = remarks(record, "--speed 1000 is out of reach")
    assert float(line.split()[-1]) == pytest.approx(gain, rel=0.02)


def test_the_port_is_dense_unless_asked_and_a_sparse_input_is_told_so():
    sparse = {"top": mlp(hidden=4, inputs=2048), "check": data(0.002, 2048)}
    dense = compiled(**sparse)
    assert not plan().input.sparse and remarks(dense, "with --input-stream events")
    before = snnrtl.run(Path("net"), sparse["check"])
    assert not remarks(compiled(**sparse, input_stream="events"), "--input-stream")
    after = snnrtl.run(Path("net"), sparse["check"])
    assert plan().input.sparse and after.cycles < before.cycles
    assert np.array_equal(before.outputs["spikes"], after.outputs["spikes"])
    assert not remarks(compiled(), "--input-stream")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cycles": 0}, "--cycles is 0"),
        ({"cycles": 2.5}, "--cycles is 2.5"),
        ({"cycles": 99, "speed": 2}, "give one"),
        ({"device": "xc7k9t"}, "unknown device"),
        ({"device": "iCE40UP5K", "packing": "xc7"}, "leave out --packing"),
        ({"input_stream": "sparse"}, "allowed: dense, events"),
    ],
)
def test_bad_goals_are_refused(options, words):
    with pytest.raises(snnrtl.InputError, match=words):
        compiled(**options)


def test_a_held_image_gets_the_hardware_of_one_run_a_sample():
    cells = {"threshold": [9], "bias": [0]}
    first = "dense_layer", {"inputs": 196, "outputs": 200, "max_input": 255}
    rest = ("neuron_layer", cells | {"neurons": 200}), ("readout_layer", {"size": 200, "stop": 25})

    def first_layer(*layers):
        items = [(kind, own | LAYER_TYPES[kind].plainest(own)) for kind, own in layers]
        network = NetworkSpec(layers=items)
        found = plan_hardware(network, [assumed_workload(network)], Goal(cycles=400)).estimate
        assert found.cycles <= 400
        return found.layers[0].resources.luts

    held = first_layer(first, ("repeat_layer", {"size": 200, "steps": 25}), *rest)
    assert 1.5 * held < first_layer(first, *rest)


@pytest.mark.parametrize("rate", [0, 1])
@pytest.mark.parametrize("mesh", [None, {"size": "2x2"}], ids=["alone", "on a mesh"])
def test_data_with_no_spikes_or_only_spikes_gets_a_plan(rate, mesh):
    network, x = conv_net(1, side=8)
    loads = workloads(network, np.full_like(x, rate))
    found = plan_hardware(network, loads, Goal(input_stream="events", mesh=mesh)).estimate
    assert 0 < found.cycles < 1.5 * found.worst_cycles and found.resources.luts > 0
