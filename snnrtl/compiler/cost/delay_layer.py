"""The cost of a `delay_layer`."""

from snnrtl.compiler.cost.parts import (
    beat_bits,
    bits_to_count,
    counter,
    delay_line,
    divisors,
    skid_buffer,
    with_lanes,
)
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.spec.delay_layer import STAGES, DelayLayerSpec


def area(spec: DelayLayerSpec) -> Area:
    bits, longest = spec.input.bits, max(spec.delays)
    total = logic(10, 10) + counter(spec.input.beats) + counter(longest + 1) * 1.5
    for delays, lanes in spec.rings.items():
        width, words = bits * len(lanes), sum(delays) * spec.input.beats // len(delays) + 1
        total += delay_line(width, 3 if any(delays) else STAGES)
        if any(delays):
            pointer, age = bits_to_count(words), max(delays).bit_length()
            total += ram(width, words) + logic(width + 2 * pointer + 2, width + 2 * pointer + 3)
            total += (rom(age, len(delays)) + logic(age, age)) * (len(delays) > 1)
    return total + skid_buffer(beat_bits(spec.output) + 1)


def cycles(spec: DelayLayerSpec, traffic: Traffic) -> int:
    return spec.step_cycles


def options(layer: DelayLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.size))
