"""Networks that are no chain, from the NIR file to the Verilog."""

import re
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from networks import PITFALLS, arrays, checked, outputs, spikes, unchecked
from nir_graphs import applied, chain, graph, linear, neurons, node, write
from random_graphs import RULES, RandomGraph, interpreted

import snnrtl
from snnrtl.compiler.cost.workload import workloads
from snnrtl.compiler.fixed_point import Precision
from snnrtl.compiler.frontend.dynamics import apply_rules
from snnrtl.compiler.frontend.from_nir import from_nir
from snnrtl.compiler.frontend.hints import Hints
from snnrtl.compiler.frontend.read import read
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.input_code import InputCode
from snnrtl.compiler.interpret import float_outputs, with_peaks
from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.nodes import Node
from snnrtl.compiler.operations import Concat, Conv, Gain, Input
from snnrtl.compiler.plan.goal import Goal
from snnrtl.compiler.plan.menu import Menu
from snnrtl.compiler.plan.planner import plan_hardware
from snnrtl.compiler.quantise import quantise
from snnrtl.flows.bulk.run import run
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.design import Design
from snnrtl.flows.network.stored_plan import network_files, read_network
from snnrtl.flows.system.names import LAYERS, WEIGHTS
from snnrtl.spec.shared.kinds import EVENT_TYPES
from snnrtl.spec.shared.raster import Axis, Raster


def as_arrays(samples):
    return {f"x_{name}": x for name, x in samples.items()}


def ours(samples, names, on="model", folder="net"):
    """Each output, step by step."""
    arrays = snnrtl.run(Path(folder), as_arrays(samples), on=on, layout="samples-first").outputs
    ends = {name: f"_{name}" * (len(names) > 1) for name in names}
    return {n: arrays.get(f"spikes{e}", arrays.get(f"potentials{e}")) for n, e in ends.items()}


def evidence(network, samples):
    counts = {f"counts_{name}": y.sum(axis=1) for name, y in network.outputs(samples).items()}
    return as_arrays(samples) | counts


def whole_trial(seed, on="icarus"):
    network = RandomGraph(seed)
    samples = network.samples(3, 9)
    wanted = network.outputs(samples)
    shutil.rmtree("net", ignore_errors=True)
    try:
        done = unchecked(network.graph, **RULES)
    except snnrtl.InputError as error:
        assert "cannot fire" in str(error), seed
        return []
    got = ours(samples, wanted, on)
    assert all(np.array_equal(got[name], wanted[name]) for name in wanted), seed
    return [layer["block"] for layer in done["layers"]]


@pytest.mark.hunt
def test_a_graph_of_whole_numbers_gives_the_very_outputs(property_seeds):
    kinds = Counter(kind for seed in property_seeds(12) for kind in whole_trial(seed))
    print(kinds)
    assert len(kinds) >= 10


def real_trial(seed):
    network = RandomGraph(seed, is_whole=False)
    shutil.rmtree("net", ignore_errors=True)
    try:
        done = checked(
            network.graph, evidence(network, network.samples(32, 8)), **RULES, reset="zero"
        )
    except snnrtl.SnnrtlError as error:
        return (re.search("cannot fire|all zero", str(error)) or pytest.fail(f"{seed}: {error}"))[0]
    assert done["comparisons"][0]["same_counts"] >= 30, seed
    return "compiled"


@pytest.mark.hunt
def test_a_graph_of_real_numbers_passes_its_check(property_seeds):
    endings = Counter(map(real_trial, property_seeds(5)))
    assert endings["compiled"] >= endings.total() / 2


def test_the_comparison_catches_a_bias_that_waits_for_the_loop(monkeypatch):
    monkeypatch.setattr("snnrtl.compiler.frontend.from_nir.Linear", ())
    with pytest.raises(AssertionError):
        for seed in range(12):
            whole_trial(seed, "model")


@pytest.mark.parametrize("seed", [1, 2])
def test_a_graph_on_a_mesh_gives_the_very_outputs(seed):
    network = RandomGraph(seed)
    unchecked(network.graph, **RULES, mesh="3x3")
    wanted = network.outputs(samples := network.samples(2, 4))
    got = ours(samples, wanted, "icarus")
    assert all(np.array_equal(got[name], wanted[name]) for name in wanted)


def ones(*shape):
    return np.ones(shape)


def conv(weight, **more):
    sliding = {"stride": (1, 1), "padding": (1, 1), "dilation": (1, 1), "groups": 1}
    return node("Conv2d", weight=weight, bias=np.zeros(len(weight)), **sliding | more)


