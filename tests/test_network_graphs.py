"""A network as a graph: what its spec refuses, its names, and faults that its bench must catch."""

import re

import numpy as np
import pytest
from support import design, failure_of, plant, verilog

from snnrtl.errors import InputError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.flows.simulators.verilator import lint
from snnrtl.models.network import layer_output, trace
from snnrtl.spec.network import MOST_LAYERS, SATURATED, NetworkSpec, build_layer

CELLS = "neuron_layer", {"neurons": 2, "min_input": 0, "max_input": 3, "threshold": [2]}
SCALE = "scale_layer", {"size": 2, "min_input": 0, "max_input": 3}
BACK, JOIN = (
    ("feedback_layer", {"size": 2}),
    ("join_layer", {"sizes": [2, 2], "max_inputs": [3, 1]}),
)
REPEAT = "repeat_layer", {"size": 2, "steps": 3, "max_input": 3}
READOUT = "readout_layer", {"size": 2, "max_input": 3}


@pytest.mark.parametrize(
    ("layers", "sources", "message"),
    [
        ([CELLS, CELLS], [[-1]], "sources has 1 entries; it needs one for each of the 2"),
        ([CELLS, CELLS], [[-1], [0, 0]], "layer 1 ('b') has 2 sources; list 1"),
        ([CELLS, CELLS], [[-1], []], "layer 1 ('b') has 0 sources"),
        ([CELLS, CELLS], [[1], [-1]], "layer 0 ('a') has the source 1; allowed: -1 for the input"),
        ([CELLS, BACK], [[-1], [2]], "layer 1 ('b') has the source 2"),
        ([CELLS, CELLS], [[-1], [-1]], "layer 0 ('a') does not lead to the output"),
        ([BACK, JOIN, CELLS, CELLS], [[2], [-1, 0], [1], [-1]], "layer 2 ('c') does not lead"),
        ([BACK, CELLS], [[1], [0]], "no layer takes the input"),
        ([BACK, CELLS, JOIN, CELLS], [[3], [0], [-1, 1], [2]], "layer 1 ('b') must know where"),
        ([BACK, BACK, JOIN, CELLS], [[3], [0], [-1, 1], [2]], "layer 1 ('b') must know where"),
        ([CELLS, BACK], [[-1], [0]], "layer 1 ('b') must know where"),
        ([BACK, JOIN], [[1], [-1, 0]], "from 0 to 1, and layer 1 ('b') gives 2 from 0 to 4"),
        ([CELLS, ("scale_layer", {"size": 3})], [[-1], [0]], "layer 1 ('b') takes 3 values"),
        ([("join_layer", {"max_inputs": [1, 2]})], [[-1, -1]], "the input must agree"),
        ([REPEAT, REPEAT], None, "layer 1 ('b') repeats what has passed a repeat_layer"),
        ([READOUT, REPEAT], None, "layer 0 ('a') reads out what has only one step"),
        ([READOUT, READOUT], None, "layer 1 ('b') reads out what has only one step"),
        ([REPEAT, JOIN], [[-1], [0, -1]], "layer 1 ('b') joins a source that has every step with"),
        ([READOUT, JOIN], [[-1], [0, -1]], "layer 1 ('b') joins a source that has every step with"),
        (
            [REPEAT, ("repeat_layer", {"size": 2, "steps": 4}), JOIN],
            [[-1], [-1], [0, 1]],
            "has 4 st",
        ),
        (
            [BACK, REPEAT, JOIN, CELLS],
            [[3], [-1], [1, 0], [2]],
            "layer 1 ('b') lies between a feed",
        ),
        ([CELLS], "[[-1], 3]", "sources[1] is 3; allowed: a sequence"),
        ([CELLS], "[[-1", "allowed: a JSON list of lists of numbers"),
        ([CELLS] * (MOST_LAYERS + 1), None, "1 to 1024 of them"),
    ],
)
def test_a_malformed_graph_is_refused(layers, sources, message):
    with pytest.raises(InputError, match=re.escape(message)):
        NetworkSpec(layers=layers, sources=sources, names=list("abcd"[: len(layers)]))


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("join_layer", {"sizes": [4]}, "allowed: 2 to 64"),
        ("join_layer", {"sizes": [4, 6]}, "a sum needs sources of one size"),
        ("join_layer", {"shifts": [1]}, "shifts has 1 values; it needs 2"),
        ("join_layer", {"shifts": [47, 47]}, "49 bits a value"),
        ("join_layer", {"mode": "concat", "pixels": 4}, "a divisor of every size"),
        (
            "join_layer",
            {"mode": "concat", "sizes": [4, 6], "lanes": 5},
            "a divisor of 2, or the 10",
        ),
        ("slice_layer", {"start": 5}, "come to 9; allowed: at most the size, 8"),
        ("slice_layer", {"start": 1, "lanes": 2}, "a divisor of size, start and outputs"),
    ],
)
def test_a_malformed_layer_is_refused(kind, settings, message):
    with pytest.raises(InputError, match=message):
        build_layer(kind, settings)


