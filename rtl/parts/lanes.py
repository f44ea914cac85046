"""One module for each lane of a word, in groups of groups, so that the Verilog stays short."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from myhdl import block

from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instance, Instances, Wire, named, unsigned
from snnrtl.rtl.parts.wiring import join, split

# By the name of a unit's argument: a word of equal lanes, or a list of such words.
Words: TypeAlias = Mapping[str, Wire | list[Wire]]

MOST_SIDE_BY_SIDE = 32


def _parts(word: Wire, sizes: Sequence[int]) -> list[Wire]:
    return [unsigned(len(word) // sum(sizes) * size) for size in sizes]


@block
def each_lane(
    stem: str,
    unit: Callable[..., Instance],
    count: int,
    shared: Mapping[str, Any],
    inputs: Words,
    outputs: Mapping[str, Wire],
) -> Instances:
    """Gives each of so many lanes a `unit`, with the `shared` arguments and its part of each word.

    The parts are unsigned. The instances are called `stem` and their number.
    """
    share = 1
    while share * MOST_SIDE_BY_SIDE < count:
        share *= MOST_SIDE_BY_SIDE
    sizes = [min(share, count - first) for first in range(0, count, share)]
    own_inputs, own_outputs = ([dict[str, Any]() for _ in sizes] for _ in range(2))
    units, wiring = [], []
    for key, given in inputs.items():
        words = given if isinstance(given, list) else [given]
        parts = [_parts(word, sizes) for word in words]
        wiring += [split(word, own) for word, own in zip(words, parts, strict=True)]
        for n, each in enumerate(zip(*parts, strict=True)):
            own_inputs[n][key] = list(each) if words is given else each[0]
    for key, word in outputs.items():
        wiring.append(join(results := _parts(word, sizes), word))
        for n, result in enumerate(results):
            own_outputs[n][key] = result
    for n, size in enumerate(sizes):
        if share == 1:
            units.append(named(f"{stem}{n}", unit(**shared, **own_inputs[n], **own_outputs[n])))
        else:
            group = lane_group(stem, unit, size, shared, own_inputs[n], own_outputs[n])
            units.append(named(f"{stem}s_from{n * share}", group))
    return units, wiring


@module
def lane_group(
    stem: str,
    unit: Callable[..., Instance],
    count: int,
    shared: Mapping[str, Any],
    inputs: Words,
    outputs: Mapping[str, Wire],
) -> Instances:
    """Holds some of a layer's equal lanes, which count from 0 again."""
    return each_lane(stem, unit, count, shared, inputs, outputs)