def residual(rng):
    """Two convolutions with a skip around them, a max pool and a global one."""
    first, second = (rng.integers(-2, 4, (2, 2, 3, 3)).astype(float) for _ in range(2))
    pool = {"kernel_size": (2, 2), "stride": (2, 2), "padding": (0, 0)}
    nodes = conv(first), neurons(4.0), conv(second), neurons(5.0), node("MaxPool2d", **pool)
    rest = node("SumPool2d", **pool), linear([[2, -1], [1, 1], [-1, 3]]), neurons(3.0)
    return chain([2, 4, 4], *nodes, *rest, edges=[("input", "n3")]), first, second


def every_engine(menu):
    """Designs that give each hardware parameter of each block its first and its last value."""

    def settings(layer):
        return {(type(layer), *each) for each in layer.values(hardware=True).items()}

    ways = [menu.choices[n].layers for n in range(len(menu.network.layers))]
    offered = defaultdict(dict)
    for block, name, value in (
        each for own in ways for x in own for each in sorted(settings(x), key=str)
    ):
        offered[block, name][value] = None
    wanted = {(*key, [*values][end]) for key, values in offered.items() for end in (0, -1)}
    while wanted:
        layers = []
        for own in ways:
            layers.append(max(own, key=lambda layer: len(settings(layer) & wanted)))
            wanted -= settings(layers[-1])
        yield replace(menu.network, layers=layers)


def test_no_engine_folding_or_placement_changes_a_bit():
    top, x = residual(np.random.default_rng(0))[0], spikes(2, 4, 32)
    unruled = from_nir(read(write(top))).graph
    floats = apply_rules(unruled, Hints(**RULES).for_network(unruled))
    plainest = quantise(fuse(floats), Precision(), InputCode()).plainest_plan()
    stream = floats.inputs[0].form.layout.to_stream(x)
    loads = workloads(plainest, stream)
    goals = [Goal(0.1), Goal(8, packing="xc7"), Goal(input_stream="events")]
    plans = [plainest, *(plan_hardware(plainest, loads, goal).network for goal in goals)]
    plans += every_engine(Menu(plainest, loads[0], Goal(packing="xc7")))
    for speed, mesh in (
        (8, {"size": "3x1"}),
        (1, {"size": "2x3"}),
        (0.1, {"size": "3x2", "targets_per_packet": 2, "chips": "1x2"}),
    ):
        plans.append(plan_hardware(plainest, loads, Goal(speed, mesh=mesh)).network)
    built = [layer for plan in plans for layer in plan.layers]
    assert set(EVENT_TYPES.values()) <= set(map(type, built))
    wanted = float_outputs(floats, stream)
    assert 0 < wanted.mean() < 1
    for plan in dict.fromkeys(plans):
        files = network_files(plan)
        assert read_network(files) == plan
        assert [files[name] for name in (LAYERS, WEIGHTS)] == [
            *map(network_files(plainest).get, (LAYERS, WEIGHTS))
        ]
        design = Design(BLOCKS["mesh_network" if hasattr(plan, "cores") else "network"], plan)
        assert np.array_equal(run(design, {"x": stream}).outputs["y"], wanted)


