"""Graphs at the edges of what the compiler takes: crossing loops, wide sums and odd inputs."""

import numpy as np
import pytest
from networks import outputs, spikes, unchecked
from nir_graphs import chain, graph, linear, neurons, node

from snnrtl import InputError
from snnrtl.compiler.fixed_point import Precision
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.input_code import InputCode, choose_code
from snnrtl.compiler.interpret import float_outputs, with_peaks
from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.nodes import Node
from snnrtl.compiler.operations import Concat, Conv, Dense, Input
from snnrtl.compiler.quantise import quantise
from snnrtl.flows.network.evidence import run_integers
from snnrtl.spec.shared.raster import Axis, Raster

RULES = {"framework": "nir", "dt": 1.0, "reset": "zero"}


def potentials(top, x, **options):
    unchecked(top, check={"x": x}, verilog_samples=0, **RULES, **options)
    return outputs("net", x)["potentials"]


def late(x):
    return np.pad(x, ((0, 0), (1, 0), (0, 0)))[:, :-1]


def leaky(x, tau):
    states = np.array(x / tau)
    for step in range(1, x.shape[1]):
        states[:, step] += states[:, step - 1] * (1 - 1 / tau)
    return states


def test_real_inputs_that_reach_an_output_keep_their_fractions():
    x = np.random.default_rng(0).integers(-4, 9, (3, 5, 4)) / 4
    assert np.array_equal(potentials(chain([4], node("Delay", delay=1.0)), x), late(x))


def test_tiny_inputs_are_not_taken_for_black_pixels():
    x = np.random.default_rng(0).uniform(0, 1e-6, (5, 4, 3))
    code = choose_code(x, None, 8)
    assert np.abs(code.encode(x) * code.scale - x).max() < 1e-8


def test_a_sum_that_is_never_positive_compiles():
    x = spikes(size=2)
    top = chain([2], node("Scale", scale=-1.0), node("I", r=1.0))
    assert np.array_equal(potentials(top, x), -np.cumsum(x, axis=1))


@pytest.mark.parametrize("bits", [8, 16])
def test_a_deep_residual_chain_of_potentials_keeps_its_precision(bits):
    rng, x = np.random.default_rng(1), spikes(size=4)
    nodes, edges, wanted = [], [], 1.0 * x
    for n in range(0, 10, 2):
        weights = rng.normal(0, 0.3, (4, 4))
        weights[n % 4] = 0
        nodes += [linear(weights), node("LI", tau=2.5, r=1.0)]
        edges.append((f"n{n - 1}" if n else "input", f"n{n + 1}"))
        wanted = leaky(wanted @ weights.T + wanted, 2.5)
    got = potentials(chain([4], *nodes, edges=edges), x, weight_bits=bits)
    assert np.abs(got - wanted).max() < 2.0 ** (2 - bits) * np.abs(wanted).max()


def test_a_late_edge_that_leads_forwards_is_still_late():
    """The loop closes before `a`, and the inner one before `b`, which so needs nothing of `a`."""
    nodes = {"input": node("Input", shape=[3]), "output": node("Output")}
    nodes |= {"a": neurons(0.5), "b": neurons(1.5), "c": neurons(1.5), "z": linear(np.eye(3))}
    edges = "input z, z a, input b, a c, c b, b c, b a, a output"
    x, wanted = spikes(size=3, rate=0.3), []
    unchecked(graph(nodes, [edge.split() for edge in edges.split(", ")]), **RULES)
    b = c = v_b = v_c = np.zeros((4, 3))
    for step in x.swapaxes(0, 1):
        a, v_b = 1.0 * (step + b > 0.5), v_b + step + c
        b = 1.0 * (v_b > 1.5)
        v_c = v_c + a + b
        c = 1.0 * (v_c > 1.5)
        v_b, v_c = v_b * (1 - b), v_c * (1 - c)
        wanted.append(a)
    assert np.array_equal(outputs("net", x)["spikes"], np.stack(wanted, axis=1))


@pytest.mark.parametrize("spread", [1e-2, 1e-7])
def test_nearly_constant_inputs_keep_their_differences(spread):
    x = np.random.default_rng(0).normal(1000, spread, (5, 4, 3))
    code = choose_code(x, None, 8)
    assert np.abs(code.encode(x) * code.scale + code.offset - x).max() < spread / 20


@pytest.mark.parametrize("values", [[0, 7, 60000], [-30000, 1, 32767]])
def test_whole_numbers_of_16_bits_stay_exact(values):
    x = np.reshape(values, (1, 1, -1))
    code = choose_code(x, None, 8)
    assert not code.rounds and np.array_equal(code.encode(x) + float(code.offset), x)


