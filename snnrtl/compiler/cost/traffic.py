"""The values that pass a layer on some samples, and what its cycles depend on among them."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from snnrtl.models.execution import Samples
from snnrtl.spec.shared.layer import Steps

Cycles: TypeAlias = NDArray[Any]
Found = TypeVar("Found")


class Values:
    """What one stream carries, as (samples, steps, values). Their type may be a narrow one."""

    def __init__(self, values: Samples) -> None:
        self.values = values
        self._known: dict[Hashable, Any] = {}

    def derived(self, function: Callable[..., Found], *arguments: Hashable) -> Found:
        """`function(self, *arguments)`, which is worked out once."""
        if (key := (function, arguments)) not in self._known:
            self._known[key] = function(self, *arguments)
        found: Found = self._known[key]
        return found

    def nonzero(self, lanes: int = 1) -> NDArray[np.bool_]:
        """Whether each beat has a value other than zero, as (samples, steps, beats)."""
        return self.derived(_nonzero, lanes)

    def set_bits(self) -> NDArray[np.uint8]:
        """Of each value's magnitude."""
        return self.derived(_set_bits)

    def events(self, lanes: int = 1) -> NDArray[np.int64]:
        """The beats of each step on an event stream, which always has a step's last."""
        return self.derived(_events, lanes)

    def beats(self, stream: Steps) -> NDArray[np.int64]:
        """Of each step, in this format."""
        if stream.sparse:
            return self.events(stream.lanes)
        return np.full(self.values.shape[:2], stream.beats)


class Traffic(NamedTuple):
    input: Values  # of a join, its first source's
    output: Values


def _nonzero(stream: Values, lanes: int) -> NDArray[np.bool_]:
    if lanes == 1:
        return np.ascontiguousarray(stream.values != 0)
    # Numpy is slow along a short axis, so neighbours are read as one wider number.
    part = next(size for size in (8, 4, 2, lanes) if lanes % size == 0)
    finer = stream.nonzero(lanes // part)
    if part in (8, 4, 2):
        return np.asarray(finer.view(f"u{part}") != 0)
    return np.asarray(finer.reshape(*finer.shape[:2], -1, part).any(axis=3))


def _set_bits(stream: Values) -> NDArray[np.uint8]:
    return np.asarray(np.bitwise_count(stream.values))


def _events(stream: Values, lanes: int) -> NDArray[np.int64]:
    return np.asarray(stream.nonzero(lanes)[..., :-1].sum(axis=2) + 1)
