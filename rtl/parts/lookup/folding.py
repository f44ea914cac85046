"""Two lookup units and their adder in one piece, for xc7.

The second unit's table is folded into the adder's own LUTs: each takes that unit's spikes and one
bit of the first unit's sum. A constant moves from the second table into the first, so that the
first needs few bits, and the second's sign never changes.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from myhdl import block

from snnrtl.rtl.parts.lookup.grouping import Taps, common_shift, subset_sums, sums_of
from snnrtl.rtl.parts.lookup.xc7 import SHARED_INPUTS, carry_chain, column, lut, packed_table
from snnrtl.rtl.parts.signals import Instances, Wire, flag, named, unsigned
from snnrtl.rtl.parts.wiring import join, resize
from snnrtl.spec.values import signed_bits


class Fold(NamedTuple):
    luts: int  # an estimate
    first: Taps
    second: Taps
    lift: int  # the constant


def _table_luts(weights: Sequence[int], bits: int) -> int:
    """For a table's low bits. The lowest that varies is a spike, if only one weight has it."""
    shifts = [common_shift([weight]) for weight in weights if weight]
    return (max(0, bits - min(shifts) - (shifts.count(min(shifts)) == 1)) + 1) // 2


def _plan(weights: Sequence[int], first: Taps, second: Taps, bits: int) -> Fold:
    ones, others = [weights[tap] for tap in first], [weights[tap] for tap in second]
    lifted, lowered = sums_of(ones), sums_of(others)
    # Below this bit one table is all zeros, and there is nothing to add.
    start = max(common_shift(ones), common_shift(others))
    lift = lifted[0] // (1 << start) * -(1 << start)
    width = (lifted[-1] + lift).bit_length()
    # The least lift that makes the second table negative, and keeps the first within its bits.
    larger = lift + (max(0, lowered[-1] - lift) // (1 << start) + 1 << start)
    if lifted[0] + larger >> width != lifted[-1] + larger >> width:
        larger = lift + (lifted[-1] + larger >> width << width)
    steady_sign = width < bits and lowered[0] - larger >= -(1 << bits - 1)
    luts = _table_luts(ones, width) + _table_luts(others, start) + bits - start - steady_sign
    return Fold(luts, first, second, larger if steady_sign else lift)


def best_fold(weights: Sequence[int], one: Taps, other: Taps, regroup: bool) -> Fold:
    """Of two groups, or with `regroup` of any two that hold the same taps. Neither is all zeros."""
    taps, firsts = [*one, *other], list[Taps]()
    if regroup:
        sizes = range(max(1, len(taps) - SHARED_INPUTS), min(SHARED_INPUTS + 1, len(taps)))
        firsts += [first for size in sizes for first in combinations(taps, size)]
    bits = signed_bits(sums_of([weights[tap] for tap in taps]))
    return min(
        _plan(weights, first, [tap for tap in taps if tap not in first], bits)
        for first in map(list, firsts or (one, other))
    )


@block
def folded_pair(
    spikes: Sequence[Wire], weights: Sequence[int], fold: Fold, total: Wire
) -> Instances:
    """The sum of two groups. `total` leaves out the low bits that are zero in every weight."""
    ones, others = ([spikes[tap] for tap in taps] for taps in (fold.first, fold.second))
    groups = [[weights[tap] for tap in taps] for taps in (fold.first, fold.second)]
    shift, start = sorted(map(common_shift, groups))
    first, second = (
        [entry + lift >> shift for entry in subset_sums(group)]
        for group, lift in zip(groups, (fold.lift, -fold.lift), strict=True)
    )
    # The low bits come from one table alone, and bypass the adder.
    bypassed, from_first = start - shift, common_shift(groups[0]) == shift
    varying = range(
        0 if from_first else bypassed, min(len(total), (min(first) ^ max(first)).bit_length())
    )
    lifted, low, high = (
        unsigned(len(varying)),
        unsigned(bypassed or 1),
        unsigned(len(total) - bypassed),
    )
    cells = [
        named("first", packed_table(ones, [entry >> varying.start for entry in first], lifted))
    ]
    if bypassed and from_first:
        cells.append(resize(lifted, low))
    elif bypassed:
        cells.append(named("second", packed_table(others, second, low)))

    differ: list[Wire | bool] = []
    either: list[Wire | bool] = []
    for place in range(bypassed, len(total)):
        inputs, truth = others, column(second, place)
        if place in varying:
            bit = lifted(place - varying.start)
            inputs, truth = [*others, bit], (*truth, *(1 - value for value in truth))
            either.append(bit)
        else:
            either.append(bool(first[0] >> place & 1))
            truth = tuple(value ^ bool(either[-1]) for value in truth)
        if len(set(truth)) == 1:
            differ.append(bool(truth[0]))
        else:
            differ.append(out := flag())
            cells.append(named(f"bit{place}", lut(inputs, truth, out)))
    return cells, carry_chain(differ, either, high), join([low, high][not bypassed :], total)
