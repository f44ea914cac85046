"""Many transactions at once, as arrays: how a user's data travels."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from snnrtl.spec.ports import DATA_IN, Beat
from snnrtl.tb.common.arrays import Array, Arrays

_VALUES_AT_ONCE = 1 << 18


class Batch(NamedTuple):
    """An array for each field, with a row for each beat.

    `length` is the beats in each transaction. With None, the field `last` ends each one.
    """

    fields: Arrays
    length: int | None = 1
    port: str = DATA_IN

    @property
    def beat_count(self) -> int:
        return len(next(iter(self.fields.values())))

    def ends(self) -> Array:
        """The beat after each transaction."""
        if self.length is None:
            return np.flatnonzero(self.fields["last"]) + 1
        return np.arange(self.length, self.beat_count + 1, self.length)

    def pieces(self) -> Iterator["Batch"]:
        """The same transactions in batches of modest size, as 64-bit integers."""
        ends, start = self.ends(), 0
        values = sum(array.size for array in self.fields.values())
        beats = max(1, _VALUES_AT_ONCE * self.beat_count // max(1, values))
        while start < self.beat_count:
            stop = ends[min(int(np.searchsorted(ends, start + beats)), len(ends) - 1)]
            fields = {name: rows[start:stop].astype(np.int64) for name, rows in self.fields.items()}
            yield self._replace(fields=fields)
            start = stop

    def transactions(self) -> Iterator[list[Beat]]:
        """The beats of each transaction."""
        columns = (
            map(tuple, array.tolist()) if array.ndim > 1 else array.tolist()
            for array in self.fields.values()
        )
        beats = (dict(zip(self.fields, row, strict=True)) for row in zip(*columns, strict=True))
        for length in np.diff(self.ends(), prepend=0).tolist():
            yield list(islice(beats, length))


def batch_of(transactions: Sequence[Sequence[Beat]], port: str = DATA_IN) -> Batch:
    """Transactions of different lengths must end in the field `last`."""
    lengths = set(map(len, transactions))
    beats = [beat for transaction in transactions for beat in transaction]
    return Batch(as_columns(beats), lengths.pop() if len(lengths) == 1 else None, port)


def as_columns(beats: Sequence[Beat]) -> Arrays:
    return {name: np.array([beat[name] for beat in beats]) for name in beats[0]}
