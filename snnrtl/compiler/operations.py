"""The linear operations of a float network. Values are in the streams' order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from snnrtl.compiler.frontend.nodes import Floats, Node
from snnrtl.models.conv_layer import window_products
from snnrtl.models.execution import Samples
from snnrtl.models.pool_layer import window_sums
from snnrtl.spec.shared.raster import Raster


class Layout(NamedTuple):
    """NIR orders values by channel, row and column; the streams by row, column and channel."""

    channels: int
    height: int = 1
    width: int = 1

    @property
    def size(self) -> int:
        return self.channels * self.height * self.width

    def to_stream(self, values: Samples) -> Samples:
        """Along the last axis."""
        by_channel = values.reshape(*values.shape[:-1], self.channels, self.height * self.width)
        return by_channel.swapaxes(-1, -2).reshape(values.shape)

    def from_stream(self, values: Samples) -> Samples:
        by_pixel = values.reshape(*values.shape[:-1], self.height * self.width, self.channels)
        return by_pixel.swapaxes(-1, -2).reshape(values.shape)


@dataclass(frozen=True)
class Dense:
    node: Node
    rows: Floats

    def __call__(self, values: Samples) -> Samples:
        sums: Samples = values.reshape(-1, values.shape[-1]) @ self.rows.T
        return sums.reshape(*values.shape[:-1], len(self.rows))


@dataclass(frozen=True)
class Conv:
    node: Node
    rows: Floats
    raster: Raster
    groups: int

    def __call__(self, values: Samples) -> Samples:
        return window_products(self.raster, self.groups, self.rows, values)


@dataclass(frozen=True)
class Pool:
    node: Node
    raster: Raster

    def __call__(self, values: Samples) -> Samples:
        return window_sums(self.raster, values)


@dataclass(frozen=True)
class Gain:
    node: Node
    factors: Floats

    def __call__(self, values: Samples) -> Samples:
        return values * self.factors


@dataclass(frozen=True)
class Bias:
    node: Node
    terms: Floats

    def __call__(self, values: Samples) -> Samples:
        return values + self.terms


Operation: TypeAlias = Dense | Conv | Pool | Gain | Bias


def through(operations: Sequence[Operation], values: Samples) -> Samples:
    values = values.astype(np.float64, copy=False)
    for operation in operations:
        values = operation(values)
    return values
