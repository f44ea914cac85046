"""Queues: no graph deadlocks, and a skip path costs neither speed nor a whole map."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from math import isqrt
from pathlib import Path
from random import Random

import numpy as np
import pytest
from support import design

from snnrtl.errors import InputError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.design import Stored
from snnrtl.models.line_buffer import windows
from snnrtl.rtl.parts.counters import feedback_mask
from snnrtl.spec.network import LAYER_TYPES, MOST_QUEUED_BEATS, NetworkSpec, kind_of
from snnrtl.spec.shared.graph import PORT, Phase
from snnrtl.tb.families.random_networks import draw_graph

STALLS = ("random_steady_source_bursty_sink", "random_bursty_source_jittery_sink")
SAMPLES, SKID = 2, 2


def random_graph(seed, side, most):
    """With at least one join."""
    rng = Random(seed)
    while True:
        with suppress(InputError):
            if (spec := NetworkSpec(**draw_graph(rng, side, most))).branches:
                return spec


def residual(side):
    """Two 3x3 convolutions, and a skip path around them."""
    conv = {"height": side, "width": side, "channels": 1, "kernels": 1, "padding": 1}
    layers = [
        ("conv_layer", conv | {"weight_bits": 3}),
        ("neuron_layer", {"neurons": side**2, "threshold": [2]}),
        ("conv_layer", conv | {"weight_bits": 3}),
        ("scale_layer", {"size": side**2, "factors": [3]}),
        ("join_layer", {}),
    ]
    return design("network", layers=layers, sources=[[-1], [0], [1], [-1], [2, 3]])


def with_skip_queue(network, depth):
    """Past the spec's own check."""
    spec = replace(network.spec, queues=network.spec.queue_depths)
    vars(spec)["queues"] = (*spec.queues[:3], (depth,), spec.queues[4])
    return replace(network, spec=spec)


def test_a_residual_convolution_queues_a_few_rows_of_spikes():
    queues = residual(64).spec.queue_depths
    assert 2 * 64 < queues[3][0] < 4 * 64 and max(queues[4]) < 4
    assert queues[:3] == ((0,),) * 3


def test_a_skip_path_does_not_slow_its_block():
    def cycles_a_step(network):
        one, five = (run(network, {"x": np.ones((1, n, 144), int)}).cycles for n in (1, 5))
        return (five - one) / 4

    block = residual(12)
    alone = design("network", layers=block.spec.layers[:3])
    assert cycles_a_step(block) <= cycles_a_step(alone) <= block.spec.step_cycles


@pytest.mark.parametrize(
    ("depth", "test", "message"),
    [(15, STALLS[0], "hang"), (31, "throughput", "too slow")],
)
def test_the_bench_catches_a_short_queue(depth, test, message):
    block = residual(14)
    short = with_skip_queue(block, depth)
    planted = Stored(Path(), "network", generate_verilog(short), memory_files(short), [])
    failure = simulate(Simulation(replace(block, stored=planted), tests=[test])).failure
    assert failure.message.startswith(message)


def test_stated_queues_are_refused_only_if_they_could_deadlock():
    spec = residual(14).spec
    with pytest.raises(InputError, match=r"from the input to layer 3 holds 15 .* could deadlock"):
        replace(spec, queues=[[0], [0], [0], [15], [0, 0]])
    slow = replace(spec, queues=[[0], [0], [0], [15], [0, 16]])
    assert slow.step_cycles == slow.latency > spec.step_cycles


@pytest.mark.hunt
def test_random_graphs_neither_deadlock_nor_miss_their_bounds(property_seeds):
    for seed in property_seeds(2):
        network = replace(design("network"), spec=random_graph(seed, 5, 3))
        outcome = simulate(Simulation(network, seed, [*STALLS, "throughput", "latency"]))
        assert outcome.passed, outcome.failure


