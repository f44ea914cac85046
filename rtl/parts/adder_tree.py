"""Sums of many terms. Each adder is only as wide as the values that can reach it."""

from collections.abc import Sequence
from typing import NamedTuple

from myhdl import block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.lookup.xc7 import column_adder
from snnrtl.rtl.parts.signals import Instances, Wire, is_signed, like, named, signed
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.tree import tree
from snnrtl.rtl.parts.wiring import resize
from snnrtl.spec.values import bits_for, signed_bits, signed_range, span, unsigned_range


class Term(NamedTuple):
    """It stands for `wire` times 2**shift. The wire takes only these `values`."""

    wire: Wire
    values: range
    shift: int = 0

    @classmethod
    def of(cls, wire: Wire) -> "Term":
        return cls(wire, (signed_range if is_signed(wire) else unsigned_range)(len(wire)))

    @classmethod
    def for_values(cls, values: range, shift: int = 0) -> "Term":
        return cls(signed(signed_bits(values)), values, shift)

    @property
    def wires(self) -> Sequence[Wire]:
        return [self.wire]

    def merged_with(self, others: Sequence["Term"]) -> "Term":
        terms = (self, *others)
        shift = min(term.shift for term in terms)
        values = span(*(sum(t.values[end] << t.shift - shift for t in terms) for end in (0, -1)))
        bits = signed_bits(values) if is_signed(self.wire) else max(1, bits_for(values))
        return Term(like(self.wire, bits), values, shift)

    def bits(self, places: range) -> list[Wire | None]:
        """Of the value that it stands for. None is a zero."""
        own = [self.wire(n) for n in range(len(self.wire))]
        above = own[-1] if is_signed(self.wire) else None
        return [*[None] * self.shift, *own, *[above] * places.stop][places.start : places.stop]


@block
def _add_pair(terms: Sequence[Term], result: Term) -> Instances:
    """Adds two terms, each in its place."""
    operands, placing = [], []
    for term in terms:
        lift = term.shift - result.shift
        operands.append(like(term.wire, len(term.wire) + lift) if lift else term.wire)
        if lift:
            placing.append(resize(term.wire, operands[-1], lift))
    return placing, add(operands[0], operands[1], result.wire)


@block
def _add_packed(terms: Sequence[Term], result: Term) -> Instances:
    """Adds up to three terms on one carry chain of xc7."""
    places = range(result.shift, result.shift + len(result.wire))
    columns = zip(*(term.bits(places) for term in terms), strict=True)
    return column_adder([[bit for bit in bits if bit is not None] for bits in columns], result.wire)


@block
def add_all(
    terms: Sequence[Term], total: Wire, stages: Stages | None = None, packed: bool = False
) -> Instances:
    """Adds the terms, exactly whenever the sum fits `total`. All are signed, or none is.

    Plain adders take two terms each. Packed for xc7, they take three in as many LUTs.
    """
    shift = min(term.shift for term in terms)
    root = like(total, len(total) - shift) if shift else total
    adders = tree(terms, _add_packed if packed else _add_pair, [root], stages, 3 if packed else 2)
    return named("sum", adders), [resize(root, total, shift)] if shift else []
