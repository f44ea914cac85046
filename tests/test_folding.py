"""The passes that choose each layer's engine and parallelism, and the cycles that they expect."""

import numpy as np
import pytest

import snnrtl
from snnrtl.compiler.engines import choose_engines
from snnrtl.compiler.folding import fold
from snnrtl.compiler.pace import SET_BITS, Goal, budgets, expected_cycles
from snnrtl.spec.network import LAYER_TYPES, NetworkSpec, kind_of

MAP = {"height": 8, "width": 8, "channels": 8}


def plainest(*layers, sources=None):
    items = [(kind, own | LAYER_TYPES[kind].plainest(own)) for kind, own in layers]
    return NetworkSpec(layers=items, sources=sources)


def planned(network, goal):
    return fold(choose_engines(network, goal), goal)


def classifier():
    return plainest(
        ("conv_layer", MAP | {"kernels": 16, "padding": 1, "max_input": 15}),
        ("neuron_layer", {"neurons": 1024, "threshold": [9], "bias": [0]}),
        ("dense_layer", {"inputs": 1024, "outputs": 40}),
    )


def test_each_layer_gets_just_what_keeps_the_pace():
    """The dense layer sets it, until a higher speed meets the convolution's 100 padded pixels."""
    network, goal = classifier(), Goal(packing="xc7")
    conv, neurons, dense = planned(network, goal).layers
    assert budgets(network, goal)[0].pace == 310  # 308 spikes, a plane's end, and one more
    assert (conv.parallel, conv.radix, conv.packing) == (None, 2, "xc7")
    assert (neurons.lanes, dense.input_lanes, dense.parallel) == (4, 4, 40)
    conv, neurons, dense = planned(network, Goal(speed=3)).layers
    assert (conv.radix, neurons.lanes, dense.input_lanes) == (16, 16, 16)


@pytest.mark.parametrize(
    ("goal", "groups", "kernels", "is_on_events"),
    [
        (Goal(), 1, 16, False),
        (Goal(speed=0.01), 1, 16, True),
        (Goal(speed=0.01), 2, 16, False),
        (Goal(speed=0.01, engine="lookup"), 1, 16, False),
        (Goal(engine="events"), 2, 16, True),
        (Goal(engine="lookup"), 1, 256, True),  # too many weights for tables
    ],
)
def test_the_engine_is_the_cheaper_or_the_one_asked_for(goal, groups, kernels, is_on_events):
    network = plainest(("conv_layer", MAP | {"kernels": kernels, "groups": groups}))
    chosen = planned(network, goal)
    assert bool(chosen.layers[0].on_events) == is_on_events
    assert budgets(chosen, goal) == budgets(network, goal)


def test_events_are_not_forced_where_their_memory_would_be_too_large():
    depthwise = dict.fromkeys(("channels", "kernels", "groups"), 4096) | {"kernel": 1}
    [conv] = planned(plainest(("conv_layer", depthwise)), Goal(engine="events")).layers
    assert not conv.on_events


def test_no_layer_of_a_graph_is_slower_than_its_convolution():
    size = {"size": 512}
    network = plainest(
        ("slice_layer", {"size": 1024, "start": 512, "outputs": 512}),
        ("feedback_layer", size),
        ("join_layer", {}),
        ("conv_layer", MAP | {"kernels": 8, "padding": 1}),
        ("neuron_layer", {"neurons": 512, "threshold": [9], "bias": [0]}),
        ("scale_layer", size | {"factors": [3]}),
        ("delay_layer", size | {"delays": [1]}),
        ("join_layer", {"mode": "concat", "pixels": 64}),
        ("global_pool_layer", {"pixels": 64, "channels": 16}),
        sources=[[-1], [4], [0, 1], [2], [3], [4], [5], [4, 6], [7]],
    )
    layers = planned(network, Goal()).layers
    assert max(layer.step_cycles for layer in layers) == layers[3].step_cycles == 164
    assert [layer.output.lanes for layer in layers] == [8, 8, 4, 8, 4, 4, 4, 8, 8]
    for before, after in zip(network.layers, layers, strict=True):
        np.testing.assert_equal(before.values(hardware=False), after.values(hardware=False))


def test_a_layer_that_runs_once_leaves_the_others_as_they_were():
    first = "dense_layer", {"inputs": 784, "outputs": 1000, "max_input": 255}
    cells = {"threshold": [9], "bias": [0]}
    rest = (
        ("neuron_layer", cells | {"neurons": 1000}),
        ("dense_layer", {"inputs": 1000, "outputs": 10}),
        ("neuron_layer", cells | {"neurons": 10}),
        ("readout_layer", {"size": 10, "stop": 25}),
    )
    network = plainest(first, ("repeat_layer", {"size": 1000, "steps": 25}), *rest)
    stepping, once = (planned(each, Goal()).layers for each in (plainest(first, *rest), network))
    shares = budgets(network, Goal())
    assert [own.runs for own in shares] == [1, 1, 25, 25, 25, 25]
    cycles = [own.runs * expected_cycles(x, own.goal) for x, own in zip(once, shares, strict=True)]
    assert max(cycles) == 25_000
    assert (stepping[0].parallel, once[0].parallel) == (125, 112)
    assert [layer.output.lanes for layer in once] == [1] * 6


@pytest.mark.parametrize(
    "layer",
    [
        ("dense_layer", {"inputs": 200, "outputs": 12}),
        ("conv_layer", {"height": 3, "width": 4, "channels": 16, "kernels": 4}),
    ],
)
def test_the_expected_cycles_are_those_of_the_verilog_at_the_usual_activity(layer):
    goal = Goal(engine="events")
    [spec] = planned(plainest(layer), goal).layers
    x = np.random.default_rng(0).random((1, 40, spec.input.size)) < SET_BITS
    cycles = snnrtl.run(kind_of(spec), {"x": x}, **spec.settings()).cycles / 40
    assert cycles == pytest.approx(expected_cycles(spec, goal), rel=0.12)
