"""What an event does to get some of its results: its operands, and its constants.

Two steps compute the same if their recipes are equal.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.pytorch.events import (
    ZERO,
    Add,
    Array,
    Clamp,
    Compare,
    Event,
    Matrix,
    Numbers,
    Reduce,
    Scale,
    Sliding,
    Window,
)
from snnrtl.compiler.frontend.pytorch.origin import Origin
from snnrtl.compiler.frontend.pytorch.terms import Across, Pick, Product, Slide, Term


class Recipe(NamedTuple):
    operands: list[Numbers]
    build: Callable[..., Term]  # from an origin, each operand's term, and the constants
    constants: tuple[Any, ...]
    at_zero: Array | float = 0  # what it gives for zeros; NaN for a sum's constant operand

    @property
    def keeps_zero(self) -> bool:
        return not np.any(self.at_zero)

    def is_like(self, other: "Recipe") -> bool:
        return (
            self.build is other.build
            and [each.shape for each in self.operands] == [each.shape for each in other.operands]
            and all(map(_is_same, self.constants, other.constants))
        )


def _is_same(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other)


def recipe(event: Event, places: Numbers, is_along_time: bool = False) -> Recipe:
    """`places` are in the event's result."""
    match event:
        case Matrix():
            return _matrix(event.operands[0], event.weights, event.bias, places)
        case Window():
            return (_slide if _can_slide(event) and not is_along_time else _taps)(event, places)
        case Reduce():
            return Recipe([event.operands[0][places].ravel()], _across, (event.mode, len(places)))
    operands = [each.flat[places] for each in event.operands]
    match event:
        case Add():
            has_constant = any((each < ZERO).any() for each in operands)
            return Recipe(operands, added, event.signs, np.nan if has_constant else 0)
        case Scale():
            terms = event.terms.flat[places]
            return Recipe(operands, _scaled, (event.factors.flat[places], terms), terms)
        case Compare():
            levels = event.levels.flat[places]
            at_zero = 1.0 * (levels < 0 if event.fire == "above" else levels <= 0)
            return Recipe(operands, _compared, (levels, event.fire), at_zero)
    assert isinstance(event, Clamp)
    return Recipe(operands, clamped, (event.low, event.high), min(max(0, event.low), event.high))


def added(origin: Origin, *_: Any) -> Term:
    raise AssertionError("a sum may have a constant operand, or close a loop")


def _scaled(origin: Origin, source: Term, factors: Array, terms: Array) -> Term:
    return source.scaled(origin, factors, terms)


def _compared(origin: Origin, source: Term, levels: Array, fire: str) -> Term:
    cells = Cells.passing(source.size)._replace(fire=fire, threshold=levels)
    return source.then(cells, origin=origin)


def clamped(origin: Origin, source: Term, low: float, high: float) -> Term:
    """A limit is the floor of neurons that keep nothing. Only those that can fire have one."""
    ones, low = np.ones(source.size), -inf if low <= 0 and source.is_never_negative else low
    cells = Cells.passing(source.size)._replace(fire="above", threshold=ones, emits="potentials")
    for sign, limit in (1, low), (-1, -high):
        if limit > -inf:
            above = source.scaled(origin, sign, -limit)
            source = above.then(cells._replace(floor=0 * ones), origin=origin)
            source = source.scaled(origin, sign, sign * limit)
    return source


