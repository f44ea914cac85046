"""The cost of a `readout_layer`."""

from snnrtl.compiler.cost.global_pool_layer import running_totals
from snnrtl.compiler.cost.parts import beat_bits, counter, divisors, skid_buffer, with_lanes
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.readout_layer import ReadoutLayerSpec


def area(spec: ReadoutLayerSpec) -> Area:
    bits = beat_bits(spec.input)
    window = logic(bits + 10, bits + 5) + counter(spec.stop + 1) * 2
    shell = skid_buffer(beat_bits(spec.output) + 1)
    return window + running_totals(spec) + shell + counter(spec.input.beats) * 2


def cycles(spec: ReadoutLayerSpec, traffic: Traffic) -> float:
    """One more step brings a sample's result out."""
    steps: int = traffic.input.values.shape[1]
    return spec.input.beats * (1 + 1 / steps)


def options(layer: ReadoutLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.size))
