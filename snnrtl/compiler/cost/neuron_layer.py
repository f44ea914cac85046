"""The cost of a `neuron_layer`. Its pipeline is also that of an `event_neuron_layer`."""

import numpy as np

from snnrtl.compiler.cost.neuron_lane import lane_of
from snnrtl.compiler.cost.parts import beat_bits, counter, delay_line, divisors, skid_buffer
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import bits_for, span

_DIVIDERS = 3  # that are tried, between none and a whole one


def pipeline_area(spec: NeuronLayerSpec) -> Area:
    """`neuron_pipeline`, and the output's buffer."""
    lane, stages = lane_of(spec)
    constants = sum(bits_for(span(min(each), max(each))) for each in spec.varying.values())
    table = rom(spec.lanes * constants, spec.table_words) * (spec.table_words > 1)
    states = ram(spec.lanes * sum(map(bits_for, spec.stored.values())), spec.input.beats)
    control = logic(4, stages + 1) + delay_line(1, stages) + skid_buffer(beat_bits(spec.output) + 1)
    return lane * spec.lanes + table + states + control


def area(spec: NeuronLayerSpec) -> Area:
    counters = bool(spec.states) + bool(spec.states or spec.varying)
    return pipeline_area(spec) + counter(spec.input.beats) * counters


def _repeats(spikes: Values, lanes: int, divided_bits: int) -> Cycles:
    values = spikes.values
    if not divided_bits and lanes == 1:
        return np.asarray(values.sum(axis=2))
    # Spikes are few, so only their beats are looked at.
    sample, step, beat = np.nonzero(spikes.nonzero(lanes))
    counts = values.reshape(*values.shape[:2], -1, lanes)[sample, step, beat].max(axis=1, initial=0)
    steps = np.ravel_multi_index((sample, step), values.shape[:2])
    totals = np.bincount(steps, counts >> divided_bits, len(values) * values.shape[1])
    return totals.reshape(values.shape[:2])


def stalls(spec: NeuronLayerSpec, traffic: Traffic) -> Cycles | int:
    """The cycles in which the lanes subtract again: for each beat, as its busiest neuron needs."""
    if not spec.most_repeats:
        return 0
    if not spec.gives_spikes:
        return spec.input.beats * spec.most_repeats
    return traffic.output.derived(_repeats, spec.lanes, spec.divided_bits)


def cycles(spec: NeuronLayerSpec, traffic: Traffic) -> Cycles | int:
    round_trip = (lane_of(spec).stages + 1) * bool(spec.states)
    return max(spec.input.beats, round_trip) + stalls(spec, traffic)


def _count_bits(spikes: Values) -> int:
    return int(spikes.values.max(initial=0)).bit_length()


def options(layer: NeuronLayerSpec, traffic: Traffic) -> list[dict[str, int | None]]:
    dividers: list[int | None] = [None]
    if layer.fire == "multi" and layer.gives_spikes:
        usual = traffic.output.derived(_count_bits)
        dividers[:0] = sorted({0, *range(max(0, usual - _DIVIDERS), usual + 1)})
    return [
        {"lanes": lanes, "divider_bits": bits}
        for lanes in divisors(layer.neurons)
        for bits in dividers
    ]
