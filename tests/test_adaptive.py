"""Adaptive thresholds: from the frameworks' own spikes, by way of floats, to the Verilog."""

from pathlib import Path

import numpy as np
import pytest
from support import design

from snnrtl.compiler.count_mode import on_counts
from snnrtl.compiler.fixed_point import Precision
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.input_code import InputCode
from snnrtl.compiler.interpret import float_outputs
from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.nodes import Node
from snnrtl.compiler.operations import Dense, Feedback, Input, Sum
from snnrtl.compiler.quantise import quantise
from snnrtl.errors import InputError
from snnrtl.flows.bulk.run import run
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.design import Design
from snnrtl.models.execution import INPUT
from snnrtl.models.network import trace
from snnrtl.models.neuron_layer import model

RECORDED = dict(np.load(Path(__file__).with_name("data") / "adaptive.npz"))
X, TAU_ADAPT = RECORDED["x"], RECORDED["tau_adapt"].astype(float)
ONES = np.ones(len(TAU_ADAPT))


def cells(fire, reset, **constants):
    lists = {name: value * ONES for name, value in constants.items()}
    return Cells.passing(len(ONES))._replace(fire=fire, reset=reset, threshold=ONES, **lists)


def alif(reset, **constants):
    fading = np.exp(-1 / TAU_ADAPT)
    adaptation = {"adaptation_decay": fading, "adaptation_step": 6 * (1 - fading)}
    return cells("at", reset, decay=np.exp(-1 / 5), **adaptation, **constants)


def lsnn():
    fading = 1 - 1 / TAU_ADAPT
    adaptation = {"adaptation_decay": fading, "adaptation_step": 0.7 * fading}
    constants = {"gain": 0.1, "decay": 0.9, "synapse_decay": 0.8, "reset_value": -0.2}
    return cells("above", "value", **constants, **adaptation)._replace(current_is_late=True)


# Sinabs keeps its current with the input's gain in it, so that is part of the current's decay.
NORMED, SYNAPTIC = 1 - np.exp(-1 / 5), (1 - np.exp(-1 / 5)) * np.exp(-1 / 3)
CELLS = {
    "alif": alif("soft", gain=NORMED),
    "alif_synaptic": alif("soft", gain=SYNAPTIC, synapse_decay=SYNAPTIC, floor=-0.1),
    "alif_zero": alif("value"),
    "lsnn": lsnn(),
    "lsnn_recurrent": lsnn(),
}


def graph_of(name, **changes):
    def node(operation, *sources, size=None):
        size = size or len(ONES)
        return FloatNode(origin, operation, sources, Form((size,), Layout(size)))

    origin, inputs = Node("cells", "LIF", {}), X.shape[2]
    nodes = [node(Input(0, inputs), INPUT, size=inputs)]
    nodes += [node(Dense(origin, RECORDED["weights"].astype(float)), 0)]
    if name.endswith("recurrent"):
        back = Dense(origin, RECORDED["back"].astype(float))
        nodes += [node(Feedback(), 5), node(back, 2), node(Sum(), 1, 3)]
    nodes += [node(CELLS[name]._replace(**changes), len(nodes) - 1)]
    return FloatGraph(tuple(nodes), {"spikes": len(nodes) - 1})


def quantised(name, weight_bits, **changes):
    return quantise(fuse(graph_of(name, **changes)), Precision(weight_bits), InputCode())


def outputs_of(integers):
    plan = integers.plainest_plan()
    return list(trace(plan.layers, X, plan.sources))[-1].values


@pytest.mark.parametrize("name", CELLS)
def test_the_float_neuron_gives_the_frameworks_spikes(name):
    assert np.array_equal(float_outputs(graph_of(name), X), RECORDED[name])
    fixed = graph_of(name, adaptation_step=None, adaptation_decay=None)
    assert float_outputs(fixed, X).sum() > 1.2 * RECORDED[name].sum() > 0


@pytest.mark.parametrize("name", CELLS)
def test_the_integer_neuron_follows_the_float_one(name):
    assert np.array_equal(outputs_of(quantised(name, 16)), RECORDED[name])
    counts = outputs_of(quantised(name, 8)).sum(axis=1) - RECORDED[name].sum(axis=1, dtype=int)
    assert np.abs(counts).max() <= 1 and np.abs(counts).mean() < 0.1


@pytest.mark.parametrize("name", ["alif_synaptic", "lsnn_recurrent"])
def test_the_verilog_gives_the_frameworks_spikes(name):
    network = Design(BLOCKS["network"], quantised(name, 16).plainest_plan())
    assert np.array_equal(run(network, {"x": X[:2]}).outputs["y"], RECORDED[name][:2])


@pytest.mark.parametrize("emits", ["potentials", "peaks"])
def test_emitted_potentials_follow_the_float_ones(emits):
    integers, floats = quantised("alif", 16, emits=emits), graph_of("alif", emits=emits)
    expected = float_outputs(floats, X)
    assert np.allclose(outputs_of(integers) * integers.output.unit, expected, atol=1e-3)
    assert (expected[RECORDED["alif"] > 0] >= 1).all() == (emits == "peaks")


@pytest.mark.parametrize("fading", [0, 5, 12, 15, 16])
def test_the_adaptation_fills_its_range_and_never_leaves_it(fading):
    """The input saturates the potential, so the neuron fires whenever it can."""
    settings = {"neurons": 1, "max_input": 127, "fire": "at", "reset": "none", "threshold": "1"}
    spec = design("neuron_layer", adaptation_step="6", adaptation_decay=[fading], **settings).spec
    neurons, rises = model(spec), []
    for _ in range(200):
        neurons(np.array([[[127]]]))
        rises.append(neurons.seen["adaptation"].item())
    assert 0 <= spec.states["adaptation"][-1] - max(rises) < 6


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"fire": "multi"}, "allowed with an adaptive threshold: fire above or at"),
        ({"reset": "delayed"}, "reset soft, value or none"),
        ({"adaptation_decay": None}, "give both"),
        ({"adaptation_decay": "17"}, "from 0 to 16"),
        ({"adaptation_step": "-1"}, "from 0 to 127"),
        ({"current_is_late": True}, "give synapse_decay"),
    ],
)
def test_what_has_no_meaning_is_refused(settings, complaint):
    adaptive = {"reset": "soft", "adaptation_step": "5", "adaptation_decay": "12"}
    with pytest.raises(InputError, match=complaint):
        design("neuron_layer", **adaptive | settings)


def test_count_mode_refuses_it_by_node():
    with pytest.raises(InputError, match=r"node 'cells'.* adaptive threshold.*--mode step"):
        on_counts(graph_of("alif"), 10)
