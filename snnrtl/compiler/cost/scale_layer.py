"""The cost of a `scale_layer`."""

from functools import reduce
from math import gcd, lcm
from operator import or_
from statistics import fmean

from snnrtl.compiler.cost.parts import (
    adder,
    beat_bits,
    counter,
    divisors,
    register,
    skid_buffer,
    with_lanes,
)
from snnrtl.compiler.cost.resources import Area, logic, rom
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.scale_layer import ScaleLayerSpec


def area(spec: ScaleLayerSpec) -> Area:
    factors, bits = spec.factors, spec.input.bits
    ever = reduce(or_, map(abs, factors))
    # A run of ones in a constant is one difference.
    terms: float = (ever ^ 3 * ever).bit_count()
    if spec.factors_vary:
        share = gcd(spec.lanes, len(factors))
        terms = fmean(reduce(or_, map(abs, factors[n::share])).bit_count() for n in range(share))
    adders = max(0, terms - 1) + bool(spec.shift or spec.offset)
    lane = adder(bits + 3) * adders + register(bits)
    shell = logic(5, 8) + counter(spec.input.beats) + skid_buffer(beat_bits(spec.output) + 1)
    if not spec.factors_vary:
        return lane * spec.lanes + shell
    width, words = spec.lanes * ever.bit_length(), lcm(spec.lanes, len(factors)) // spec.lanes
    return lane * spec.lanes + shell + rom(width, words) + register(width) + counter(words)


def cycles(spec: ScaleLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: ScaleLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.size))