def test_the_examples_of_the_pages():
    def step(kind, settings, *sources):
        samples = (np.array([[values]]) for values in sources)
        return layer_output(build_layer(kind, settings), *samples).values[0, 0].tolist()

    assert step("join_layer", {"sizes": [2, 2], "shifts": [1, 0]}, [1, 2], [3, -4]) == [5, 0]
    concat = {"mode": "concat", "sizes": [4, 2], "pixels": 2}
    assert step("join_layer", concat, [1, 2, 3, 4], [5, 6]) == [1, 2, 5, 3, 4, 6]
    assert step("slice_layer", {"start": 2, "outputs": 3}, range(8)) == [2, 3, 4]
    late = layer_output(build_layer("feedback_layer", {"size": 1}), np.array([[[5], [6], [7]]]))
    assert late.values.ravel().tolist() == [0, 5, 6]


def test_a_wider_range_than_the_sources_survives_as_text():
    layers = [build_layer(*CELLS), build_layer("scale_layer", {"size": 2})]
    spec = NetworkSpec(layers=layers, names=["a,b", '"'])
    assert NetworkSpec.from_settings(spec.settings()) == spec
    assert spec.layers[1].input.values[0] < spec.layers[0].output.values[0]


def test_the_longest_graph_is_planned_and_modelled():
    layers, sources = [SCALE], [[-1]]
    while len(layers) + 3 <= MOST_LAYERS:
        last = len(layers) - 1
        layers += [("scale_layer", {"size": 2}), ("join_layer", {})]
        layers += [("scale_layer", {"size": 2, "shift": 1})]
        sources += [[last], [last, last + 1], [last + 2]]
    spec = NetworkSpec(layers=layers, sources=sources)
    *_, last = trace(spec.layers, np.array([[[3, 1]]]), spec.sources)
    assert len(spec.layers) == MOST_LAYERS and last.values.tolist() == [[[3, 1]]]
    assert max(map(max, spec.queue_depths)) < 8


NAMES = ["module", "a */ b", "", "x\n`define", "hidden.lif", "fc", "fc", "名", "m_axis"]


def test_any_names_give_clean_verilog_and_name_the_wrong_layer():
    network = design("network", "loop", names=NAMES)
    text = generate_verilog(network)
    assert lint(text, "network") is None and "`define" not in text
    assert all(f" {name} (" in text for name in ("layer4_hidden_lif", "layer5_fc", "layer6_fc"))
    planted = plant(text, r"(datapath_loads = \(\w+) && \w+", r"\1")
    failure = simulate(Simulation(network, tests=["examples"], verilog=planted)).failure
    assert "layer 0 (slice_layer, module), step 0, neuron 1" in str(failure)


