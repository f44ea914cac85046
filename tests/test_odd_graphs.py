"""Graphs at the edges of what the compiler takes: crossing loops, wide sums and odd inputs."""

import numpy as np
import pytest
from networks import outputs, spikes, unchecked
from nir_graphs import chain, graph, linear, neurons, node

from snnrtl.compiler.input_code import choose_code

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