@pytest.mark.parametrize("mesh", [None, "2x2"])
def test_a_graph_in_count_mode_follows_its_formula(mesh):
    top, first, second = residual(np.random.default_rng(1))
    unchecked(top, **RULES, mode="count", steps=12, mesh=mesh)
    x, wanted = spikes(3, 12, 32).sum(axis=1), []

    def counted(sums, threshold):
        return np.clip(sums // threshold, 0, 12)

    for counts in x.reshape(-1, 2, 4, 4):
        inner = counted(applied(conv(first), counts), 4)
        maps = counted(applied(conv(second), inner) + counts, 5)
        pooled = maps.reshape(2, 2, 2, 2, 2).max(axis=(2, 4)).sum(axis=(1, 2))
        wanted.append(counted(np.array([[2, -1], [1, 1], [-1, 3]]) @ pooled // 1, 3))
    assert np.array_equal(outputs("net", x, "icarus")["counts"], wanted)


def test_in_count_mode_hidden_potentials_pass_their_sum_and_delays_go():
    hidden = linear([[3], [-1]]), node("LI", tau=2.0, r=2.0), node("Delay", delay=2.0)
    unchecked(chain([1], *hidden, linear([[1, 1]]), neurons(8.0)), **RULES, mode="count", steps=20)
    assert outputs("net", [[10], [3]], "icarus")["counts"].tolist() == [[5], [1]]


@pytest.mark.parametrize(
    ("hidden", "message"),
    [
        (node("I", r=1.0), "a potential that never decays"),
        (node("Threshold", threshold=1.0), "judges each step alone"),
    ],
)
def test_count_mode_refuses_what_needs_steps(hidden, message):
    with pytest.raises(snnrtl.InputError, match=f"'n0' .*{message}"):
        unchecked(chain([1], hidden, linear([[2]]), neurons()), **RULES, mode="count", steps=4)


def test_a_flattening_of_some_axes_before_a_conv1d():
    path = PITFALLS / "partial_flatten.nir"
    data = {name: np.tile(each, (4, *[1] * (each.ndim - 1))) for name, each in arrays(path).items()}
    unchecked(path, check=data, framework="snntorch", weight_bits=12, verilog_samples=0)
    counts = outputs("net", data["x"][:3], "icarus")["counts"]
    assert np.allclose(counts, data["counts"][:3], atol=0.01 * np.abs(counts).max())


def compiled_and_compared(top, late, samples, **options):
    """The compile, and the largest error of its Verilog, against the largest output."""
    each = [{name: x[n] for name, x in samples.items()} for n in range(len(samples["input"]))]
    wanted = np.array([interpreted(top["nodes"], top["edges"], late, s)["output"] for s in each])
    done = checked(
        top, as_arrays(samples) | {"counts": wanted.sum(axis=1)}, **RULES, reset="zero", **options
    )
    got = ours({name: x[:4] for name, x in samples.items()}, ["output"], "icarus")["output"]
    return [layer["block"] for layer in done["layers"]], np.abs(
        got - wanted[:4]
    ).max() / wanted.max()


def test_potentials_between_two_linear_nodes():
    rng, leaky = np.random.default_rng(0), node("LI", tau=5.0, r=1.0)
    layers = [each for _ in range(3) for each in (linear(rng.normal(0.2, 1, (6, 6))), leaky)]
    _, error = compiled_and_compared(chain([6], *layers), {}, {"input": spikes(32, 20)})
    assert error < 0.02


def test_potentials_that_feed_themselves():
    rng, top = np.random.default_rng(0), {"input": node("Input", shape=[6])}
    top |= {"in": linear(rng.normal(0.5, 1, (4, 6))), "back": linear(rng.normal(0, 0.3, (4, 4)))}
    top |= {"state": node("LI", tau=3.0, r=1.0), "output": node("Output")}
    edges = [
        ("input", "in"),
        ("in", "state"),
        ("back", "state"),
        ("state", "back"),
        ("state", "output"),
    ]
    blocks, error = compiled_and_compared(
        graph(top, edges), {"back": (4,)}, {"input": spikes(32, 20)}
    )
    assert "feedback_layer" in blocks and error < 0.02


def test_convolutional_feedback_straight_after_the_input_stays_a_convolution():
    back = conv(np.random.default_rng(0).integers(-1, 2, (2, 2, 3, 3)).astype(float))
    top = {
        "input": node("Input", shape=[2, 5, 4]),
        "back": back,
        "cells": neurons(1.5),
        "output": node("Output"),
    }
    edges = [("input", "cells"), ("back", "cells"), ("cells", "back"), ("cells", "output")]
    samples = {"input": spikes(4, 8, 40).reshape(4, 8, 2, 5, 4)}
    blocks, error = compiled_and_compared(graph(top, edges), {"back": (2, 5, 4)}, samples)
    assert error == 0 and "conv_layer" in blocks and "dense_layer" not in blocks


def test_a_map_and_a_vector_add_up_in_the_frameworks_order():
    rng = np.random.default_rng(0)
    top = {
        "input": node("Input", shape=[2, 2, 3]),
        "map": conv(1.0 * rng.integers(-2, 3, (2, 2, 3, 3))),
    }
    top |= {"flat": node("Flatten"), "vector": linear(rng.integers(-2, 4, (12, 12)))}
    top |= {"cells": neurons(2.0), "output": node("Output")}
    edges = [
        *pairwise(["input", "flat", "vector", "cells", "output"]),
        ("input", "map"),
        ("map", "cells"),
    ]
    samples = {"input": spikes(4, 6, 12).reshape(4, 6, 2, 2, 3)}
    assert compiled_and_compared(graph(top, edges), {}, samples)[1] == 0


def test_a_loop_with_two_entries_closes_before_the_first_neurons_by_name():
    names = ["input", "fc2", "lif2", "fc10", "lif10", "output"]
    nodes = [node("Input", shape=[1]), *[linear([[2]]), neurons()] * 2, node("Output")]
    edges = [("input", "lif10"), *pairwise(names), ("lif10", "lif2")]
    done = unchecked(graph(dict(zip(names, nodes, strict=True)), edges), **RULES)
    assert [line for line in done["assumptions"] if "late" in line] == [
        "'lif10' reaches 'lif2' a step late"
    ]


def test_concatenated_channels_keep_their_own_units():
    form, wide = Form((1, 2, 2), Layout(1, 2, 2)), Form((2, 2, 2), Layout(2, 2, 2))
    origin, raster = Node("n", "Test", {}), Raster(Axis(2, 2), Axis(2, 1))
    nodes = [
        FloatNode(origin, Input(0, 4), (-1,), form),
        FloatNode(origin, Gain(np.array([-0.25])), (0,), form),
        FloatNode(origin, Concat(4), (1, 0), wide),
        FloatNode(
            origin,
            Conv(origin, np.array([[4.0, 1, 8, 3]]), raster, 1),
            (2,),
            Form((1, 1, 2), Layout(1, 1, 2)),
        ),
    ]
    floats, x = FloatGraph(tuple(nodes), {"output": 3}), spikes(4, 3, 4)
    integers = quantise(with_peaks(fuse(floats), x), Precision(), InputCode())
    got = run(Design(BLOCKS["network"], integers.plainest_plan()), {"x": x}).outputs["y"]
    assert np.array_equal(got * integers.output.unit, x[..., 2:] * 1.0)


def two_ended():
    nodes = {"left": node("Input", shape=[2]), "right": node("Input", shape=[1, 2, 2])}
    nodes |= {"a": linear([[1, 2], [3, -1]]), "b": linear([[1, 0, 0, 2], [0, 1, -1, 0]])}
    nodes |= {
        "cells": neurons(2.0),
        "sum": node("I", r=0.5),
        "fired": node("Output"),
        "level": node("Output"),
    }
    edges = [("left", "a"), ("right", "b"), ("a", "cells"), ("b", "cells"), ("b", "sum")]
    return graph(nodes, [*edges, ("cells", "fired"), ("sum", "level")])


def test_several_inputs_and_outputs_by_name_or_in_one_array(cli):
    left, right = [[[1, 0], [0, 1]]], [[[[[1, 0], [0, 1]]], [[[0, 1], [0, 0]]]]]
    np.savez("in.npz", x_left=left, x_right=right, counts_fired=[[1, 1]], counts_level=[[3, 0.5]])
    line = "compile --from nir --dt 1 --reset zero --layout samples-first --check in.npz -o net"
    assert cli(line, write(two_ended())).status == 0
    assert "Values 2 to 5 are `'right'`" in Path("net/streams.md").read_text()
    assert (
        "1 of 1 samples have the same counts" in cli("run net --input in.npz --output out.npz").out
    )
    got = dict(np.load("out.npz"))
    assert (
        got["spikes_fired"].tolist() == [[[1, 1], [0, 0]]] and got["spikes_fired"].dtype.kind == "i"
    )
    assert got["potentials_level"].tolist() == [[[1.5, 0], [1.5, 0.5]]]
    joined = outputs("net", [[[1, 0, 1, 0, 0, 1], [0, 1, 0, 1, 0, 0]]])
    assert joined["counts"].tolist() == got["counts"].tolist() == [[1, 1, 3, 0.5]]
    assert "would be lost" in cli("run net --input out.npz --output in.npz").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x_right": None}, "no array 'x_right' of shape"),
        ({"x_right": ones(1, 3, 4)}, "differ in their samples or steps"),
        ({"x_left": ones(1, 2, 3)}, r"x_left has shape \(1, 2, 3\)"),
        ({"counts_level": None}, "no counts for the output 'level'"),
        ({"counts_level": [[9, 9]]}, "first in counts_level at sample 0"),
    ],
)
def test_each_input_and_output_needs_its_own_evidence(change, message):
    check = {"x_left": ones(1, 2, 2), "x_right": ones(1, 2, 4)}
    check |= {"counts_fired": [[2, 1]], "counts_level": [[4.5, 0]]} | change
    check = {name: array for name, array in check.items() if array is not None}
    with pytest.raises(snnrtl.SnnrtlError, match=message):
        checked(two_ended(), check, **RULES, reset="zero", layout="samples-first")


def test_a_result_that_many_take_is_computed_once():
    """Each block adds its spikes to all before it; path by path, that would double the weights."""
    nodes, edges = {"input": node("Input", shape=[3]), "sum0": node("Flatten")}, [("input", "sum0")]
    for n in range(12):
        nodes |= {
            f"fc{n}": linear(np.eye(3) * 2),
            f"if{n}": neurons(),
            f"sum{n + 1}": node("Flatten"),
        }
        edges += [
            *pairwise([f"sum{n}", f"fc{n}", f"if{n}", f"sum{n + 1}"]),
            (f"sum{n}", f"sum{n + 1}"),
        ]
    top = graph(nodes | {"output": node("Output")}, [*edges, ("sum12", "output")])
    blocks = Counter(layer["block"] for layer in unchecked(top, **RULES)["layers"])
    assert blocks == dict.fromkeys(("dense_layer", "neuron_layer", "join_layer"), 12)
    assert outputs("net", [[[1, 0, 1]]])["spikes"].tolist() == [[[13, 0, 13]]]
