"""How many thresholds a potential holds: by repeated subtraction, long division or a table.

The first two take the threshold as `quiet`, the highest potential that fires no spike: one less.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from myhdl import always, always_comb, always_seq, block, concat, intbv

from snnrtl.rtl.parts.arithmetic import subtract
from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering, latest, wire_for
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.comparison import is_greater
from snnrtl.rtl.parts.layers.sums import appended
from snnrtl.rtl.parts.selection import choose
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed_valid
from snnrtl.rtl.parts.wiring import cut, extract
from snnrtl.rtl.parts.wrapped_memory import file_rom
from snnrtl.spec.shared.quotients import Quotients
from snnrtl.spec.values import BIT, signed_range, span, unsigned_range


class Stalling(NamedTuple):
    """The wires of a lane that may need several cycles for a neuron."""

    rst: Reset
    offered: Wire  # stage 0 holds a neuron
    busy: Wire  # while it is high the pipeline must stand still


class Repeated(NamedTuple):
    spikes: Value
    room: Value  # what the potential can still gain without a spike
    too_many: Value | None


@block
def complement(value: Wire, result: Wire) -> Instances:
    """Gives -1 - value."""
    width, ones = len(result), (1 << len(result)) - 1
    bits = unsigned(width)

    @always_comb
    def drive() -> None:
        result.next = bits ^ intbv(ones)[width:]

    return drive, cut(value, 0, bits)


@block
def _count_up(
    clk: Wire, advance: Wire, busy: Wire, most: int, count: Wire, is_full: Wire, over: Wire | None
) -> Instances:
    """Counts the busy cycles. With `over`, it stops at `most`, and says if one more came."""
    width = len(count)

    @always(clk.posedge)
    def tally() -> None:
        if advance:
            count.next = 0
        elif busy and not is_full:
            count.next = count + 1

    if over is None:
        return tally, tie(0, is_full)

    @always_comb
    def detect() -> None:
        is_full.next = (count & intbv(most)[width:]) == intbv(most)[width:]

    @always(clk.posedge)
    def note() -> None:
        over.next = not advance and (over or (busy and is_full))

    return tally, detect, note


@block
def _subtract_again(
    before: Stages,
    stalling: Stalling,
    allowance: Wire,
    gain: Wire,
    quiet: Wire,
    most: int,
    room: Wire,
    count: Wire,
    over: Wire | None,
) -> Instances:
    """Takes the gain off the allowance. While that leaves no room, each cycle adds a threshold.

    One subtractor does both, as room + threshold = quiet - (-1 - room).
    """
    (clk, advance, _), (rst, offered, busy) = before, stalling
    assert advance is not None
    excess, minuend, subtrahend, difference = (like(room) for _ in range(4))
    is_due, is_full, sign = flag(), flag(), len(room) - 1

    @always(clk.posedge)
    def keep() -> None:
        if advance or busy:
            room.next = difference

    @always_seq(clk.posedge, reset=rst)
    def decide() -> None:
        busy.next = difference[sign] and ((busy and not is_full) or (advance and is_due))

    return (
        [keep, decide],
        named("valid", delayed_valid(before, rst, offered, is_due)),
        complement(room, excess),
        choose(busy, allowance, quiet, minuend),
        choose(busy, gain, excess, subtrahend),
        subtract(minuend, subtrahend, difference),
        _count_up(clk, advance, busy, most, count, is_full, over),
    )


def repeated(
    flow: Dataflow,
    stalling: Stalling,
    allowance: Value,
    gain: Value,
    quiet: Value,
    most: int,
    can_pass: bool,
) -> Repeated:
    """The spikes of a potential that had room for the `allowance`, and gains so much."""
    stage = latest(allowance, gain, quiet)
    assert stage
    rooms = span(allowance.values[0] - gain.values[-1], allowance.values[-1] - gain.values[0])
    held = covering(rooms, gain.values, allowance.values, quiet.values, span(-2, 0))
    room, count, over = wire_for(held), wire_for(span(0, most)), flag() if can_pass else None
    operands = [
        flow.sized(flow.delayed_to(at, each), held).wire
        for at, each in ((stage, allowance), (stage, gain), (stage + 1, quiet))
    ]
    arguments = flow.stage.of_depth(stage), stalling, *operands, most, room, count, over
    flow.calls.append(("repeat", _subtract_again, arguments))
    flow.wires |= {"room": room, "repeats": count}
    return Repeated(
        Value(count, span(0, most), stage + 1, "repeats"),
        Value(room, span(0, max(rooms[-1], quiet.values[-1])), stage + 1, "room"),
        None if over is None else Value(over, BIT, stage + 1, "too_many"),
    )


@block
def _division_stage(remainder: Wire, bit: Wire, quiet: Wire, result: Wire) -> Instances:
    """Brings a bit down, and takes the threshold off; or adds it, to a negative remainder.

    Both are one subtraction, whose lowest bit is the borrow: a LUT for each bit.
    """
    width, sign = len(result), len(result) - 1
    ones = (1 << width) - 1
    divisor, low = unsigned(width), unsigned(sign)
    minuend, subtrahend, difference = (unsigned(width + 1) for _ in range(3))

    @always_comb
    def drive() -> None:
        minuend.next = concat(low, bit, intbv(0)[1:])
        if remainder[sign]:
            subtrahend.next = concat(divisor ^ intbv(ones)[width:], intbv(0)[1:])
        else:
            subtrahend.next = concat(divisor, intbv(1)[1:])

    return (
        [drive, cut(quiet, 0, divisor), extract(remainder, 0, low)],
        subtract(minuend, subtrahend, difference),
        cut(difference, 1, result),
    )


def remainders_of(quiet: Value) -> range:
    """Of long division that does not restore: a negative one stands for a threshold more."""
    return signed_range(len(wire_for(quiet.values)) + 1)


def divided(
    flow: Dataflow, remainder: Value, dividend: Value, bits: int, quiet: Value
) -> tuple[list[Value], Value]:
    """Goes on through the dividend's low bits. Gives their digits, inverted, and the rest."""
    values, found = remainders_of(quiet), []
    remainder = flow.sized(remainder, values)
    for place in reversed(range(bits)):
        operands = remainder, flow.low_bits(dividend, place, 1), quiet
        remainder = flow.held(flow.apply(f"remainder{place}", _division_stage, values, *operands))
        found.append(flow.low_bits(remainder, len(remainder.wire) - 1, 1))
    return found[::-1], remainder


