"""The cost of a `feedback_layer`."""

from snnrtl.compiler.cost.parts import (
    beat_bits,
    counter,
    divisors,
    fifo,
    queue,
    skid_buffer,
    with_lanes,
)
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.feedback_layer import FeedbackLayerSpec


def area(spec: FeedbackLayerSpec) -> Area:
    bits, beats = beat_bits(spec.input), spec.input.beats
    control = logic(8, 1) + counter(beats) * 2 + fifo(1, 2)
    return control + queue(bits, 2 * beats - 1) + skid_buffer(bits)


def cycles(spec: FeedbackLayerSpec, traffic: Traffic) -> int:
    return spec.input.beats


def held_steps(spec: FeedbackLayerSpec) -> float:
    return 1


def options(layer: FeedbackLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.size))
