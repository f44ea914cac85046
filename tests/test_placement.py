"""Where a mesh cuts a graph, and that no placement changes a bit."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import design

from snnrtl.compiler.place import place
from snnrtl.errors import InputError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.spec.network import NetworkSpec


def dense(inputs, outputs):
    return "dense_layer", {"inputs": inputs, "outputs": outputs, "input_lanes": 1, "weight_bits": 4}


def cells(neurons, **more):
    return "neuron_layer", {"neurons": neurons, "threshold": [3], "bias": [1], **more}


# Its feedback comes first, its loop has layers behind the neurons that go on, and then a skip.
GRAPH = NetworkSpec(
    layers=[
        ("feedback_layer", {"size": 4}),
        *(dense(3, 4), cells(4), ("scale_layer", {"size": 4, "factors": [5, 1, -6, 2]})),
        *(("join_layer", {}), cells(4), dense(4, 4), cells(4)),
        *(dense(4, 4), ("join_layer", {}), cells(4)),
    ],
    sources=[[7], [-1], [1], [2], [3, 0], [4], [5], [6], [5], [8, 5], [9]],
    names=["back", "fc", "lif", "gain", "sum", "cells", "to_side", "side", "fc2", "skip", "out"],
)
DEFAULT = ((1, 0, 1, 3, 0, 3), (2, 0, 4, 7, 0, 3), (2, 1, 8, 10, 0, 3))


def test_a_graph_is_cut_where_one_stream_crosses():
    mesh = place(replace(GRAPH, queues=GRAPH.queue_depths), {"size": "3x2"})
    assert mesh.placement == DEFAULT and mesh.queues == GRAPH.queue_depths
    assert [core.layers for core in mesh.cores] == [(), (1, 2, 3), (0, 4, 5, 6, 7), (8, 9, 10)]


def test_a_chain_is_placed_as_folders_of_format_1_expect():
    """Those store no placement, and their Verilog was made for this one."""
    conv = "conv_layer", {"height": 7, "width": 4, "channels": 1, "padding": 1}
    pool = "pool_layer", {"height": 7, "width": 4, "channels": 2}
    chain = NetworkSpec(layers=[conv, cells(56), pool, dense(12, 41), cells(41)])
    mesh = place(chain, {"size": "3x3", "core_neurons": 20})
    assert mesh.placement == (
        *((1, 0, 0, 2, 0, 3), (2, 0, 0, 2, 4, 7), (2, 1, 0, 2, 8, 11)),
        *((1, 1, 3, 4, 0, 13), (0, 1, 3, 4, 14, 27), (0, 2, 3, 4, 28, 40)),
    )


@pytest.mark.parametrize(
    "placement",
    [
        [[1, 1, 1, 10, 0, 3]],
        # Signed currents cross; and the parts of the scale have fewer bits than the whole.
        [
            [2, 1, 1, 1, 0, 3],
            [1, 0, 2, 3, 0, 0],
            [0, 1, 2, 3, 1, 3],
            [1, 1, 4, 7, 0, 3],
            [2, 0, 8, 10, 0, 3],
        ],
    ],
)
def test_any_placement_gives_the_same_bits(placement):
    x = {"x": np.random.default_rng(0).integers(0, 2, (2, 8, 3))}
    wanted = run(design("network", **GRAPH.settings()), x, on="model").outputs["y"]
    mesh = design("mesh_network", **GRAPH.settings(), size="3x2", placement=placement)
    assert np.array_equal(run(mesh, x).outputs["y"], wanted) and 0 < wanted.mean() < 1


def test_a_part_with_fewer_bits_crosses_with_its_sign():
    scale = "scale_layer", {"size": 4, "factors": [-1, -2, 90, -90]}
    delay = "delay_layer", {"size": 4, "delays": [0, 1, 2, 1]}
    mesh = design(
        "mesh_network", layers=[dense(3, 4), cells(4), scale, delay], size="3x1", core_neurons=2
    )
    assert mesh.spec.cores[1].network.output.bits < mesh.spec.output.bits
    assert simulate(Simulation(mesh, tests=["corners", "throughput", "latency"])).passed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"core_neurons": 7}, "layer 0 ('back'), up to layer 7 ('side'), needs 4 axons and 8"),
        ({"core_neurons": 7}, "as its branches or its loop must stay on one core; a core has"),
        ({"size": "3x1"}, "needs 4 cores (1 for its ports, 1 for layer 1 ('fc'), 1 for layer 4"),
        ({"core_axons": 3}, "the output, layer 10 ('out'), needs 4 axons"),
        ({"placement": [[1, 0, 1, 5, 0, 3]]}, "cuts the network before layer 6 ('to_side')"),
        ({"placement": [[1, 0, 1, 8, 0, 3]]}, "cuts the network before layer 9 ('skip')"),
        ({"placement": DEFAULT[:2]}, "has no core for layer 8 ('fc2')"),
        ({"placement": DEFAULT[::2]}, "layers 8 to 10 where layer 4 of 11 is next"),
        ({"placement": [[0, 0, 1, 10, 0, 3]]}, "placement[0] is on x0y0; allowed: a free core"),
        ({"placement": [DEFAULT[0]] * 2}, "placement[1] is on x1y0"),
        ({"placement": [[1, 0, 1, 10]]}, "placement[0] has 4 numbers"),
        ({"placement": [[1, 0, 1, 3, 0, 2]]}, "outputs 0 to 3 in order, each once"),
        ({"placement": [[1, 0, 1, 10, 0, 1], [2, 0, 1, 10, 2, 3]]}, "one core for all 4 outputs"),
        ({"placement": [[1, 0, 1, 10, 0, 3]], "core_neurons": 8}, "16 neurons on one core, as it"),
    ],
)
def test_what_a_mesh_cannot_take_is_refused_by_layer(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        place(GRAPH, {"size": "3x2"} | settings)


def test_zeros_never_stand_for_the_padding_of_a_signed_max_pool():
    pool = {"height": 4, "width": 2, "channels": 1, "padding": 1, "mode": "max"}
    small = {"size": "2x2", "core_neurons": 4}
    assert len(place(NetworkSpec(layers=[("pool_layer", pool), cells(6)]), small).cores) == 3
    with pytest.raises(InputError, match="as a map in it is padded"):
        place(NetworkSpec(layers=[("pool_layer", pool | {"min_input": -1}), cells(6)]), small)


def test_a_repeat_and_a_readout_are_split_with_their_neurons():
    repeat, readout = {"size": 4, "steps": 5}, {"size": 4, "first": 1, "stop": 5}
    layers = [dense(3, 4), ("repeat_layer", repeat), cells(4), ("readout_layer", readout)]
    mesh = design("mesh_network", layers=layers, size="3x1", core_neurons=2)
    x = {"x": np.random.default_rng(0).integers(0, 2, (6, 1, 3))}
    wanted = run(design("network", layers=layers), x, on="model").outputs["y"]
    assert mesh.spec.seats == ((1, 0, 0, 3, 0, 1), (2, 0, 0, 3, 2, 3))
    assert np.array_equal(run(mesh, x).outputs["y"], wanted) and len(np.unique(wanted)) > 2
