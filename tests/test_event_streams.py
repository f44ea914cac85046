"""Streams of events: their format, the port that takes them, and the numbers' arithmetic."""

from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import design, failure_of, plant, verilog

from snnrtl.errors import InputError
from snnrtl.flows.bulk.run import run
from snnrtl.flows.catalog import BLOCKS
from snnrtl.models.network import admit_events
from snnrtl.rtl.parts.events.numbering import _reciprocal
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.layer import Steps
from snnrtl.tb.common.batch import as_columns
from snnrtl.tb.families.layers import beats_of, columns_of

PAIRS = Steps(8, 2, range(4), sparse=True)
DENSE = '[["dense_layer",{"inputs":12,"input_lanes":4,"outputs":3,"max_input":2}]]'


def network(**settings):
    return BLOCKS["network"].design(
        settings={"layers": DENSE, "input_stream": "events", **settings}
    )


def sparse_samples(shape):
    rng = np.random.default_rng(5)
    return rng.integers(1, 3, shape) * (rng.random(shape) < 0.15)


def test_the_page_s_example_is_two_events():
    assert beats_of([[0, 0, 3, 0, 0, 0, 0, 0]], 2, sparse=True) == [
        {"values": (3, 0), "number": 1, "last": 0},
        {"values": (0, 0), "number": 3, "last": 1},
    ]


@given(st.lists(st.lists(st.sampled_from([0, 0, 0, 1, 3]), min_size=8, max_size=8), min_size=1))
def test_events_lose_nothing(steps):
    columns = columns_of(np.array([steps]), 2, sparse=True)
    for name, column in as_columns(beats_of(steps, 2, sparse=True)).items():
        assert columns[name].tolist() == column.tolist()
    admitted = admit_events(PAIRS, columns["number"], columns["values"])
    assert admitted.samples.tolist() == [steps] and not admitted.was_misframed


@pytest.mark.parametrize(
    ("numbers", "kept"),
    [
        ([1, 1, 3], [[0, 1, 0, 3]]),
        ([2, 0, 1, 3], [[0, 0, 1, 4]]),
        ([5, 0, 3], [[2, 0, 0, 3]]),
        ([3, 1], [[0, 0, 0, 1], [0, 2, 0, 0]]),
    ],
)
def test_an_event_out_of_order_is_dropped_and_a_cut_step_completed(numbers, kept):
    values = np.arange(1, len(numbers) + 1)[:, None]
    admitted = admit_events(Steps(4, 1, range(9), True), np.array(numbers), values)
    assert admitted.samples.tolist() == [kept] and admitted.was_misframed


@given(st.integers(1, 2000), st.integers(0, 50_000))
def test_a_reciprocal_divides_every_number_exactly(divisor, most):
    factor, shift = _reciprocal(divisor, most)
    numbers = np.arange(most + 1)
    assert (numbers * factor >> shift == numbers // divisor).all()


@pytest.mark.parametrize("lanes", [1, 6, 12])
def test_an_event_port_gives_the_dense_port_s_outputs(lanes):
    x = {"x": sparse_samples((5, 4, 12))}
    dense = run(network(input_stream="dense"), x, "model").outputs["y"]
    assert (run(network(input_lanes=lanes), x, "icarus").outputs["y"] == dense).all()


def test_lanes_that_do_not_divide_the_input_are_refused():
    with pytest.raises(InputError, match="input_lanes is 5; allowed: a divisor of the input's 12"):
        NetworkSpec.from_settings({"layers": DENSE, "input_lanes": 5})


@pytest.mark.parametrize(
    ("pattern", "replacement", "test", "message"),
    [
        (r"s_axis_tuser >= \w+_least", "1'b1", "faults", ""),
        (r"\(!\w+_is_beyond\)", "1'b1", "faults", ""),
        (r"\(\w+_taken && \(!\w+_fits\)\)", "1'b0", "faults", "status_framing"),
        (r"part1_held <= 0;", "part1_held <= part1_held;", "patterns", "layer 1"),
        (r"is_due \? source_tdata : 0", "source_tdata", "patterns", "layer 3"),
        (r"\(without_zero_beats_at_end \|\| (\(source_tdata != 0\))\)", r"\1", "corners", ""),
    ],
)
def test_the_bench_catches_a_fault_in_the_port_or_a_converter(pattern, replacement, test, message):
    faulty = plant(verilog("network", "events"), pattern, replacement)
    assert message in str(failure_of("network", faulty, "events", [test]))


def test_a_large_network_on_events_gets_thinned_steps_and_says_so():
    conv = {"height": 64, "width": 64, "channels": 2, "kernels": 4, "parallel": 4, "max_input": 3}
    large = design("network", layers=[("event_conv_layer", conv)])
    bench = large.bench()
    assert "no step had more than" in bench.caveat
    assert 0 < max(np.count_nonzero(bench.random_step(Random(n))) for n in range(20)) < 1000
    assert design("network", "events").bench().caveat is None
