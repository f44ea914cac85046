"""The cost of an `event_neuron_layer`."""

from itertools import accumulate

import numpy as np

from snnrtl.compiler.cost import neuron_layer
from snnrtl.compiler.cost.neuron_lane import lane_of
from snnrtl.compiler.cost.parts import (
    beat_bits,
    bits_to_count,
    counter,
    delay_line,
    queue,
    skid_buffer,
)
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.event_neuron_layer import EventNeuronLayerSpec, mark_levels
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.kinds import as_plain
from snnrtl.spec.shared.neuron_ranges import calm, spike_stirs

options = neuron_layer.options


def _live_marks(address_bits: int) -> Area:
    root, *below = sizes = mark_levels(address_bits)
    total = logic(1.4 * 2**root + 2, 2**root)
    for bits, above in zip(below, accumulate(sizes), strict=False):
        total += logic(1.5 * 2**bits) + ram(1 << bits, 1 << above, False, True)
    return total


def area(spec: EventNeuronLayerSpec) -> Area:
    beats, given = spec.input.beats, spec.output
    number = bits_to_count(beats)
    total = neuron_layer.pipeline_area(spec) + delay_line(number, lane_of(spec).stages)
    total += logic(number / 2 + 4 * bool(spec.states), 2)
    if spec.keeps_room:
        total += logic(3, beat_bits(given) + 3)
    else:
        total += skid_buffer(beat_bits(given) + 1) + logic(given.lanes * given.bits / 4)
    if spec.marks_words:
        total += _live_marks(number)
    if spec.visits_without_input:
        total += logic(8 + 3 * number, 2 * beat_bits(spec.input) + 4)
        total += counter(beats) if spec.sweeps else queue(number, beats - 1) + skid_buffer(number)
    return total


def _restless(inputs: Values, layer: NeuronLayerSpec) -> Values:
    """Which neurons each step must visit, or has input for."""
    neurons, visited = Neurons(layer), inputs.values != 0
    ranges, stirs = calm(layer), spike_stirs(layer)
    for step in range(visited.shape[1] - 1):
        outputs = neurons.step(inputs.values[:, step])
        visited[:, step + 1] |= stirs & (outputs != 0)
        for name, values in ranges.items():
            state = neurons.state[name]
            visited[:, step + 1] |= (state < values[0]) | (state > values[-1])
    return Values(visited.view(np.uint8))


def cycles(spec: EventNeuronLayerSpec, traffic: Traffic) -> Cycles | int:
    visits: Cycles | int = spec.input.beats
    if spec.queues_restless:
        visits = traffic.input.derived(_restless, as_plain(spec)).events(spec.lanes)
    elif not spec.sweeps:
        visits = traffic.input.events(spec.lanes)
    round_trip = (lane_of(spec).stages + spec.visits_without_input) * bool(spec.states)
    return visits + round_trip + neuron_layer.stalls(spec, traffic)
