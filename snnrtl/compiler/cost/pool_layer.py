"""The cost of a `pool_layer`."""

from snnrtl.compiler.cost.global_pool_layer import pooled_channels
from snnrtl.compiler.cost.parts import (
    adder,
    beat_bits,
    counter,
    divisors,
    line_buffer,
    sample_ends,
    skid_buffer,
    with_lanes,
)
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.pool_layer import PoolLayerSpec


def area(spec: PoolLayerSpec) -> Area:
    if spec.lanes:
        shell = counter(spec.output.beats) + skid_buffer(beat_bits(spec.output) + 1)
        return sum(map(pooled_channels, spec.passes.values()), shell)
    bits, taps = spec.input.bits, spec.raster.taps
    if spec.mode == "sum":
        tree = adder(bits + 1) * (taps - 1) if bits > 1 else logic(2, 2.8) * (taps - 1)
    else:
        tree = logic(2 * bits if bits > 2 else bits, bits, 2 * bits) * (taps - 1)
    shell = sample_ends(spec, 2, spec.raster.leaves_pixels) + logic(30)
    return line_buffer(spec.raster, beat_bits(spec.input)) + tree * spec.channels + shell


def cycles(spec: PoolLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: PoolLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return [*with_lanes(sorted({*divisors(layer.channels), layer.channels})), {}]
