"""A layer's constants in hardware: a table for those that vary, and multiplication by them."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import lcm
from operator import and_, or_

from myhdl import block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering, wire_for
from snnrtl.rtl.parts.signals import Bundle, Instances, Reset, Wire, counter, flag, unsigned
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import split
from snnrtl.rtl.parts.wrapped_memory import as_word, file_rom
from snnrtl.spec.values import bits_for, product_range, span

Lists = Mapping[str, Sequence[int]]


def extent(constants: Sequence[int]) -> range:
    return span(min(constants), max(constants))


def wires_for(ranges: Mapping[str, range]) -> Bundle:
    return Bundle(**{name: wire_for(values) for name, values in ranges.items()})


@block
def constant_table(
    clk: Wire, rst: Reset, beats: Stream, lists: Lists, lanes: Sequence[Bundle]
) -> Instances:
    """Gives each lane its own entry of each list, a cycle after its beat was taken."""
    period = lcm(len(lanes), *map(len, lists.values()))
    fields = [(lane, name, own[name]) for lane, own in enumerate(lanes) for name in lists]
    words = []
    for first in range(0, period, len(lanes)):
        word = 0
        for lane, name, wire in reversed(fields):
            values = lists[name]
            word = word << len(wire) | as_word([values[(first + lane) % len(values)]], len(wire))
        words.append(word)
    constants = unsigned(sum(len(wire) for *_, wire in fields))
    address, taken, at_end = counter(len(words)), flag(), flag()
    return (
        handshake(beats, taken),
        cycle(clk, rst, taken, len(words), address, at_end),
        file_rom(clk, beats.tready, address, words, constants),
        split(constants, [wire for *_, wire in fields]),
    )


def _signed_digits(number: int) -> list[tuple[int, int]]:
    """The fewest powers of two that give it, each as its sign and its place."""
    digits, place = [], 0
    while number:
        if number & 1:
            digits.append((2 - number % 4, place))
            number -= digits[-1][0]
        number, place = number >> 1, place + 1
    return digits


def _digits(factors: Sequence[int]) -> list[tuple[int, int]]:
    """The sign and the place of each bit that any factor has, in two's complement.

    Where all are one number, a run of ones may cost less as a difference.
    """
    ever, top = reduce(or_, factors), bits_for(extent(factors)) - 1
    top_sign = -1 if ever < 0 else 1
    digits = [(top_sign if n == top else 1, n) for n in range(top + 1) if ever >> n & 1]
    return min(digits, _signed_digits(ever), key=len) if len(set(factors)) == 1 else digits


def times(
    flow: Dataflow,
    name: str,
    value: Value,
    factors: Sequence[int],
    factor: Value | None,
    shift: int,
    offset: int = 0,
) -> Value:
    """value * factor / 2**shift + offset, rounded with a half up, from shifts and adders.

    `factor` is one of the `factors`; it is None if they are all the same.
    """
    if set(factors) == {1 << shift} and not offset:
        return value
    digits, always = _digits(factors), reduce(and_, factors)
    terms: dict[int, list[tuple[Value, int]]] = {1: [], -1: []}
    for sign, place in digits:
        term = value
        if factor and not always >> place & 1:
            term = flow.gate(f"{name}_part{place}", flow.low_bits(factor, place, 1), value)
        terms[sign].append((term, place))
    rounds = any(place < shift for _, place in digits)
    constant = (offset << shift) + (1 << shift >> 1) * rounds
    if constant or not terms[1]:
        place = max(0, (constant & -constant).bit_length() - 1)
        terms[1].insert(0, (flow.constant(f"{name}_constant", constant >> place), place))
    product = flow.total(f"{name}_plus" if terms[-1] else f"{name}_product", terms[1])
    if terms[-1]:
        excess = flow.total(f"{name}_minus", terms[-1])
        product = flow.held(flow.subtract(f"{name}_product", product, excess))
    ends = product_range(value.values, extent(factors))
    values = covering(span(ends[0] + constant, ends[-1] + constant), range(1))
    return flow.shifted(product.within(values), -shift, name)
