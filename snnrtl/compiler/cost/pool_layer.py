"""The cost of a `pool_layer`."""

from snnrtl.compiler.cost.parts import adder, beat_bits, line_buffer, sample_ends
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.pool_layer import PoolLayerSpec


def area(spec: PoolLayerSpec) -> Area:
    bits, taps = spec.input.bits, spec.raster.taps
    if spec.mode == "sum":
        tree = adder(bits + 1) * (taps - 1) if bits > 1 else logic(0.75, 1.75) * taps
    else:
        tree = logic(1.5 * bits if bits > 2 else bits, bits, 2 * bits) * (taps - 1)
    shell = sample_ends(spec, 2, spec.raster.leaves_pixels)
    return line_buffer(spec.raster, beat_bits(spec.input)) + tree * spec.channels + shell


def cycles(spec: PoolLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: PoolLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return [{}]
