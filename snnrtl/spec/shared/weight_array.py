"""A layer's weights as one array. A spec imports this only when it needs it, for numpy's sake."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snnrtl.errors import InputError
from snnrtl.spec.values import span, whole

# A row for each output, in the narrowest type that holds them: widen it before any arithmetic.
Rows: TypeAlias = NDArray[np.signedinteger[Any]]

_PLAIN_TEXT = re.compile(r"(?:-?[0-9]{1,18},)*+-?[0-9]{1,18}")
_WRITTEN_AT_ONCE = 1 << 16


class WeightArray:
    """Whole numbers that never change, so that a spec which holds them can be hashed."""

    def __init__(self, numbers: ArrayLike) -> None:
        given = np.asarray(numbers)
        self.range = span(int(given.min()), int(given.max()))
        narrowest = np.min_scalar_type(min(self.range[0], ~self.range[-1], -1))
        self.array: Rows = given.astype(narrowest, order="C").ravel()
        self.array.flags.writeable = False

    @classmethod
    def at_once(cls, value: object) -> Self | None:
        """From an array of any shape, a list or text; None if it needs a look at each item."""
        if isinstance(value, str):
            is_plain = _PLAIN_TEXT.fullmatch(value)
            return cls(np.fromstring(value, np.int64, sep=",")) if is_plain else None
        try:
            given = np.asarray(value)
        except ValueError:
            return None
        if given.dtype.kind not in "biuf" or not given.size or not given.ndim:
            return None
        with np.errstate(invalid="ignore"):
            is_exact = given.dtype.kind in "bi" or (given.astype(np.int32) == given).all()
        return cls(given) if is_exact else None

    @classmethod
    def pattern(cls, values: range, count: int) -> Self:
        """Test weights that reach across their range."""
        n = np.arange(count, dtype=np.int64)
        return cls((n * n * 7919 + n * 104729) // 3 % len(values) + values.start)

    def rows(self, values: range, rows: int, length: int) -> Rows:
        """Refuses the wrong number of weights, and any that is not among `values`."""
        if len(self) != rows * length:
            raise InputError(f"weights has {len(self)} values; it needs {rows * length}")
        if self.range[0] not in values or self.range[-1] not in values:
            place = int(np.argmax((self.array < values[0]) | (self.array > values[-1])))
            whole(f"weights[{place}]", self[place], values)
        return self.array.reshape(rows, length)

    def text(self) -> str:
        return ",".join(",".join(map(str, part)) for part in self._parts())

    def _parts(self) -> Iterable[list[int]]:
        starts = range(0, len(self), _WRITTEN_AT_ONCE)
        return (self.array[first : first + _WRITTEN_AT_ONCE].tolist() for first in starts)

    @cached_property
    def digest(self) -> str:
        return f"{self.array.dtype}:{hashlib.sha256(self.array.data).hexdigest()}"

    def __len__(self) -> int:
        return len(self.array)

    def __contains__(self, weight: object) -> bool:
        return weight in self.array

    def __iter__(self) -> Iterator[int]:
        return (weight for part in self._parts() for weight in part)

    def __getitem__(self, place: int | slice) -> Any:
        return self.array[place].tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.array.astype(dtype or np.int64)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WeightArray) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{len(self)} weights {self.digest}>"


def across_groups(kernels: Rows, pixels: int, groups: int) -> Rows:
    """Grouped kernels as kernels on all channels, with zeros for those of the other groups."""
    own = kernels.reshape(groups, len(kernels) // groups, pixels, -1)
    spread = np.zeros((*own.shape[:3], groups, own.shape[3]), kernels.dtype)
    spread[np.arange(groups), :, :, np.arange(groups)] = own
    return spread.reshape(len(kernels), -1)


def extreme_sums(rows: ArrayLike) -> tuple[int, int]:
    """The least and the greatest that any row gives for inputs of 0 or 1."""
    weights = np.asarray(rows)
    negative = np.minimum(weights, 0).sum(axis=1, dtype=np.int64)
    return int(negative.min()), int((weights.sum(axis=1, dtype=np.int64) - negative).max())