def _across(origin: Origin, source: Term, mode: str, size: int) -> Term:
    if source.size == size:
        return source
    return source.then(Across(mode, source.size // size), size, origin)


def _matrix(rows: Numbers, weights: Array, bias: Array | None, places: Numbers) -> Recipe:
    used, row = np.unique(places // len(weights), return_inverse=True)
    outputs, output = np.unique(places % len(weights), return_inverse=True)
    constants = weights, bias, outputs, row * len(outputs) + output
    at_zero = 0 if bias is None else bias[places % len(weights)]
    return Recipe([rows[used].ravel()], _product, constants, at_zero)


def _product(
    origin: Origin, source: Term, weights: Array, bias: Any, outputs: Numbers, places: Numbers
) -> Term:
    kind = Product(weights[outputs], None if bias is None else bias[outputs])
    return source.then(kind, source.size // weights.shape[1] * len(outputs), origin).picked(places)


def _can_slide(window: Window) -> bool:
    sliding = window.sliding
    is_plain = sliding.front == sliding.back and max(sliding.dilation) == 1
    return len(sliding.sizes) <= 2 and (window.mode == "conv" or is_plain)


def _slide(window: Window, places: Numbers) -> Recipe:
    [maps], sliding = window.operands, window.sliding
    pixels = window.size // len(maps) // window.channels
    used, which = np.unique(places // pixels // window.channels, return_inverse=True)
    channels, channel = np.arange(window.channels), places // pixels % window.channels
    if window.channel_groups == 1:
        channels, channel = np.unique(channel, return_inverse=True)
    places, own = (which * len(channels) + channel) * pixels + places % pixels, maps[used]
    if window.mode != "conv":
        return Recipe([own.ravel()], _pooled, (window.mode, sliding, pixels, places))
    own, sliding = _without_border(own.reshape(*own.shape[:2], *sliding.sizes), sliding)
    constants = (
        window.weights,
        window.bias,
        window.channel_groups,
        sliding,
        pixels,
        channels,
        places,
    )
    at_zero = 0 if window.bias is None else window.bias[channels[channel]]
    return Recipe([each.ravel() for each in own], _convolved, constants, at_zero)


def _without_border(maps: Numbers, sliding: Sliding) -> tuple[Numbers, Sliding]:
    """Zeros that the model put around a map are more of the convolution's padding."""
    front, back = list(sliding.front), list(sliding.back)
    for n in range(len(front)):
        lines = np.moveaxis(maps, 2 + n, 0)
        filled = np.flatnonzero(lines.reshape(len(lines), -1).any(axis=1))
        if len(filled):
            front[n] += int(filled[0])
            back[n] += len(lines) - 1 - int(filled[-1])
            maps = np.moveaxis(lines[filled[0] : filled[-1] + 1], 0, 2 + n)
    return maps, replace(sliding, sizes=maps.shape[2:], front=tuple(front), back=tuple(back))


def _pooled(
    origin: Origin, source: Term, mode: str, sliding: Sliding, pixels: int, places: Numbers
) -> Term:
    channels = source.size // prod(sliding.sizes)
    return source.then(Slide(mode, channels, sliding), channels * pixels, origin).picked(places)


def _convolved(origin: Origin, *arguments: Any) -> Term:
    *maps, weights, bias, groups, sliding, pixels, channels, places = arguments
    own = weights[channels], None if bias is None else bias[channels]
    kind = Slide("conv", weights.shape[1] * groups, sliding, *own, groups)
    results = [each.then(kind, len(channels) * pixels, origin) for each in maps]
    if len(results) == 1:
        return results[0].picked(places)  # type: ignore[no-any-return]
    return Term(origin, Pick(places), len(places), results)


def _taps(window: Window, places: Numbers) -> Recipe:
    """Each window by itself, for one that slides along time or has no engine."""
    [maps], taps = window.operands, window.sliding.taps(clipped=window.mode == "max")
    which, rest = np.divmod(places, window.channels * len(taps))
    channel, pixel = np.divmod(rest, len(taps))
    used, row = np.unique(which * len(taps) + pixel, return_inverse=True)
    own = taps[used % len(taps)][:, None]
    rows = maps[(used // len(taps))[:, None, None], np.arange(maps.shape[1])[:, None], own]
    rows = np.where(own < 0, ZERO, rows).reshape(len(used), -1)
    if window.weights is None:
        return Recipe([rows[row].ravel()], _across, (window.mode, len(places)))
    groups = window.channel_groups
    blocks = window.weights.reshape(groups, window.channels // groups, 1, -1)
    weights = (blocks * np.eye(groups)[:, None, :, None]).reshape(window.channels, -1)
    return _matrix(rows, weights, window.bias, row * window.channels + channel)
