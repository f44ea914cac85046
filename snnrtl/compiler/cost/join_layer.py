"""The cost of a `join_layer`."""

from math import gcd

from snnrtl.compiler.cost.parts import (
    WIDEST_BEAT,
    adder,
    beat_bits,
    counter,
    divisors,
    mux,
    skid_buffer,
    with_lanes,
)
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.shared.layer import MOST_LANES


def area(spec: JoinLayerSpec) -> Area:
    bits, others = beat_bits(spec.output), len(spec.sizes) - 1
    shell = logic(4 + others, 1) + counter(spec.output.beats) + skid_buffer(bits + 1)
    if spec.mode == "sum":
        return shell + adder(bits * others)
    turns = (
        mux(bits + 2, others + 1) + counter(sum(spec.shares) // spec.lanes) + logic(4, 1) * others
    )
    return shell + turns * spec.takes_turns


def cycles(spec: JoinLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: JoinLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    if layer.mode == "sum":
        return with_lanes(divisors(layer.output.size))
    pixel, widest = sum(layer.shares), MOST_LANES if layer.pixels > 1 else WIDEST_BEAT
    return with_lanes([*divisors(gcd(*layer.shares)), *[pixel] * (pixel <= widest)])