def needs(layer):
    """For each output beat of a step, the beats of each input that must have come."""
    beats, first = layer.output.beats, layer.input.beats
    match kind_of(layer):
        case _ if layer.follows_events:  # its only event may be a step's last
            found = [[first]] * beats
        case "dense_layer" | "global_pool_layer" | "repeat_layer" | "readout_layer":
            found = [[first]] * beats
        case "conv_layer" | "pool_layer":
            pixels = (
                np.arange(1, first + 1).reshape(layer.height, layer.width, -1)[..., -1].tolist()
            )
            lasts = np.maximum.accumulate([max(each) for each in windows(layer.raster, pixels, 0)])
            found = [[int(last)] for last in lasts for _ in range(beats // len(lasts))]
        case "slice_layer":
            found = [[layer.start // layer.lanes + n + 1] for n in range(beats)]
        case "join_layer" if layer.takes_turns:
            turns = np.repeat(np.eye(len(layer.sizes), dtype=int), layer.shares, axis=0)
            found = np.tile(turns[:: layer.lanes], (layer.pixels, 1)).cumsum(axis=0).tolist()
        case _:
            found = [[n + 1] * len(layer.input_streams) for n in range(beats)]
    return [*found[:-1], [steps.beats for steps in layer.input_streams]]


def finishes(graph, depths):
    """With layers that hold as little as any may, and take no beat before they need it.

    A stall only delays a beat, so what finishes in one order finishes in any.
    """
    wanted = [needs(layer) for layer in graph.layers]
    length = graph.repeats or 2
    steps = {n: SAMPLES * length ** (x == Phase.STEPPING) for n, x in graph.phases.items()}
    made, passed, used = Counter({PORT: steps[PORT] * graph.port.beats}), Counter(), Counter()

    def sent(n):
        return min((passed[edge] for edge in graph.out_of[n]), default=made[n])

    def advance(n):
        step, beat = divmod(made[n], len(wanted[n]))
        has_room = has_inputs = step < steps[n] and made[n] - sent(n) < SKID
        for edge in graph.into(n):
            offered, lanes = graph.stream(edge.source), graph.taken(edge).lanes
            source_step = ((step + 1) * steps[edge.source] - 1) // steps[n]
            goal = source_step * graph.taken(edge).beats + wanted[n][beat][edge.place]
            limit = goal if has_room else used[edge]
            if n in graph.feedbacks:
                goal, limit = step * len(wanted[n]), made[n] + 2 * len(wanted[n])
            shown = min(made[edge.source], sent(edge.source) + 1)
            used[edge] = max(used[edge], min(limit, shown * offered.lanes // lanes))
            held = depths.get(edge, 0) * offered.lanes + lanes * (offered.lanes % lanes > 0)
            passed[edge] = min(shown, (used[edge] * lanes + held) // offered.lanes)
            has_inputs &= used[edge] >= goal
        made[n] += has_inputs

    before = None
    while before != (before := (made.total(), passed.total(), used.total())):
        for n in range(len(wanted)):
            advance(n)
    return made[len(wanted) - 1] == steps[len(wanted) - 1] * len(wanted[-1])


def shortest(spec, share=1):
    """That share of the least depths that the spec accepts."""
    return {
        each.place: max(
            0, -(-each.safe_steps * share * spec.graph.stream(each.place.source).beats // 1)
        )
        for each in spec.branches
    }


@pytest.mark.hunt
def test_the_shortest_queues_that_are_accepted_never_deadlock(property_seeds):
    """On larger graphs than the bench can afford, and with no pipelines to hide a mistake."""
    kinds, stuck_with_half = set(), 0
    for seed in property_seeds(60):
        spec = random_graph(seed, 9, 8)
        assert finishes(spec.graph, shortest(spec)), seed
        kinds |= set(map(kind_of, spec.layers))
        stuck_with_half += not finishes(spec.graph, shortest(spec, 0.5))
    assert kinds == set(LAYER_TYPES) and stuck_with_half >= 10


@pytest.mark.parametrize("bits", range(1, MOST_QUEUED_BEATS.bit_length() + 1))
def test_a_pointer_visits_every_place_but_zero(bits):
    """A step multiplies by x, modulo the feedback's polynomial. So x must have the full order."""
    modulus, places = 1 << bits | feedback_mask(bits), (1 << bits) - 1

    def after(steps):
        pointer = 1
        for digit in f"{steps:b}":
            pointer = int("0".join(f"{pointer:b}"), 2) << int(digit)
            while (excess := pointer.bit_length() - bits - 1) >= 0:
                pointer ^= modulus << excess
        return pointer

    divisors = [n for n in range(1, isqrt(places) + 1) if places % n == 0]
    periods = {*divisors, *(places // n for n in divisors)}
    assert [steps for steps in periods if after(steps) == 1] == [places]
