"""Compares in plain logic, where a carry chain would spend a LUT on each constant bit too."""

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering, latest
from snnrtl.rtl.parts.signals import Instances, Wire, is_signed, named, unsigned
from snnrtl.rtl.parts.wiring import connect, cut, ignore


@block
def _doubled(differs: Wire, wins: Wire, reach: int, differ: Wire, win: Wire) -> Instances:
    """Each bit speaks for `reach` bits from its own up, and then for twice as many."""

    @always_comb
    def drive() -> None:
        differ.next = differs | (differs >> reach)
        win.next = (wins >> reach) | (wins ^ (wins & (differs >> reach)))

    return drive


@block
def _is_greater(a: Wire, b: Wire, greater: Wire) -> Instances:
    """The highest bit in which the two differ decides."""
    width, levels = len(a), (len(a) - 1).bit_length()
    sign = is_signed(a) << width - 1
    left, right = unsigned(width), unsigned(width)
    differs, wins = ([unsigned(width) for _ in range(levels + 1)] for _ in range(2))
    unequal, ahead = differs[0], wins[0]

    @always_comb
    def drive() -> None:
        unequal.next = left ^ right
        ahead.next = (left ^ right) & (left ^ intbv(sign)[width:])

    return (
        [drive, connect(a, left), connect(b, right)],
        [
            named(f"by{2 << n}", _doubled(differs[n], wins[n], 1 << n, differs[n + 1], wins[n + 1]))
            for n in range(levels)
        ],
        cut(wins[-1], 0, greater),
        ignore([differs[-1]]),
    )


def is_greater(flow: Dataflow, name: str, a: Value, b: Value) -> Value:
    values, stage = covering(a.values, b.values), latest(a, b)
    operands = (flow.sized(flow.delayed_to(stage, each), values) for each in (a, b))
    return flow.test(name, _is_greater, *operands)
