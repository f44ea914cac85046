"""What the nodes of a float graph do. Values are in the streams' order.

Calling an operation that has no state runs it on (samples, steps, values) of each source.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.models.conv_layer import window_products
from snnrtl.models.execution import Samples
from snnrtl.spec.shared.raster import Raster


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
    rows: Floats  # a kernel each: by row, column and channel of its group
    raster: Raster
    groups: int

    def __call__(self, values: Samples) -> Samples:
        return window_products(self.raster, self.groups, self.rows, values)


def is_global(raster: Raster) -> bool:
    """Its one window is the whole map."""
    return all(axis.kernel == axis.size and not axis.padding for axis in raster)


def _pooled(raster: Raster, values: Samples, combine: np.ufunc, padding: float) -> Samples:
    """Along the rows, and then along the columns."""
    rows, columns = raster
    maps = values.reshape(
        -1, rows.size, columns.size, values.shape[-1] // rows.size // columns.size
    )
    for size, kernel, stride, border in raster:
        maps = np.pad(maps, ((0, 0), (border, border), (0, 0), (0, 0)), constant_values=padding)
        starts = size + 2 * border - kernel + 1
        maps = reduce(combine, (maps[:, n : n + starts : stride] for n in range(kernel)))
        maps = maps.swapaxes(1, 2)
    return maps.reshape(*values.shape[:-1], maps[0].size)


@dataclass(frozen=True)
class SumPool:
    node: Node
    raster: Raster

    def __call__(self, values: Samples) -> Samples:
        return _pooled(self.raster, values, np.add, 0)


@dataclass(frozen=True)
class MaxPool:
    raster: Raster

    def __call__(self, values: Samples) -> Samples:
        return _pooled(self.raster, values, np.maximum, -np.inf)


@dataclass(frozen=True)
class Gain:
    factors: Floats  # one for all values, or one each

    def __call__(self, values: Samples) -> Samples:
        return values * self.factors


@dataclass(frozen=True)
class Bias:
    terms: Floats

    def __call__(self, values: Samples) -> Samples:
        return values + self.terms


@dataclass(frozen=True)
class Reorder:
    """The same tensor in the stream order of another shape."""

    order: NDArray[np.int64]  # for each output, its place in the input

    def __call__(self, values: Samples) -> Samples:
        return values[..., self.order]


@dataclass(frozen=True)
class Sum:
    def __call__(self, *terms: Samples) -> Samples:
        return reduce(np.add, terms)


@dataclass(frozen=True)
class Concat:
    """Along the channels: each pixel has those of each source in turn."""

    pixels: int

    def __call__(self, *parts: Samples) -> Samples:
        leading = parts[0].shape[:-1]
        by_pixel = [part.reshape(*leading, self.pixels, -1) for part in parts]
        return np.concatenate(by_pixel, axis=-1).reshape(*leading, -1)


@dataclass(frozen=True)
class Input:
    """One of the network's inputs, which lie one after another in a step."""

    start: int
    stop: int
    repeats: int = 1  # a sample has one step, which the network sees this many times

    def __call__(self, values: Samples) -> Samples:
        own = values[..., self.start : self.stop].astype(np.float64)
        return np.repeat(own, self.repeats, axis=1) if self.repeats > 1 else own


@dataclass(frozen=True)
class Readout:
    """One step for the whole sample: the sum or the maximum of the steps `first` to `stop` - 1."""

    mode: str
    first: int
    stop: int

    def __call__(self, values: Samples) -> Samples:
        combine = np.add if self.mode == "sum" else np.maximum
        result: Samples = combine.reduce(values[:, self.first : self.stop], axis=1, keepdims=True)
        return result


@dataclass(frozen=True)
class Delay:
    steps: NDArray[np.int64]  # for each value


@dataclass(frozen=True)
class Feedback:
    """The one operation whose source comes after it: it gives that one's step before."""


@dataclass(frozen=True)
class Timed:
    """Neurons or a delay as the file has them. Only a framework's rules say what they do."""

    feeds_itself: bool  # through linear nodes alone
    is_in_loop: bool


Weighted: TypeAlias = Dense | Conv
Linear: TypeAlias = Dense | Conv | SumPool | Gain | Bias | Reorder


def through(operations: Sequence[Linear], values: Samples) -> Samples:
    for operation in operations:
        values = operation(values)
    return values


class Branch(NamedTuple):
    """A linear path as the hardware has it: pools, at most one weighted layer, and a gain."""

    operations: tuple[Dense | Conv | SumPool, ...]
    gain: Floats  # for each output

    @property
    def weighted(self) -> Weighted | None:
        return next((each for each in self.operations if not isinstance(each, SumPool)), None)

    def __call__(self, values: Samples) -> Samples:
        return through(self.operations, values) * self.gain


@dataclass(frozen=True)
class Layer:
    """What `fuse` makes: a branch from each source, their sum, and maybe the neurons it drives."""

    branches: tuple[Branch, ...]
    bias: Floats
    cells: Cells | None = None

    def __call__(self, *sources: Samples) -> Samples:
        """The sum alone."""
        terms = (branch(each) for branch, each in zip(self.branches, sources, strict=True))
        return reduce(np.add, terms, self.bias)


Operation: TypeAlias = (
    Linear | Sum | MaxPool | Concat | Input | Readout | Delay | Feedback | Timed | Cells | Layer
)
