"""The cost of a `global_pool_layer`."""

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
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec


def running_totals(spec: GlobalPoolLayerSpec | ReadoutLayerSpec) -> Area:
    bits, waiting = beat_bits(spec.output), spec.output.beats - 1
    lanes = logic(bits * (1.7 if spec.output.bits > 1 else 0.7) + 2, bits + 2)
    if waiting <= 2:
        return lanes + register(bits * waiting)
    held = ram(bits, waiting - 1) + counter(waiting - 1) * 2 + register(bits)
    return lanes + held


def pooled_channels(spec: GlobalPoolLayerSpec) -> Area:
    return running_totals(spec) + counter(spec.pixels) + counter(spec.output.beats)


def area(spec: GlobalPoolLayerSpec) -> Area:
    return pooled_channels(spec) + skid_buffer(beat_bits(spec.output) + 1)


def cycles(spec: GlobalPoolLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: GlobalPoolLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.channels))
