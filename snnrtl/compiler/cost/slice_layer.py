"""The cost of a `slice_layer`."""

from math import gcd

from snnrtl.compiler.cost.parts import beat_bits, counter, divisors, skid_buffer, with_lanes
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.slice_layer import SliceLayerSpec


def area(spec: SliceLayerSpec) -> Area:
    bits = beat_bits(spec.output) + 1
    return logic(8, bits + 2) + counter(spec.input.beats) + skid_buffer(bits)


def cycles(spec: SliceLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: SliceLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(gcd(layer.size, layer.start, layer.outputs)))
