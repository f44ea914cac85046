"""The event layers with weights: their speed, their estimates, and what their benches catch."""

import numpy as np
import pytest
from support import design, design_from, failure_of, plant, verilog

from snnrtl.compiler.cost import layer_cycles
from snnrtl.compiler.cost.traffic import Traffic, Values
from snnrtl.errors import InputError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.system.files import write_texts

CONV = "event_conv_layer channels=4 kernels=4 padding=1 max_input=3"


@pytest.mark.parametrize(
    ("words", "most"),
    [
        ("event_conv_layer height=64 width=64 kernels=8 padding=1", 6),
        ("event_dense_layer inputs=500 outputs=100", 1),
    ],
)
def test_an_empty_step_takes_a_few_cycles_at_any_size(words, most):
    chosen = design_from(words)
    few, many = (
        run(chosen, {"x": np.zeros((1, steps, chosen.spec.input.size), int)}, "icarus").cycles
        for steps in (2, 22)
    )
    assert many - few <= 20 * most


@pytest.mark.parametrize(
    "words",
    [
        f"{CONV} height=12 width=12 parallel=2",
        f"{CONV} height=20 width=20 stride=2 parallel=4 output_lanes=4 banks=3 multiples=4",
        "event_dense_layer inputs=300 outputs=9 parallel=3 max_input=3 multiples=2",
    ],
)
def test_the_estimate_of_cycles_is_within_a_tenth(words):
    chosen, rng = design_from(words), np.random.default_rng(3)
    shape = 1, 8, chosen.spec.input.size
    x = rng.integers(1, 4, shape) * (rng.random(shape) < 0.04)
    done = run(chosen, {"x": x}, "icarus")
    estimate = layer_cycles(chosen.spec, Traffic(Values(x), Values(done.outputs["y"]))).sum()
    assert estimate == pytest.approx(done.cycles, rel=0.1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("event_conv_layer banks=4", "banks is 4; allowed: at most the kernel's 3 rows"),
        ("event_conv_layer kernels=4 output_lanes=3", "allowed: a divisor of 4"),
        ("event_dense_layer parallel=3 output_lanes=2", "a multiple of output_lanes, 2, up to 6"),
        ("event_dense_layer max_input=3 multiples=8", "no count is above 3; allowed: at most 4"),
        ("event_dense_layer inputs=1048576 max_input=2 multiples=2", "12,582,912 weights"),
    ],
)
def test_hardware_that_cannot_be_built_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        design_from(words)


@pytest.mark.parametrize(
    ("block", "config", "pattern", "replacement"),
    [
        ("event_dense_layer", "default", r"(spikes_tready <= )\(.*\);", r"\g<1>1;"),
        ("event_conv_layer", "banks", r" && \(!\w*has_ended\)", ""),
    ],
)
def test_the_bench_catches_an_overrun_list_and_a_second_end(block, config, pattern, replacement):
    assert failure_of(block, plant(verilog(block, config), pattern, replacement), config).is_verdict


def test_the_bench_catches_hardware_that_is_right_but_slow(tmp_path):
    fast, slow = (design("event_dense_layer", max_input=8, multiples=n) for n in (8, 1))
    write_texts(tmp_path, memory_files(slow))
    text = f'`define SNNRTL_MEMORY_FOLDER "{tmp_path}/"\n{generate_verilog(slow)}'
    outcome = simulate(Simulation(fast, tests=["throughput"], verilog=text))
    assert "too slow" in outcome.failure.message
