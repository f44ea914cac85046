"""The cost of a `neuron_layer`."""

from math import lcm

from snnrtl.compiler.cost.parts import beat_bits, counter, divisors, skid_buffer, with_lanes
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import bits_for, span

_LATENCY = 10


def area(spec: NeuronLayerSpec) -> Area:
    lists, one = spec.varying.values(), (1 << spec.decay_bits,)
    adders = 5 + 4 * (spec.decay != one) + 5 * bool(spec.synapse_decay)
    adders += 2 * bits_for(spec.spike_range) * (spec.fire == "multi")
    lane = logic(adders * spec.state_bits, 1.4 * adders * spec.state_bits)
    constants = sum(bits_for(span(min(each), max(each))) for each in lists)
    table = rom(spec.lanes * constants, lcm(spec.lanes, *map(len, lists)) // spec.lanes)
    states = ram(spec.lanes * sum(map(bits_for, spec.states.values())), spec.input.beats)
    control = (
        counter(spec.input.beats) * 3 + skid_buffer(beat_bits(spec.output) + 1) + logic(10, 20)
    )
    return lane * spec.lanes + table + states + control


def cycles(spec: NeuronLayerSpec, traffic: Traffic) -> int:
    return max(spec.input.beats, _LATENCY * bool(spec.states))


def options(layer: NeuronLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.neurons))