def _entries(shape: Quotients, threshold: int) -> Iterator[int]:
    """For each bucket. A count that does not fit is never used."""
    places = 1 << shape.place_bits
    for bucket in range(1 << shape.bucket_bits):
        count = (bucket * places << shape.zeros) // threshold
        last = ((count + 1) * threshold - 1 >> shape.zeros) - bucket * places
        yield min(last, places - 1) << shape.quotient_bits | count % (1 << shape.quotient_bits)


def looked_up_quotient(
    flow: Dataflow, dividend: Value, turn: Value | None, shape: Quotients, thresholds: Sequence[int]
) -> Value:
    """Divides by the threshold whose `turn` it is, with one read of a ROM."""
    clk, advance, _ = flow.stage
    assert advance is not None
    address = flow.low_bits(dividend, shape.zeros + shape.place_bits, shape.bucket_bits)
    if turn:
        address = appended(flow, "row", turn, address, shape.bucket_bits)
    words = [entry for each in thresholds for entry in _entries(shape, each)]
    entry = Value(unsigned(shape.width), unsigned_range(shape.width), address.stage, "entry")
    flow.calls.append(("quotients", file_rom, (clk, advance, address.wire, words, entry.wire)))
    flow.wires["entry"] = entry.wire
    entry = flow.held(entry._replace(stage=(address.stage or 0) + 1))
    count = flow.low_bits(entry, 0, shape.quotient_bits)
    if not shape.place_bits:
        return count
    place = flow.low_bits(dividend, shape.zeros, shape.place_bits)
    last = flow.low_bits(entry, shape.quotient_bits, shape.place_bits)
    rises = flow.held(is_greater(flow, "rises", place, last))
    return flow.held(flow.low_bits(flow.add("quotient", count, rises), 0, shape.quotient_bits))
