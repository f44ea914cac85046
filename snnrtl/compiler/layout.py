"""The order of a tensor's values: in the framework's arrays, and on a stream."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.nodes import Floats, Node
from snnrtl.models.execution import Samples


class Layout(NamedTuple):
    """NIR orders values by channel, row and column; the streams by row, column and channel."""

    channels: int
    height: int = 1
    width: int = 1

    @classmethod
    def of_map(cls, shape: Sequence[int]) -> "Layout":
        return cls(shape[0], *[1] * (3 - len(shape)), *shape[1:])

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.channels * self.pixels

    def to_stream(self, values: Samples) -> Samples:
        """Along the last axis."""
        by_channel = values.reshape(*values.shape[:-1], self.channels, self.pixels)
        return by_channel.swapaxes(-1, -2).reshape(values.shape)

    def from_stream(self, values: Samples) -> Samples:
        by_pixel = values.reshape(*values.shape[:-1], self.pixels, self.channels)
        return by_pixel.swapaxes(-1, -2).reshape(values.shape)


class Form(NamedTuple):
    """The shape that the framework sees, and the order in which the stream carries it."""

    shape: tuple[int, ...]
    layout: Layout

    def each(self, node: Node, field: str, default: float | None = None, **more: bool) -> Floats:
        """A field's value for each place, given for all, for each channel, or in full."""
        given = node.floats(field, default, **more)
        if given.size == self.layout.size:
            return self.layout.to_stream(given.ravel())
        while given.ndim > len(self.shape) and len(given) == 1:
            given = given[0]
        by_channel = given.reshape(-1, *[1] * (len(self.shape) - 1))
        if given.ndim == 1 < len(given) == self.shape[0] == self.shape[-1] and np.ptp(given):
            raise node.refusal(
                f"has {field} of shape {given.shape}, which may be for the channels or the columns "
                f"of {self.shape}; for channels, give it the shape {by_channel.shape}"
            )
        for option in (given, by_channel):
            sizes = zip(option.shape[::-1], self.shape[::-1], strict=False)
            if option.ndim <= len(self.shape) and all(own in (1, size) for own, size in sizes):
                return self.layout.to_stream(np.broadcast_to(option, self.shape).ravel())
        raise node.refusal(f"has {field} of shape {given.shape}, and its input has {self.shape}")


def same_shape(one: Sequence[int], other: Sequence[int]) -> bool:
    """But for axes of 1; or one is the other, flattened."""
    one, other = ([size for size in shape if size != 1] for shape in (one, other))
    return prod(one) == prod(other) and (one == other or min(len(one), len(other)) <= 1)


def repeats(values: Floats, period: int) -> bool:
    """With the channels as the period: every pixel has the same values."""
    return bool((values.reshape(-1, period) == values[:period]).all())


def shortest(values: Floats, channels: int) -> Floats:
    """One for all values, one for each channel, or one each."""
    return values[: next(n for n in (1, channels, len(values)) if repeats(values, n))]
