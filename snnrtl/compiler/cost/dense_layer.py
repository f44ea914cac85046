"""The cost of a `dense_layer`."""

from collections.abc import Iterator

import numpy as np

from snnrtl.compiler.cost.parts import bits_to_count, divisors, mux, sample_ends
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.dense_layer import CYCLES_AROUND_A_PASS, MOST_INPUT_LANES, DenseLayerSpec

_PASSES = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)


def sums_area(spec: DenseLayerSpec) -> Area:
    """`weighted_sums`."""
    size, bits, weight = spec.accumulators, spec.output.bits, spec.weight_bits
    word = spec.input_lanes * spec.input.bits + bits_to_count(spec.input.beats)
    scan = logic(70 + 3 * spec.input_lanes + word / 2, 70 + 2 * word) + ram(
        word, 2 * spec.input.beats
    )
    each = logic(weight + bits * (spec.input.bits > 1), 2 * bits + weight)
    reading = mux(bits, size // spec.output_lanes) + logic(
        bits, bits * (1 + size / spec.output_lanes / 3)
    )
    weights = rom(weight * size, spec.inputs * spec.passes)
    return scan + each * (size + 1) + reading * spec.output_lanes + weights


def area(spec: DenseLayerSpec) -> Area:
    return sums_area(spec) + sample_ends(spec, 7)


def _events(inputs: Values) -> Cycles:
    planes = np.frexp(np.maximum(inputs.values.max(axis=2), 1))[1]
    return np.asarray(inputs.set_bits().sum(axis=2) + planes + 1)


def summing_cycles(spec: DenseLayerSpec, events: Cycles) -> Cycles:
    reading = spec.accumulators // spec.output_lanes + CYCLES_AROUND_A_PASS
    return np.maximum(spec.input.beats + 1, spec.passes * np.maximum(events, reading))


def cycles(spec: DenseLayerSpec, traffic: Traffic) -> Cycles:
    return summing_cycles(spec, traffic.input.derived(_events))


def held_steps(spec: DenseLayerSpec) -> float:
    return 1


def sizes(outputs: int, lanes: int = 1) -> list[int]:
    """The numbers of accumulators that are worth trying."""
    return sorted({-(-outputs // (passes * lanes)) * lanes for passes in _PASSES})


def options(layer: DenseLayerSpec, traffic: Traffic) -> Iterator[dict[str, int]]:
    for lanes in divisors(layer.outputs, 8):
        for size in sizes(layer.outputs, lanes):
            for input_lanes in divisors(layer.inputs, MOST_INPUT_LANES)[:6]:
                yield {"input_lanes": input_lanes, "output_lanes": lanes, "parallel": size}