FAULTS = {
    "feedback outlives its sample": (r"(goes_on = \(has_begun) && \(!whole_tlast\)", r"\1", 3),
    "feedback outlives a reset": (r"has_begun <= 0;", "has_begun <= has_begun === 1'b1;", None),
    "a fork repeats a beat": (r"(from_layer4_branch0_has_taken <= )\(.*;", r"\g<1>0;", None),
    "a sum loses a sample's end": (r"(\w*lasts & 2'h)3", r"\g<1>2", 3),
    "a source keeps its turn": (r"(source1_is_inside <= .*) && \(\w+ != 2\)", r"\1", None),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_bench_catches_that(fault):
    *change, layer = FAULTS[fault]
    failure = failure_of("network", plant(verilog("network", "loop"), *change), "loop")
    assert failure.is_verdict and (layer is None or f"layer {layer} (join_layer)" in str(failure))


def test_a_side_loops_saturation_is_flagged_by_the_last_output_beat():
    """Only the slow layers that feed the loop saturate, and only in the last step."""
    dense = "dense_layer", {"inputs": 2, "input_lanes": 1, "outputs": 2, "weights": [100] * 4}
    side = "neuron_layer", {"neurons": 2, "state_bits": 4, "threshold": [2]}
    layers, sources = [BACK, JOIN, CELLS, dense, side, SCALE], [[4], [-1, 0], [1], [2], [3], [2]]
    network, x = design("network", layers=layers, sources=sources), np.array([[[0, 0], [3, 3]]])
    assert run(network, {"x": x}).status[SATURATED]
    hasty = plant(generate_verilog(network), r"(after_layer0_is_open = ).*;", r"\g<1>1;")
    failure = simulate(Simulation(network, tests=["faults"], verilog=hasty)).failure
    assert "status_saturated is low" in failure.message


def test_a_graph_without_state_needs_no_tlast():
    network = design("network", layers=[SCALE, JOIN], sources=[[-1], [0, -1]])
    assert not network.spec.keeps_state
    assert simulate(Simulation(network, tests=["random_jittery_source_jittery_sink"])).passed


def test_feedback_from_an_earlier_layer_is_a_delay():
    network = design("network", layers=[CELLS, BACK, JOIN], sources=[[-1], [0], [-1, 1]])
    x = np.array([[[3, 0], [0, 3], [0, 0]]] * 2)
    assert run(network, {"x": x}).outputs["y"].tolist() == [[[3, 0], [1, 3], [0, 1]]] * 2
    assert simulate(Simulation(network, tests=["throughput", "latency"])).passed


def test_constant_layers_work_while_the_sample_before_is_stepped():
    dense = "dense_layer", {"inputs": 96, "input_lanes": 8, "outputs": 10}
    stepping = [("repeat_layer", {"size": 10, "steps": 10}), ("scale_layer", {"size": 10})]
    network = design("network", layers=[dense, *stepping, ("readout_layer", {"size": 10})])
    one, five = (run(network, {"x": np.ones((n, 1, 96), int)}).cycles for n in (1, 5))
    assert 100 <= (five - one) / 4 <= network.spec.step_cycles < 0.6 * one
    assert one <= network.spec.latency
    with pytest.raises(InputError, match="x has"):
        run(network, {"x": np.ones((1, 2, 96), int)}, on="model")


def test_with_a_repeat_the_bench_wants_each_step_to_end_a_sample():
    """Otherwise a step without `tlast` would put the skip path out of step with the readout."""
    network = design(
        "network", layers=[REPEAT, READOUT, ("join_layer", {})], sources=[[-1], [0], [1, -1]]
    )
    assert simulate(Simulation(network, tests=["faults", "throughput", "latency"])).passed
    trusting = plant(
        generate_verilog(network), r"(intake_admitted_tlast = )\(\w+ == 1\)", r"\1s_axis_tlast"
    )
    failure = simulate(Simulation(network, tests=["corners"], verilog=trusting)).failure
    assert "layer 0 (repeat_layer)" in failure.message
