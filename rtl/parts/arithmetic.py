"""The arithmetic of the datapaths.

MyHDL's conversion silently changes expressions that mix signs or widths. So each process here
does one operation, on operands that have been given the result's sign and width.
"""

from itertools import pairwise

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.signals import (
    Instances,
    Wire,
    constant_flag,
    flag,
    is_signed,
    like,
    named,
    signed,
)
from snnrtl.rtl.parts.wiring import cut, resize
from snnrtl.spec.values import signed_range


def _operand(value: Wire, total: Wire) -> Wire:
    """What an adder may safely read: the value, or a wire of the total's kind to resize it into."""
    fits = is_signed(value) == is_signed(total) and len(total) - len(value) in (0, 1)
    return value if fits else like(total)


@block
def add(a: Wire, b: Wire, total: Wire) -> Instances:
    """Adds two values of any sign and width. Exact whenever the sum fits `total`."""
    left, right = _operand(a, total), _operand(b, total)

    @always_comb
    def drive() -> None:
        total.next = left + right

    return drive, [resize(old, new) for old, new in ((a, left), (b, right)) if old is not new]


@block
def subtract(a: Wire, b: Wire, difference: Wire) -> Instances:
    """Takes `b` from `a`, of any sign and width. Exact whenever the difference fits."""
    left, right = _operand(a, difference), _operand(b, difference)

    @always_comb
    def drive() -> None:
        difference.next = left - right

    return drive, [resize(old, new) for old, new in ((a, left), (b, right)) if old is not new]


@block
def is_negative(value: Wire, negative: Wire) -> Instances:
    """Tells whether a signed value is below zero."""
    return cut(value, len(value) - 1, negative)


@block
def saturate(value: Wire, result: Wire) -> Instances:
    """Narrows a signed value, and gives the nearest one that fits where it would wrap."""
    width, bits = len(value), len(result)
    sign, spare = bits - 1, width - bits + 1
    ones, least, most = (1 << spare) - 1, 1 << sign, (1 << sign) - 1

    @always_comb
    def drive() -> None:
        if value[width:sign] == intbv(0)[spare:] or value[width:sign] == intbv(ones)[spare:]:
            result.next = value[bits:0]
        else:
            result.next = intbv(least)[bits:] if value[width - 1] else intbv(most)[bits:]

    return drive


@block
def negate_if(condition: Wire, value: Wire, result: Wire) -> Instances:
    """Changes a value's sign while `condition` is high."""
    wide = like(result)

    @always_comb
    def drive() -> None:
        result.next = -wide if condition else wide

    return drive, resize(value, wide)


@block
def exceeds(a: Wire, b: Wire, greater: Wire) -> Instances:
    """Tells whether a > b, by the sign of b - a. For `>`, yosys builds a second carry chain."""
    if (len(a), is_signed(a)) != (len(b), is_signed(b)):
        raise TypeError("exceeds needs operands of one sign and width")
    left, right, difference = (signed(len(a) + 1) for _ in range(3))

    @always_comb
    def drive() -> None:
        greater.next = difference < 0

    return subtract(right, left, difference), drive, resize(a, left), resize(b, right)


@block
def _compare_run(value: Wire, run: range, needed: int, below: Wire, enough: Wire) -> Instances:
    """Extends a comparison with a constant over one run of the constant's equal bits.

    `below` says that the lower bits are at least the constant's; `enough` says so with this run.
    """
    low, high = run.start, run.stop
    width = len(run)
    # The sign bit counts the other way round.
    same = ((1 << width) - 1) * (needed ^ (high == len(value)))

    if needed:

        @always_comb
        def drive() -> None:
            enough.next = below and value[high:low] == intbv(same)[width:]

    else:

        @always_comb
        def drive() -> None:
            enough.next = below or value[high:low] != intbv(same)[width:]

    return drive


@block
def reaches(value: Wire, threshold: int, fired: Wire) -> Instances:
    """Tells whether a signed value is at least a constant threshold.

    Against a constant, ANDs and ORs are smaller than a subtractor, and need no carry chain.
    """
    bits, values = len(value), signed_range(len(value))
    level = min(max(threshold, values[0]), values[-1]) - values[0]
    changes = [bit for bit in range(1, bits - 1) if (level >> bit ^ level >> bit - 1) & 1]
    runs = [range(*ends) for ends in pairwise(sorted({0, *changes, bits - 1, bits}))]
    so_far = [constant_flag(threshold <= values[-1]), *(flag() for _ in runs[1:]), fired]
    return [
        named(f"run{n}", _compare_run(value, run, level >> run.start & 1, so_far[n], so_far[n + 1]))
        for n, run in enumerate(runs)
    ]
