"""Selectors and encoders."""

from collections.abc import Sequence

from myhdl import always_comb, block, intbv, modbv

from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.signals import Instances, Wire, check_widths, flag, like, named
from snnrtl.rtl.parts.wiring import join, split


@block
def gate(enable: Wire, value: Wire, gated: Wire) -> Instances:
    """Passes a value while `enable` is high, and else zero."""
    check_widths("gate", len(value), len(gated))

    @always_comb
    def drive() -> None:
        gated.next = value if enable else 0

    return drive


@block
def inverse(value: Wire, result: Wire) -> Instances:
    """Inverts a flag."""

    @always_comb
    def drive() -> None:
        result.next = not value

    return drive


@block
def complement(word: Wire, result: Wire) -> Instances:
    """Inverts every bit of a word."""
    check_widths("complement", len(word), len(result))

    @always_comb
    def drive() -> None:
        result.next = ~word

    return drive


@block
def either(one: Wire, other: Wire, result: Wire) -> Instances:
    """ORs two flags."""

    @always_comb
    def drive() -> None:
        result.next = one or other

    return drive


@block
def choose(second: Wire, a: Wire, b: Wire, chosen: Wire) -> Instances:
    """Selects `b` while `second` is high, and else `a`."""
    check_widths("choose", len(a), len(b), len(chosen))

    @always_comb
    def drive() -> None:
        chosen.next = b if second else a

    return drive


@block
def first_that_holds(cases: Sequence[tuple[Wire, int]], otherwise: int, result: Wire) -> Instances:
    """Selects the number of the first case whose condition is true, or else `otherwise`."""
    numbers = [like(result) for _ in range(len(cases) + 1)]
    so_far = [result, *(like(result) for _ in cases[1:]), numbers[-1]]
    return tie(otherwise, numbers[-1]), [
        (tie(number, numbers[n]), choose(condition, so_far[n + 1], numbers[n], so_far[n]))
        for n, (condition, number) in enumerate(cases)
    ]


@block
def pick(index: Wire, lanes: Sequence[Wire], picked: Wire) -> Instances:
    """Selects `lanes[index]`. They become one Verilog array, so other instances must drive them."""
    check_widths("pick", *map(len, lanes), len(picked))
    options = list(lanes)

    @always_comb
    def drive() -> None:
        picked.next = options[index]

    return drive


@block
def pick_lane(index: Wire, word: Wire, picked: Wire) -> Instances:
    """Selects one of a word's equal lanes; lane 0 is the low bits."""
    lanes = [like(picked) for _ in range(len(word) // len(picked))]
    return pick(index, lanes, picked), split(word, lanes)


@block
def any_of(bits: Wire, found: Wire, among: int = -1) -> Instances:
    """Tells whether any bit is 1, of those in the mask `among`."""
    width = len(bits)
    mask = among % (1 << width)

    @always_comb
    def drive() -> None:
        found.next = (bits & intbv(mask)[width:]) != 0

    return drive


@block
def one_hot_place(bits: Wire, index: Wire) -> Instances:
    """Finds the place of a word's only 1."""
    found = [flag() for _ in range(len(index))]
    masks = [sum((n >> k & 1) << n for n in range(len(bits))) for k in range(len(index))]
    finders = [named(f"bit{k}", any_of(bits, found[k], masks[k])) for k in range(len(index))]
    return finders, join(found, index)


@block
def _only_the_upper(bits: Wire, index: Wire) -> Instances:
    """`lowest_set` of two bits, which needs no tree."""

    @always_comb
    def drive() -> None:
        index.next = bits == 2

    return drive


@block
def lowest_set(bits: Wire, index: Wire) -> Instances:
    """Finds the place of a word's lowest 1; zero if there is none.

    It is a tree: at each level a bit stands for a run twice as long, whose lower half wins.
    """
    width, levels = len(bits), len(index)
    if (width, levels) == (2, 1):
        return _only_the_upper(bits, index)

    @always_comb
    def scan() -> None:
        in_run = modbv(0)[width:]
        is_upper = modbv(0)[width:]
        found_at = modbv(0)[levels:]
        run_length = modbv(0)[levels:]
        for index_bit in range(levels):
            in_run[:] = bits
            is_upper[:] = 0
            run_length[:] = 1
            for tree_level in range(levels):
                if tree_level == index_bit:
                    is_upper[:] = ~in_run & (in_run >> run_length)
                else:
                    is_upper[:] = (in_run & is_upper) | (~in_run & (is_upper >> run_length))
                in_run[:] = in_run | (in_run >> run_length)
                run_length[:] = run_length << 1
            found_at[index_bit] = is_upper[0]
        index.next = found_at

    return scan
