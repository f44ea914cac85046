"""The arithmetic of the datapaths.

MyHDL's conversion silently changes expressions that mix signs or widths. So each process here
does one operation, on operands that have been given the result's sign and width.
"""

from collections.abc import Sequence

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.signals import Instances, Wire, is_signed, like, named
from snnrtl.rtl.parts.wiring import resize
from snnrtl.spec.values import signed_range


def _operand(value: Wire, total: Wire) -> Wire:
    """The value itself if it lacks at most the carry bit; else a signal to resize it into."""
    fits = is_signed(value) == is_signed(total) and 0 <= len(total) - len(value) <= 1
    return value if fits else like(total)


@block
def add(a: Wire, b: Wire, total: Wire) -> Instances:
    """Exact whenever the sum fits `total`."""
    left, right = _operand(a, total), _operand(b, total)

    @always_comb
    def drive() -> None:
        total.next = left + right

    return drive, [resize(old, new) for old, new in ((a, left), (b, right)) if old is not new]


@block
def add_all(terms: Sequence[Wire], total: Wire) -> Instances:
    """A balanced tree of `len(terms) - 1` adders. Exact whenever the sum fits `total`."""
    if len(terms) == 1:
        return resize(terms[0], total)
    adders, level, depth = [], list(terms), 0
    while len(level) > 2:
        sums = []
        for place in range(len(level) // 2):
            pair = level[2 * place : 2 * place + 2]
            sums.append(like(total, min(len(total), max(map(len, pair)) + 1)))
            adders.append(named(f"level{depth}_{place}", add(pair[0], pair[1], sums[-1])))
        level, depth = sums + level[2 * len(sums) :], depth + 1
    return adders, named("root", add(level[0], level[1], total))


@block
def negate_if(condition: Wire, value: Wire, result: Wire) -> Instances:
    wide = like(result)

    @always_comb
    def drive() -> None:
        result.next = -wide if condition else wide

    return drive, resize(value, wide)


@block
def exceeds(a: Wire, b: Wire, greater: Wire) -> Instances:
    """a > b, for two signals of one sign and width."""
    if (len(a), is_signed(a)) != (len(b), is_signed(b)):
        raise TypeError("exceeds needs operands of one sign and width")

    @always_comb
    def drive() -> None:
        greater.next = a > b

    return drive


@block
def reaches(value: Wire, threshold: int, fired: Wire) -> Instances:
    """value >= threshold, for a signed value and any constant.

    One gate for each bit: against a constant that is smaller than a subtractor, and it needs no
    carry chain.
    """
    bits = len(value)
    values = signed_range(bits)
    reachable = threshold <= values[-1]
    # Flipping the sign bit orders two's-complement numbers as unsigned ones.
    sign = 1 << bits - 1
    level = min(max(threshold, values[0]), values[-1]) + sign

    @always_comb
    def compare() -> None:
        offset = intbv(0)[bits:]
        offset[:] = value[bits:0] ^ intbv(sign)[bits:]
        needed = intbv(level)[bits:]
        enough = reachable
        for place in range(bits):
            if needed[place]:
                enough = enough and bool(offset[place])
            else:
                enough = enough or bool(offset[place])
        fired.next = enough

    return compare
