"""A layer's constants in hardware: a table for those that vary, and multiplication by them."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import and_

from myhdl import block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, wire_for
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.sums import Addend, summed
from snnrtl.rtl.parts.signals import Bundle, Instances, Reset, Wire, counter, flag, unsigned
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import cut, ignore, join, split
from snnrtl.rtl.parts.wrapped_memory import as_word, file_rom
from snnrtl.spec.shared.constants import (
    rows_for_block_ram,
    table_columns,
    table_words,
    varying_columns,
)
from snnrtl.spec.shared.shift_add import digits_of
from snnrtl.spec.values import product_range, span

Lists = Mapping[str, Sequence[int]]


def extent(constants: Sequence[int]) -> range:
    return span(min(constants), max(constants))


def wires_for(ranges: Mapping[str, range]) -> Bundle:
    return Bundle(**{name: wire_for(values) for name, values in ranges.items()})


@block
def looked_up(
    clk: Wire,
    read: Wire,
    address: Wire,
    words: int,
    lists: Lists,
    lanes: Sequence[Bundle],
    in_ram: bool = False,
) -> Instances:
    """Gives each lane its own entry of each list, a cycle after the address.

    A bit that is the same in every word needs no table, and bits that are always equal share one.
    `in_ram` pads it until synthesis takes block RAM.
    """
    fields = {name: table_columns(values, len(lanes), words) for name, values in lists.items()}
    varying = varying_columns(fields.values())
    wires = {column: flag() for column in varying}
    joins, ties = [], []
    for name, columns in fields.items():
        for column in chain(*columns):
            if column not in wires:
                wires[column] = flag()
                ties.append(tie(column[0], wires[column]))
        joins += [join([wires[x] for x in own], lanes[n][name]) for n, own in enumerate(columns)]
    if not varying:
        return joins, ties, ignore([address])
    entry, contents = unsigned(len(varying)), [as_word(x, 1) for x in zip(*varying, strict=True)]
    contents += [0] * (rows_for_block_ram(len(entry)) * in_ram - words)
    row = counter(len(contents))
    table = cut(address, 0, row), file_rom(clk, read, row, contents, entry)
    return joins, ties, table, split(entry, [wires[column] for column in varying])


@block
def constant_table(
    clk: Wire, rst: Reset, beats: Stream, lists: Lists, lanes: Sequence[Bundle]
) -> Instances:
    """Gives each lane its own entry of each list, a cycle after its beat was taken."""
    words = table_words(len(lanes), lists.values())
    address, taken, at_end = counter(words), flag(), flag()
    return (
        handshake(beats, taken),
        cycle(clk, rst, taken, words, address, at_end),
        looked_up(clk, beats.tready, address, words, lists, lanes),
    )


def product_terms(
    flow: Dataflow, name: str, value: Value, factors: Sequence[int], factor: Value | None
) -> list[Addend]:
    """Their sum is value * factor, which is one of the `factors`; None if all are the same."""
    terms, always, multiples = [], reduce(and_, factors), {1: value}
    for digit in digits_of(factors):
        if (size := abs(digit.multiple)) not in multiples:
            parts = [Addend(value, each.place, each.is_negative) for each in digits_of([size])]
            multiples[size] = summed(flow, f"{name}_times{size}", parts)
        term, place = multiples[size], digit.place
        if factor and not always >> place & 1:
            term = flow.gate(f"{name}_part{place}", flow.low_bits(factor, place, 1), value)
        terms.append(Addend(term, place, digit.is_negative))
    return terms


def rounding(terms: Sequence[Addend], shift: int) -> int:
    """The half that rounds their sum to the nearest, if the shift drops any of its bits."""
    return (1 << shift >> 1) * any(term.place < shift for term in terms)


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
    terms = product_terms(flow, name, value, factors, factor)
    constant = (offset << shift) + rounding(terms, shift)
    ends = product_range(value.values, extent(factors))
    values = span(ends[0] + constant >> shift, ends[-1] + constant >> shift)
    product = summed(flow, name, terms, constant, shift).within(values)
    return product if terms else product._replace(stage=0)
