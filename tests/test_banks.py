"""Banked weights: what each parameter buys, what is refused, and the estimate of the cycles."""

import numpy as np
import pytest
from support import design, failure_of, plant, verilog

import snnrtl
from snnrtl.compiler.cost import layer_cycles
from snnrtl.compiler.cost.traffic import Traffic, Values
from snnrtl.spec.shared.banks import MOST_BANKS, Adders

STEPS = 20
MAP = {"height": 4, "width": 8, "channels": 16, "kernels": 2, "parallel": 2, "output_lanes": 2}


def cycles_a_step(block, x, **settings):
    return snnrtl.run(block, {"x": x}, **settings).cycles / x.shape[1]


@pytest.mark.parametrize(
    ("banks", "table_inputs", "reads"), [(1, 1, 128), (4, 1, 32), (3, 1, 44), (2, 4, 16)]
)
def test_each_bank_reads_a_row_in_every_cycle(banks, table_inputs, reads):
    settings = {"inputs": 128, "input_lanes": 32, "banks": banks, "table_inputs": table_inputs}
    cycles = cycles_a_step("dense_layer", np.ones((1, STEPS, 128), int), **settings)
    assert reads <= cycles < reads + 2


def test_a_busy_channel_is_shared_among_the_banks():
    x = np.tile(np.arange(16) % 4 == 0, (1, 4, 4 * 8))
    windows, spikes = 2 * 6, 9 * 4
    assert cycles_a_step("conv_layer", x, **MAP, input_lanes=16, banks=4) < windows * spikes / 1.6


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("doubles", [False, True])
def test_every_node_of_a_tree_is_added_once(packed, doubles):
    for banks in range(1, MOST_BANKS + 1):
        adders = Adders(banks, 255, 20, doubles, packed)
        inputs = [node for each in [*adders.tree, adders.roots] for node in each]
        assert inputs == list(range(adders.nodes))
        assert all(2 <= len(each) <= 2 + packed for each in adders.tree)


@pytest.mark.parametrize(
    ("block", "settings", "message"),
    [
        ("dense_layer", {"banks": 5}, "at least one group for each bank"),
        ("dense_layer", {"table_inputs": 3}, "a table_inputs that divides"),
        (
            "dense_layer",
            {"inputs": 1024, "outputs": 512, "input_lanes": 8, "table_inputs": 8},
            "Lower table_inputs",
        ),
        ("conv_layer", {"banks": 2}, "set parallel too"),
        ("conv_layer", {"parallel": 1, "input_lanes": 3}, "a divisor of the 2 channels"),
        ("recurrent_layer", {"banks": 2}, "a beat has 1 values"),
    ],
)
def test_what_cannot_be_built_is_refused(block, settings, message):
    with pytest.raises(snnrtl.InputError, match=message):
        design(block, **settings)


@pytest.mark.parametrize(
    ("block", "settings"),
    [
        ("dense_layer", {"inputs": 96, "input_lanes": 16, "banks": 4, "outputs": 4}),
        ("dense_layer", {"inputs": 48, "input_lanes": 1, "max_input": 63, "parallel": 3}),
        ("dense_layer", {"inputs": 96, "input_lanes": 24, "banks": 2, "table_inputs": 3}),
        ("conv_layer", MAP | {"input_lanes": 8, "banks": 2, "padding": 1}),
        ("conv_layer", MAP | {"channels": 3, "banks": 3, "stride": 2, "max_input": 3}),
        ("recurrent_layer", {"neurons": 32, "lanes": 4, "banks": 2, "parallel": 16}),
    ],
)
def test_the_cycles_are_estimated_within_a_tenth(block, settings):
    spec, numbers = design(block, **settings).spec, np.random.default_rng(7)
    shape = 1, 2 * STEPS // (5 if block == "conv_layer" else 1), spec.input.size
    x = numbers.integers(1, spec.max_input + 1, shape) * (numbers.random(shape) < 0.35)
    run = snnrtl.run(block, {"x": x}, **settings)
    traffic = Traffic(Values(x), Values(run.outputs["y"].reshape(*shape[:2], -1)))
    assert layer_cycles(spec, traffic).sum() == pytest.approx(run.cycles, rel=0.1)


@pytest.mark.parametrize(
    ("block", "config", "pattern", "replacement"),
    [
        ("dense_layer", "tables", r"(is_done <= ).*all_finish.*;", r"\g<1>1'b0;"),
        ("dense_layer", "one_beat", r"(\w*stays_full = ).*;", r"\g<1>1'b0;"),
        ("conv_layer", "banks", r"(beats_tready = )\(\w*ahead < \d+\)", r"\g<1>1'b1"),
    ],
)
def test_the_bench_catches_a_fault(block, config, pattern, replacement):
    assert failure_of(block, plant(verilog(block, config), pattern, replacement), config).is_verdict