def test_values_that_grow_without_bound_are_refused_by_node():
    top = chain([2], linear(1e12 * np.eye(2)), node("I", r=1.0), neurons(), edges=[("n1", "n0")])
    with pytest.raises(InputError, match=r"node 'n\d' .* grow without bound"):
        unchecked(top, **RULES)


def test_a_slow_leak_behind_wide_currents_has_room():
    rng, x = np.random.default_rng(0), spikes(2, 300, 4, rate=0.9)
    first, second = rng.uniform(0.5, 1, (2, 4, 4))
    fast, slow = (node("LI", tau=tau, r=1.0) for tau in (2.5, 200.0))
    got = potentials(chain([4], linear(first), fast, linear(second), slow), x, weight_bits=16)
    assert np.allclose(got, leaky(leaky(x @ first.T, 2.5) @ second.T, 200), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("samples", [5, 7])
def test_a_constant_input_with_no_axis_of_steps_has_its_samples_first(samples):
    top, x = chain([3], node("I", r=1.0)), spikes(samples, 1, 3)
    unchecked(top, inputs="constant", steps=5, layout="steps-first", **RULES)
    assert np.array_equal(outputs("net", x[:, 0])["potentials"], x * np.arange(1, 6)[:, None])


def test_the_counts_of_count_mode_may_be_real_and_signed():
    x = np.random.default_rng(0).integers(-8, 20, (9, 3)) / 4 + 1 / 8
    unchecked(
        chain([3], neurons()), check={"x": x}, mode="count", steps=8, verilog_samples=0, **RULES
    )
    assert np.array_equal(outputs("net", x)["counts"], np.floor(x.clip(0)))


def test_currents_far_below_their_worst_case_keep_their_bits():
    rng, x = np.random.default_rng(0), spikes(size=3)
    first, second = rng.uniform(0.5, 1, (2, 3, 3))
    sums = node("I", r=1.0)
    top = chain([3], sums, sums, linear(first), linear(second), edges=[("input", "n3")])
    wanted = (np.cumsum(np.cumsum(x, axis=1), axis=1) @ first.T + x) @ second.T
    assert np.allclose(potentials(top, x, weight_bits=8), wanted, rtol=0.02, atol=0.02)


def test_a_held_input_that_is_negated_joins_one_that_steps():
    x, minus = spikes(steps=1, size=2), node("Scale", scale=-1.0)
    top = chain([2], minus, node("Delay", delay=1.0), edges=[("n0", "output")])
    unchecked(top, inputs="constant", steps=3, **RULES)
    assert np.array_equal(outputs("net", x)["potentials"], x * [[-1], [-2], [-2]])


def test_neurons_behind_potentials_fit_a_state_of_the_users_width():
    rng, x = np.random.default_rng(0), spikes(size=4)
    first, second = rng.uniform(0, 1, (2, 4, 4))
    hidden, last = node("LI", tau=3.0, r=1.0), node("Threshold", threshold=1.5)
    unchecked(chain([4], linear(first), hidden, linear(second), last), state_bits=16, **RULES)
    wanted = leaky(x @ first.T, 3) @ second.T > 1.5
    assert 0.2 < wanted.mean() < 0.8 and (outputs("net", x)["spikes"] == wanted).mean() > 0.97


def test_an_output_that_adds_states_up_may_be_wider_than_they():
    x, top = spikes(size=2), chain([2], node("I", r=1.0), linear([[3, 2]]))
    assert np.array_equal(potentials(top, x, state_bits=12), np.cumsum(x, axis=1) @ [[3], [2]])


@pytest.mark.parametrize("is_dense", [False, True])
def test_concatenated_currents_and_spikes_both_count(is_dense):
    rng, origin = np.random.default_rng(0), Node("n", "Linear", {})
    raster = Raster(Axis(2, 1, 1, 0), Axis(2, 1, 1, 0))
    rows = rng.uniform(0.5, 1, (2, 20 if is_dense else 5))
    steps = [
        (Input(0, 8), (-1,), (2, 2, 2)),
        (Conv(origin, rng.uniform(0.5, 1, (3, 2)), raster, 1), (0,), (3, 2, 2)),
        (Concat(4), (1, 0), (5, 2, 2)),
        (Dense(origin, rows), (2,), (2,))
        if is_dense
        else (Conv(origin, rows, raster, 1), (2,), (2, 2, 2)),
    ]
    nodes = (FloatNode(origin, *each, Form(shape, Layout(*shape))) for *each, shape in steps)
    floats, x = FloatGraph(tuple(nodes), {"output": 3}), spikes(size=8).astype(int)
    integers = quantise(with_peaks(fuse(floats), x), Precision(), InputCode())
    got = run_integers(integers.plainest_plan(), x)[0] * integers.output.unit
    got = floats.nodes[3].form.layout.from_stream(got + integers.output.offset)
    assert np.allclose(got, float_outputs(floats, x), rtol=0.02, atol=0.02)
