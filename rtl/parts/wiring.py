"""Connections that cost no logic."""

from collections.abc import Sequence

from myhdl import ConcatSignal, always_comb, block, concat, intbv

from snnrtl.errors import CheckError
from snnrtl.rtl.parts.signals import Instances, Wire, check_widths, is_signed, like, named, unsigned


class _Concatenation(ConcatSignal):
    """One `{...}`. MyHDL's own form drives each part alone, which simulates more slowly."""

    def toVerilog(self) -> str:
        parts = ",\n    ".join(map(str, self._args))
        return f"assign {self} = {{\n    {parts}\n}};"


@block
def connect(source: Wire, sink: Wire) -> Instances:
    """Drives `sink` from `source`, which must be as wide."""
    check_widths("connect", len(source), len(sink))

    @always_comb
    def drive() -> None:
        sink.next = source

    return drive


@block
def extract(word: Wire, low: int, part: Wire) -> Instances:
    """Takes a field out of `word`: as many bits as `part` has, from bit `low` up."""
    high = low + len(part)
    if low < 0 or high > len(word):
        raise CheckError(f"extract takes bits {low} to {high - 1} of a word of {len(word)} bits")

    @always_comb
    def drive() -> None:
        part.next = word[high:low]

    return drive


@block
def split(word: Wire, lanes: Sequence[Wire]) -> Instances:
    """Takes a word apart into lanes; lane 0 is the low bits."""
    check_widths("split", len(word), sum(map(len, lanes)))
    instances, low = [], 0
    for place in range(len(lanes)):
        instances.append(named(f"lane{place}", extract(word, low, lanes[place])))
        low += len(lanes[place])
    return instances


@block
def join(lanes: Sequence[Wire], word: Wire) -> Instances:
    """Puts lanes together into a word; lane 0 is the low bits."""
    check_widths("join", sum(map(len, lanes)), len(word))
    if len(lanes) == 1:
        return connect(lanes[0], word)
    joined = _Concatenation(*reversed(lanes))
    return connect(joined, word)


@block
def ignore(bits: Sequence[Wire]) -> Instances:
    """Tells lint tools that nothing is meant to read these bits."""
    unused = unsigned(sum(map(len, bits)))
    unused._markRead()
    return join(bits, unused)


@block
def cut(value: Wire, low: int, part: Wire) -> Instances:
    """Takes `value` from bit `low` up, extended by its own sign, and drops the rest on purpose."""
    top = low + len(part)
    whole = value if top <= len(value) else like(value, top)
    return (
        [] if whole is value else [resize(value, whole)],
        connect(whole, part) if len(whole) == len(part) else extract(whole, low, part),
        [ignore([whole])] if len(whole) > len(part) else [],
    )


@block
def resize(value: Wire, result: Wire, shift: int = 0) -> Instances:
    """Gives `value` times 2**shift at another width: extended by its sign, or cut at the top."""
    kept = len(result) - shift
    growth = len(result) - len(value)
    spare = kept - len(value)

    if spare > 0 and is_signed(value):
        # An arithmetic shift extends the sign with every width stated, which lint tools want.
        @always_comb
        def drive() -> None:
            result.next = concat(value, intbv(0)[growth:]).signed() >> spare

    elif spare > 0:

        @always_comb
        def drive() -> None:
            result.next = concat(value, intbv(0)[growth:]) >> spare

    elif shift:

        @always_comb
        def drive() -> None:
            result.next = concat(value[kept:0], intbv(0)[shift:])

    else:

        @always_comb
        def drive() -> None:
            result.next = value[kept:0]

    return drive
