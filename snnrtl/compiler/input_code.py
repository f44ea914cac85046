"""How the user's inputs, which may be real or signed, become the port's whole numbers."""

from math import ceil, floor, log2
from typing import NamedTuple

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.execution import Samples

LARGEST_INPUT = 65535
_PIXEL = 255
_ROOM = 2  # an open-ended input gets this many times the range that was seen
_NEARLY_CONSTANT = 1 / 16  # with a smaller spread than this of its size, an input's range omits 0
_ON_GRID = 1e-3  # of a step: 32-bit floats leave this much
_MOST_LEVELS = 1024  # that a grid is looked for among
_VALUES_AT_ONCE = 1 << 20


class InputCode(NamedTuple):
    """An input is `offset` plus `scale` times the number on the port, from 0 to `top`."""

    top: int = 1
    scale: float = 1
    offset: float = 0
    rounds: bool = False  # or else the inputs must be whole numbers

    @property
    def ends(self) -> tuple[float, float]:
        return self.offset, self.offset + self.scale * self.top

    @property
    def is_plain(self) -> bool:
        """The port takes the inputs as they are."""
        return (self.scale, self.offset, self.rounds) == (1, 0, False)

    def summed(self, steps: int) -> "InputCode":
        """That of the inputs' sum over so many steps."""
        return self._replace(top=self.top * steps, offset=self.offset * steps)

    def describe(self) -> str:
        if self.is_plain:
            return f"an input is at most {self.top} in a step (--max-input)"
        low, high = self.ends
        shifted = f"(x {'-' if low > 0 else '+'} {abs(low):.9g})" if low else "x"
        number = f"round({shifted} * {1 / self.scale:.9g})" if self.rounds else shifted.strip("()")
        return (
            f"an input x is from {low:.6g} to {high:.6g} (--input-range). "
            f"The port takes {number}, from 0 to {self.top}"
        )

    def encode(self, x: Samples) -> Samples:
        """An input that the port cannot carry is refused, and never clipped."""
        if self.is_plain and x.dtype.kind in "biu" and 0 <= x.min() <= x.max() <= self.top:
            return (
                x.view(np.uint8)
                if x.dtype == bool
                else x.astype(np.min_scalar_type(self.top), copy=False)
            )
        numbers = np.empty(x.shape, np.min_scalar_type(self.top))
        some = max(1, _VALUES_AT_ONCE * len(x) // max(1, x.size))
        for first in range(0, len(x), some):
            exact = (x[first : first + some].astype(np.float64) - self.offset) / self.scale
            whole = np.rint(exact)
            is_good = (whole >= 0) & (whole <= self.top) & (self.rounds | (whole == exact))
            if not is_good.all():
                sample, *rest = np.argwhere(~is_good)[0].tolist()
                raise self._refusal(first + sample, float(x[(first + sample, *rest)]))
            numbers[first : first + some] = whole
        return numbers

    def keeps(self, x: Samples) -> bool:
        """It rounds none of these."""
        return not self.rounds or _are_whole((_levels(x) - self.offset) / self.scale)

    def _refusal(self, sample: int, value: float) -> InputError:
        low, high = self.ends
        kind = "numbers" if self.rounds else "whole numbers"
        remedy = "compile with --max-input or --input-range, or with data that has such inputs"
        return InputError(
            f"sample {sample} of x has {value:.6g}; allowed: {kind} from {low:.6g} to {high:.6g}. "
            f"For others, {remedy}"
        )


def choose_code(x: Samples | None, limits: tuple[float, float] | None, bits: int) -> InputCode:
    """For inputs like `x`, within `limits` if those are given. Inputs on a grid stay exact."""
    levels = None if x is None else _levels(x)
    if levels is not None and not np.isfinite(levels).all():
        raise InputError("x holds NaN or infinity; give the inputs that the network was run on")
    step = None if levels is None else _grid_step(levels)
    is_whole = False  # limits of the user's allow anything between them
    if limits is None:
        assert levels is not None
        is_whole = step == 1 and _are_whole(levels, 0)
        limits = _likely_ends(levels, step)
    low, high = limits
    if levels is not None and step and (high - low) / step <= LARGEST_INPUT:
        # Other inputs may lie between the grid's, so it is refined as far as the bits allow.
        finer = floor(log2(((1 << bits) - 1) * step / (high - low)))
        scale = step / 2 ** (0 if is_whole else max(0, finer))
        offset = float(levels[0] - scale * ceil((levels[0] - low) / scale - _ON_GRID))
        offset = offset if abs(offset) > _ON_GRID * scale else 0
        return InputCode(ceil((high - offset) / scale - _ON_GRID), scale, offset, not is_whole)
    top = (1 << bits) - 1
    scale = (high - low) / (top - (low < 0))  # the spare step lets 0 lie on the grid
    return InputCode(top, scale, floor(low / scale) * scale if low < 0 else low, True)


def _levels(x: Samples) -> Samples:
    """The different values, in order."""
    some = max(1, _VALUES_AT_ONCE * len(x) // max(1, x.size))
    parts = [np.unique(x[first : first + some]) for first in range(0, len(x), some)]
    return np.unique(np.concatenate(parts)).astype(np.float64)


def _are_whole(numbers: Samples, error: float = _ON_GRID) -> bool:
    return bool((np.abs(numbers - np.rint(numbers)) <= error).all())


def _grid_step(levels: Samples) -> float | None:
    """Whole numbers, pixels out of 255, or any even steps, as after normalising those."""
    if _are_whole(levels, 0):
        return 1
    pixels = np.rint(levels * _PIXEL)
    if _are_whole(levels * _PIXEL) and (np.ptp(pixels) if len(levels) > 1 else pixels.any()):
        return 1 / _PIXEL
    if not 1 < len(levels) <= _MOST_LEVELS:
        return None
    heights = levels - levels[0]
    steps = round(heights[-1] / np.diff(levels).min())
    is_grid = steps <= _MOST_LEVELS and _are_whole(heights * steps / heights[-1])
    return float(heights[-1] / steps) if is_grid else None


def _likely_ends(levels: Samples, step: float | None) -> tuple[float, float]:
    """Spikes, pixels and shares of 1 have ends of their own. Anything else is open-ended."""
    low, high = float(levels[0]), float(levels[-1])
    if step and round((high - low) / step) == _PIXEL and low < 0:
        return low, high
    if low >= 0 and step == 1 and _PIXEL // 2 < high <= _PIXEL:
        return 0, _PIXEL
    if low >= -1 and high <= 1 and (1 in (-low, high) or step in (1, 1 / _PIXEL)):
        return -(low < 0), 1
    if step not in (1, 1 / _PIXEL) and 0 < high - low < min(abs(low), abs(high)) * _NEARLY_CONSTANT:
        spare = (_ROOM - 1) * (high - low) / 2
        return low - spare, high + spare
    low, high = min(low, 0), max(high, 0)
    if step == 1 and high - low <= LARGEST_INPUT < _ROOM * (high - low):  # as much room as is exact
        low = ceil(low * LARGEST_INPUT / (high - low))
        return low, low + LARGEST_INPUT
    return _ROOM * low, _ROOM * high
