"""Between dense streams and streams of events, and between event streams of other widths."""

from math import gcd

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest
from snnrtl.rtl.parts.events.numbering import (
    divided,
    is_step_end,
    multiplied,
    without_zero_beats,
)
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of, lowest_set, pick_lane
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, stage
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.shared.layer import Steps
from snnrtl.spec.values import BIT, unsigned_range


@module
def to_events(clk: Wire, rst: Reset, source: Stream, sink: Stream, beats: int) -> Instances:
    """Numbers the beats of a dense stream, and leaves out those that are all zeros."""
    numbered = source.carrying(source.tdata, tuser=like(sink.tuser), tlast=source.tlast)
    kept, taken, at_end = numbered.branch(), flag(), flag()
    return (
        handshake(source, taken),
        cycle(clk, rst, taken, beats, numbered.tuser, at_end),
        without_zero_beats(numbered, kept, beats),
        stage(clk, rst, kept, sink),
    )


@module
def from_events(clk: Wire, rst: Reset, source: Stream, sink: Stream, beats: int) -> Instances:
    """Makes a dense stream of events, with zeros for the beats that were left out."""
    position, taken, at_end, is_due = like(source.tuser), flag(), flag(), flag()

    @always_comb
    def compare() -> None:
        is_due.next = source.tvalid and source.tuser == position

    @always_comb
    def fill() -> None:
        sink.tvalid.next = source.tvalid
        sink.tdata.next = source.tdata if is_due else 0
        sink.tlast.next = source.tlast and at_end
        source.tready.next = sink.tready and is_due

    return compare, fill, handshake(sink, taken), cycle(clk, rst, taken, beats, position, at_end)


def _carried(flow: Dataflow, depth: int, source: Stream) -> tuple[Wire, Wire]:
    """The values and `tlast` of a beat, beside the pipeline that works on its number."""
    values = Value(source.tdata, unsigned_range(len(source.tdata)), 0, "values")
    return flow.at(depth, values), flow.at(depth, Value(source.tlast, BIT, 0, "last"))


@module
def narrowed_events(clk: Wire, rst: Reset, source: Stream, sink: Stream, beats: int) -> Instances:
    """Gives those parts of each beat that are not all zeros, one a cycle."""
    count = len(source.tdata) // len(sink.tdata)
    parts, is_used = [like(sink.tdata) for _ in range(count)], [flag() for _ in range(count)]
    used, unsent, waiting, later = (unsigned(count) for _ in range(4))
    part, at_end, top_is_used, top_is_due = counter(count), flag(), is_used[-1], flag()
    picked, every_part = Stream(like(sink.tdata), tlast=source.tlast), (1 << count) - 1

    @always_comb
    def keep_the_end() -> None:
        top_is_due.next = top_is_used or at_end

    @always_comb
    def find_waiting() -> None:
        waiting.next = used & unsent

    @always_comb
    def find_later() -> None:
        later.next = waiting & ~-waiting

    @always_comb
    def steer() -> None:
        picked.tvalid.next = source.tvalid and waiting != 0
        source.tready.next = source.tvalid and picked.tready and later == 0

    @always(clk.posedge)
    def progress() -> None:
        if rst or source.tready:
            unsent.next = every_part
        elif picked.tvalid and picked.tready:
            unsent.next = later

    flow, numbers = Dataflow(clk, picked.tready), range(beats * count)
    base = multiplied(flow, "base", Value(source.tuser, range(max(2, beats)), 0, "number"), count)
    number = flow.add("number", base, Value(part, range(count), 0, "part"))
    number = flow.held(flow.sized(number, numbers))
    assert number.stage
    values, last = _carried(flow, number.stage, picked)

    @always_comb
    def end() -> None:
        sink.tlast.next = last and sink.tuser == final

    final = numbers[-1]
    return (
        (keep_the_end, find_waiting, find_later, steer, progress, end),
        split(source.tdata, parts),
        [any_of(parts[n], is_used[n]) for n in range(count)],
        is_step_end(source.tuser, beats, at_end),
        join([*is_used[:-1], top_is_due], used),
        lowest_set(waiting, part),
        pick_lane(part, source.tdata, picked.tdata),
        named("pipe", built(flow)),
        conveyor(clk, rst, picked, sink, number.stage),
        connect(number.wire, sink.tuser),
        connect(values, sink.tdata),
    )


@block
def slot(clk: Wire, beat: Stream, part: Wire, place: int, begins: Wire, held: Wire) -> Instances:
    """One part of a wide beat. It is zero until its own beat comes."""

    @always(clk.posedge)
    def fill() -> None:
        if beat.tvalid and beat.tready:
            if part == place:
                held.next = beat.tdata
            elif begins:
                held.next = 0

    return fill


@module
def widened_events(clk: Wire, rst: Reset, source: Stream, sink: Stream, beats: int) -> Instances:
    """Gathers the beats that share a base, and gives them as one."""
    count = len(sink.tdata) // len(source.tdata)
    flow, ends_step = Dataflow(clk, source.tready), flag()
    base, part = divided(flow, "base", Value(source.tuser, range(beats), 0, "number"), count)
    depth = max(1, latest(base, part) or 0)
    values, last = _carried(flow, depth, source)
    number, place = flow.at(depth, base), flow.at(depth, part)
    at_end = flow.at(depth, Value(ends_step, BIT, 0, "ends_step"))
    beat, slots = Stream(values), [like(source.tdata) for _ in range(count)]
    is_begun, is_whole, is_left, begins = flag(), flag(), flag(), flag()

    @always_comb
    def compare() -> None:
        is_left.next = is_begun and (is_whole or (beat.tvalid and number != sink.tuser))

    @always_comb
    def steer() -> None:
        sink.tvalid.next = is_left
        beat.tready.next = sink.tready or not is_left
        begins.next = is_left or not is_begun

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if beat.tready:
            is_begun.next = beat.tvalid or not begins

    @always(clk.posedge)
    def note() -> None:
        if beat.tvalid and beat.tready:
            sink.tuser.next = number
            sink.tlast.next = last and at_end
            is_whole.next = at_end

    return (
        (compare, steer, control, note),
        is_step_end(source.tuser, beats, ends_step),
        named("pipe", built(flow)),
        conveyor(clk, rst, source, beat, depth),
        [named(f"part{n}", slot(clk, beat, place, n, begins, slots[n])) for n in range(count)],
        join(slots, sink.tdata),
    )


@block
def event_width_converter(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, offered: Steps, lanes: int
) -> Instances:
    """Changes the lanes of an event stream; by way of a common part, if need be."""
    common = offered._replace(lanes=gcd(offered.lanes, lanes))
    if common.lanes == lanes:
        return named("narrow", narrowed_events(clk, rst, source, sink, offered.beats))
    if common == offered:
        return named("widen", widened_events(clk, rst, source, sink, offered.beats))
    between = Stream.of(common.port(DATA_IN))
    return (
        named("narrow", narrowed_events(clk, rst, source, between, offered.beats)),
        named("widen", widened_events(clk, rst, between, sink, common.beats)),
    )
