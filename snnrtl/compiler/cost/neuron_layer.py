"""The cost of a `neuron_layer`. Its pipeline is also that of an `event_neuron_layer`."""

from collections.abc import Iterator
from itertools import product
from math import gcd

import numpy as np

from snnrtl.compiler.cost.neuron_lane import lane_of
from snnrtl.compiler.cost.parts import beat_bits, counter, delay_line, divisors, skid_buffer
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.neuron_layer import WORDS_IN_LOGIC, NeuronLayerSpec
from snnrtl.spec.shared.constants import rows_for_block_ram, table_words
from snnrtl.spec.values import bits_for, span

_DIVIDERS = 3  # that are tried, between none and a whole one
_SMALL_COUNT_BITS = 3  # a table for fewer saves too little
_EXCESS_LUTS = 3  # for each bit of a long table in logic, which synthesis maps badly


def _table(spec: NeuronLayerSpec) -> Area:
    lists, words = dict(spec.varying), spec.table_words
    if spec.keeps_room and spec.floor_mirrors_threshold:
        lists.pop("most_room", None)
    if spec.divides_by_table and not spec.most_repeats:
        lists.pop("quiet", None)
    width = spec.lanes * sum(bits_for(span(min(each), max(each))) for each in lists.values())
    if spec.constants_in_ram:
        return rom(width, max(words, rows_for_block_ram(width)))
    table = rom(width, words) * (words > 1)
    is_mapped_badly = words > WORDS_IN_LOGIC and not table.on().bram18
    return table + logic(_EXCESS_LUTS * width * is_mapped_badly, 0, 0)


def pipeline_area(spec: NeuronLayerSpec) -> Area:
    """`neuron_pipeline`."""
    lane, stages = lane_of(spec)
    states = ram(spec.lanes * sum(map(bits_for, spec.stored.values())), spec.input.beats)
    control = logic(4, stages + 1) + delay_line(1, stages)
    return lane * spec.lanes + _table(spec) + states + control


def area(spec: NeuronLayerSpec) -> Area:
    counters = counter(spec.input.beats) * (1 + bool(spec.states))
    return pipeline_area(spec) + counters + skid_buffer(beat_bits(spec.output) + 1)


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


def _dividers(layer: NeuronLayerSpec, traffic: Traffic) -> Iterator[dict[str, int | None]]:
    """Repeated subtraction finds the bits that the counts seldom have."""
    if layer.fire != "multi" or not layer.gives_spikes:
        yield {}
        return
    usual, every = traffic.output.derived(_count_bits), bits_for(layer.spike_range)
    for bits in sorted({0, *range(max(0, usual - _DIVIDERS), min(usual + 1, every)), every}):
        divider = {"divider_bits": None if bits == every else bits}
        yield divider
        if bits >= _SMALL_COUNT_BITS and (layer.reset == "value" or not layer.states):
            yield divider | {"divides_by_table": True}


def options(layer: NeuronLayerSpec, traffic: Traffic) -> Iterator[dict[str, int | None]]:
    period = table_words(1, layer.varying.values())
    for lanes, divider in product(divisors(layer.neurons), _dividers(layer, traffic)):
        yield {"lanes": lanes} | divider
        if WORDS_IN_LOGIC < period // gcd(period, lanes) < rows_for_block_ram(1):
            yield {"lanes": lanes, "constants_in_ram": True} | divider
