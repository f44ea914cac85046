"""Sums of shifted values of either sign, whose low bits may be dropped."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from myhdl import block

from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering
from snnrtl.rtl.parts.signals import Instances, Wire
from snnrtl.rtl.parts.wiring import join
from snnrtl.spec.values import bits_for, span


class Addend(NamedTuple):
    """It stands for `value` times 2**place."""

    value: Value
    place: int = 0
    is_negative: bool = False


@block
def _side_by_side(low: Wire, high: Wire, word: Wire) -> Instances:
    """Joins two wires, with the arguments that `Dataflow.apply` gives."""
    return join([low, high], word)


def appended(flow: Dataflow, name: str, high: Value, low: Value, bits: int) -> Value:
    """`high`, followed by the `bits` of `low`. That takes no adder."""
    values = span(high.values[0] << bits, (high.values[-1] + 1 << bits) - 1)
    held = covering(values, span(0, 1 << bits))
    top = flow.low_bits(high, 0, bits_for(held) - bits)
    return flow.apply(name, _side_by_side, held, flow.low_bits(low, 0, bits), top).within(values)


def _with_constant(flow: Dataflow, name: str, terms: list[Addend], constant: int) -> list[Addend]:
    """A small constant goes into the zeros below a term."""
    place = max(0, (constant & -constant).bit_length() - 1)
    value = flow.constant(f"{name}_constant", constant >> place)
    hosts = [
        n for n, term in enumerate(terms) if 0 < constant < 1 << term.place and not term.is_negative
    ]
    if not hosts:
        return [*terms, Addend(value, place)]
    host = terms.pop(min(hosts, key=lambda n: terms[n].place))
    both = appended(flow, f"{name}_rounded", host.value, value, host.place - place)
    return [*terms, Addend(both, place)]


def _merged(flow: Dataflow, name: str, one: Addend, other: Addend) -> Addend:
    one, other = sorted((one, other), key=lambda term: term.is_negative)
    place = min(one.place, other.place)
    stage = max(one.value.stage or 0, other.value.stage or 0)
    a, b = (flow.shifted(flow.delayed_to(stage, x.value), x.place - place) for x in (one, other))
    total = (flow.add if one.is_negative == other.is_negative else flow.subtract)(name, a, b)
    return Addend(total, place, one.is_negative)


def _price(one: Addend, other: Addend) -> int:
    """In LUTs. Bits below the higher term pass the adder, unless they must be negated."""
    low, high = sorted((one, other), key=lambda term: term.place)
    top = max(term.place + len(term.value.wire) for term in (one, other))
    gap = high.place - low.place  # it widens the sum, and so a later adder
    return top - high.place + gap * (1 + (low.is_negative and not high.is_negative))


def summed(
    flow: Dataflow, name: str, addends: Sequence[Addend], constant: int = 0, shift: int = 0
) -> Value:
    """Their sum with the constant, over 2**shift and rounded down. Each adder has a register."""
    terms = list(addends)
    if constant or all(term.is_negative for term in terms):
        terms = _with_constant(flow, name, terms, constant)
    while len(terms) > 1:
        ready = sorted(term.value.stage or 0 for term in terms)[1]
        early = [n for n, term in enumerate(terms) if (term.value.stage or 0) <= ready]
        pair = min(combinations(early, 2), key=lambda ns: _price(*(terms[n] for n in ns)))
        one, other = (terms.pop(n) for n in reversed(pair))
        total = _merged(flow, f"{name}_part" if terms else name, one, other)
        idle = min([shift, *(term.place for term in terms)]) - total.place
        if idle > 0 and not total.is_negative:
            total = Addend(flow.shifted(total.value, -idle), total.place + idle)
        terms.append(total._replace(value=flow.held(total.value)))
    return flow.shifted(terms[0].value, terms[0].place - shift)
