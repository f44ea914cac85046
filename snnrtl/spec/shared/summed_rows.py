"""Which taps of a convolution's window share a table in block RAM."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from snnrtl.spec.shared.arrangement import even_groups

RAM_TABLE_TAPS = 9  # a block RAM is widest with 512 words


class RowTable(NamedTuple):
    taps: Sequence[int]  # places in the window, whose bits are its address
    weights: Mapping[int, Sequence[int]]  # of each kernel that has those taps


def row_tables(taps: Sequence[Sequence[int]], weights: Sequence[Sequence[int]]) -> list[RowTable]:
    """From each kernel's places in the window, and its weights."""
    cuts = list(pairwise(accumulate(even_groups(len(taps[0]), RAM_TABLE_TAPS), initial=0)))
    tables: dict[tuple[int, ...], dict[int, Sequence[int]]] = {}
    for kernel, (places, own) in enumerate(zip(taps, weights, strict=True)):
        for start, stop in cuts:
            tables.setdefault(tuple(places[start:stop]), {})[kernel] = own[start:stop]
    return [RowTable(*each) for each in tables.items()]
