"""Packets as flits: stimulus, and users' arrays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import TypeVar

import numpy as np

from snnrtl.errors import InputError
from snnrtl.spec.base import Spec
from snnrtl.spec.ports import Beat
from snnrtl.spec.values import BIT
from snnrtl.tb.common.arrays import Array, Arrays, Columns, check_values, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench

SpecT = TypeVar("SpecT", bound=Spec)

LENGTHS = (1, 1, 1, 2, 3, 5, 9)


def flit_beats(*packets: Sequence[int]) -> list[Beat]:
    return [
        {"flit": flit, "last": int(n == len(packet))}
        for packet in packets
        for n, flit in enumerate(packet, 1)
    ]


def draw_flits(rng: Random, bits: int, length: int | None = None) -> list[int]:
    return [rng.getrandbits(bits) for _ in range(rng.choice(LENGTHS) if length is None else length)]


def flit_array(fields: Arrays) -> Array:
    return np.column_stack([fields["flit"], fields["last"]])


class FlitBench(BlockBench[SpecT]):
    """For blocks that carry packets unchanged. A transaction is a packet."""

    def _ports(self, inputs: bool) -> list[str]:
        return [name for name, port in self.spec.ports.items() if port.is_input == inputs]

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports(True)

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        table, names = take(arrays, "flits", ("N", 3), None), self.data_ports
        flits = self.spec.ports[names[0]].fields[0].values
        for column, name, values in zip(
            table.T, ("port", "flit", "last"), (range(len(names)), flits, BIT), strict=True
        ):
            check_values(f"the {name} of flits", column, values)
        cuts = [0, *(np.flatnonzero(np.diff(table[:, 0])) + 1).tolist(), len(table)]
        runs = [table[start:stop] for start, stop in pairwise(cuts) if stop]
        if not all(run[-1, 2] for run in runs):
            raise InputError("a packet of flits has no last flit; give each one whole, in turn")
        return [Batch({"flit": r[:, 1], "last": r[:, 2]}, None, names[int(r[0, 0])]) for r in runs]

    def to_arrays(self, columns: Columns) -> Arrays:
        def rows() -> Iterator[Array]:
            for n, name in enumerate(self._ports(False)):
                yield np.insert(flit_array(columns[name]).astype(np.int64), 0, n, axis=1)

        return {"flits": np.concatenate(list(rows()))}
