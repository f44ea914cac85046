"""Which taps of a kernel share a lookup unit, and what their sums are."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TypeAlias

from snnrtl.spec.shared.arrangement import AUTO_GROUP_TAPS, ArrangedSpec, even_groups
from snnrtl.spec.values import signed_bits, span

WIDEST_TABLE = 6
CASCADE_HEAD = 5
CASCADE_STEP = 4  # with the bit so far and the carry, six inputs

Taps: TypeAlias = Sequence[int]


def tables_of(group: Taps) -> list[Taps]:
    """A group too wide for one table is a cascade of several."""
    cuts = range(CASCADE_HEAD, len(group), CASCADE_STEP) if len(group) > WIDEST_TABLE else ()
    return [group[start:stop] for start, stop in pairwise((0, *cuts, len(group)))]


def subset_sums(weights: Sequence[int]) -> list[int]:
    """The table: bit i of the address selects weight i."""
    sums = [0]
    for weight in weights:
        sums += [entry + weight for entry in sums]
    return sums


def sums_of(weights: Sequence[int]) -> range:
    """From the least to the most that some of these weights add up to."""
    return span(
        sum(min(weight, 0) for weight in weights), sum(max(weight, 0) for weight in weights)
    )


def common_shift(weights: Sequence[int]) -> int:
    """The low bits that are zero in every sum."""
    return min(((weight & -weight).bit_length() - 1 for weight in weights if weight), default=0)


def _cut(taps: Taps, sizes: Sequence[int]) -> list[Taps]:
    return [taps[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]


def fixed_groups(spec: ArrangedSpec, weights: Sequence[int]) -> list[Taps]:
    """`auto` leaves out the zeros, and orders the taps so that the tables are narrowest."""
    if spec.arrangement != "auto":
        sizes = spec.group_sizes(len(weights))
        return _cut(range(len(weights)), sizes * (len(weights) // sum(sizes)))
    taps = [tap for tap, weight in enumerate(weights) if weight] or [0]
    by_size = sorted(taps, key=lambda tap: abs(weights[tap]))
    by_shift = sorted(by_size, key=lambda tap: common_shift([weights[tap]]))

    def table_bits(groups: Sequence[Taps]) -> int:
        tables = [[weights[tap] for tap in group] for group in groups]
        return sum(signed_bits(sums_of(table)) - common_shift(table) for table in tables)

    choices = [_cut(order, even_groups(len(taps))) for order in (by_size, by_shift, taps)]
    return min(choices, key=table_bits)


def loadable_groups(spec: ArrangedSpec, taps: int) -> list[Taps]:
    sizes = spec.group_sizes(taps)
    if spec.arrangement == "auto" and spec.packed and taps % AUTO_GROUP_TAPS == 1 < taps:
        # In xc7's LUT RAM, a sixth tap costs as much as a table of its own, and saves an adder.
        sizes = [AUTO_GROUP_TAPS] * (len(sizes) - 2) + [WIDEST_TABLE]
    return _cut(range(taps), sizes)
