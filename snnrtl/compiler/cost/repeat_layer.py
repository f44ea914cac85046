"""The cost of a `repeat_layer`."""

from snnrtl.compiler.cost.parts import (
    beat_bits,
    counter,
    divisors,
    register,
    skid_buffer,
    with_lanes,
)
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.repeat_layer import RepeatLayerSpec


def area(spec: RepeatLayerSpec) -> Area:
    bits, beats = beat_bits(spec.input), spec.input.beats
    control = logic(12, 10) + counter(beats) * 2 + counter(spec.steps)
    return control + ram(bits, max(4, 2 * beats)) + register(bits) + skid_buffer(bits + 1)


def cycles(spec: RepeatLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def held_steps(spec: RepeatLayerSpec) -> float:
    return 1


def options(layer: RepeatLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.size))
