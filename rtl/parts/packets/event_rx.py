"""A core's receiver of events: they go from a queue of flits straight into its layers.

It asks one source at a time, with a credit, and only when the queue has room for all that the
credit allows. So no packet ever waits for a core, which is why the mesh cannot deadlock.
"""

from collections.abc import Sequence

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle, up_and_down
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.layers.link import queue
from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.packets.turns import turn_end
from snnrtl.rtl.parts.selection import either, gate, pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, stage
from snnrtl.rtl.parts.wiring import cut, join, resize, split
from snnrtl.spec.shared.event_link import (
    SEGMENT_BITS,
    SEGMENTS_A_FLIT,
    SPARE_BITS,
    TAG_BITS,
    EventLink,
    value_bytes,
)
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, FLIT_BITS, PAGE_BITS, PAGE_LOW, Marker

_IS_AN_END = PAGE_LOW + Marker.END_OF_STEP.bit_length() - 1  # a marker's bit


@block
def _in_turn(
    clk: Wire,
    rst: Reset,
    moves: Wire,
    is_end: Wire,
    is_last: Wire,
    credit: Wire,
    sources: Sequence[int],
) -> Instances:
    """Gives the `credit` of one source, and after the end of its step that of the next."""
    if len(sources) == 1:
        return tie(1, is_last), tie(sources[0], credit)
    source, is_done = counter(len(sources)), flag()
    return (
        gate(moves, is_end, is_done),
        cycle(clk, rst, is_done, len(sources), source, is_last),
        rom(source, [*sources, sources[-1]][: 1 << len(source)], credit),
    )


@block
def _asked_for(
    clk: Wire,
    rst: Reset,
    flits: Stream,
    grants: Stream,
    credit: Wire,
    has_room: Wire,
    words: Stream,
    is_stray: Wire,
    sources: Sequence[int],
    link: EventLink,
) -> Instances:
    """Sends the credits, and keeps the flits that answer them.

    A word's `tuser` says that it begins a packet, and its `tlast` that the step is complete.
    """
    first, has_come, is_last, is_end, asked, moves, ends = (flag() for _ in range(7))
    is_last_source, slots = flag(), like(words.tdata)
    is_marker, is_credit = flag(), flag()

    @always_comb
    def decode() -> None:
        is_marker.next = first and flits.tdata[FLIT_BITS:BASE_BITS] == 0

    @always_comb
    def sort() -> None:
        is_credit.next = is_marker and not flits.tdata[_IS_AN_END]
        words.tvalid.next = has_come and asked
        words.tlast.next = is_end and is_last_source

    @always(clk.posedge)
    def hold() -> None:
        words.tdata.next = slots
        words.tuser.next = first
        is_last.next = flits.tlast
        is_end.next = is_marker

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        has_come.next = flits.tvalid and not is_credit
        credit.next = flits.tvalid and is_credit
        is_stray.next = has_come and not moves
        asked.next = not ends if asked else has_room
        grants.tvalid.next = not grants.tready if grants.tvalid else has_room and not asked

    return (
        [decode, sort, hold, control],
        [tie(1, flits.tready), tie(1, grants.tlast)],
        track_first(clk, rst, flits.tvalid, flits.tlast, first),
        cut(flits.tdata, SPARE_BITS, slots),
        handshake(words, moves),
        turn_end(clk, rst, moves, is_last, is_end, ends, link),
        _in_turn(clk, rst, moves, is_end, is_last_source, grants.tdata, sources),
    )


@block
def _one_by_one(clk: Wire, rst: Reset, words: Stream, segments: Stream) -> Instances:
    """Gives each segment of a word, with its packet's page as `tuser`."""
    offer, final = Stream(), SEGMENTS_A_FLIT - 1
    place, after = counter(SEGMENTS_A_FLIT), counter(SEGMENTS_A_FLIT)
    segment, page = like(segments.tdata), like(segments.tuser)

    @always_comb
    def find_place() -> None:
        place.next = final if words.tuser else after

    @always_comb
    def steer() -> None:
        offer.tvalid.next = words.tvalid
        words.tready.next = offer.tready and place == final

    @always(clk.posedge)
    def hold() -> None:
        if words.tvalid and offer.tready:
            after.next = 0 if place == final else place + 1
            segments.tdata.next = segment
            segments.tlast.next = words.tlast
            if words.tuser:
                segments.tuser.next = page

    return (
        [find_place, steer, hold],
        pick_lane(place, words.tdata, segment),
        cut(words.tdata, PAGE_LOW - SPARE_BITS, page),
        conveyor(clk, rst, offer, segments, 1),
    )


@block
def _value(clk: Wire, rst: Reset, taken: Wire, byte: Wire, tag: Wire, value: Wire) -> Instances:
    """An event's value, from its tag and the bytes that came ahead of it."""
    if not value_bytes(len(value)):
        return cut(tag, 0, value)
    ahead, wide_tag, longer = like(value), like(value), unsigned(len(value) + AXON_BITS)
    shifted = like(value)

    @always_comb
    def combine() -> None:
        value.next = ahead ^ wide_tag

    @always(clk.posedge)
    def gather() -> None:
        if rst or (taken and tag != 0):
            ahead.next = 0
        elif taken:
            ahead.next = shifted

    return (
        combine,
        gather,
        resize(tag, wide_tag),
        join([byte, ahead], longer),
        cut(longer, 0, shifted),
    )


@block
def _as_events(
    clk: Wire, rst: Reset, segments: Stream, events: Stream, is_stray: Wire, size: int
) -> Instances:
    """Makes events of segments, and drops one whose axon does not rise or does not exist.

    That of the last axon waits for the marker, which says whether the sample ends.
    """
    byte, tag, axon = unsigned(AXON_BITS), unsigned(TAG_BITS), unsigned(AXON_BITS + PAGE_BITS)
    value, number, wide, latest = (
        like(events.tdata),
        like(events.tuser),
        counter(2 << len(axon)),
        like(axon),
    )
    taken, fits, is_begun, is_held, last = flag(), flag(), flag(), flag(), size - 1

    @always_comb
    def judge() -> None:
        fits.next = tag != 0 and wide <= last and (axon > latest or not is_begun)
        segments.tready.next = events.tready or not events.tvalid

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        is_stray.next = taken and tag != 0 and not fits
        if segments.tready:
            events.tvalid.next = segments.tvalid and (segments.tlast or (fits and number != last))
        if taken and (segments.tlast or fits):
            is_begun.next = not segments.tlast
            is_held.next = not segments.tlast and number == last

    @always(clk.posedge)
    def hold() -> None:
        if taken and (segments.tlast or fits):
            events.tuser.next = last if segments.tlast else number
            events.tlast.next = segments.tlast and segments.tuser[0]
        if taken and not is_held:
            events.tdata.next = value

    return (
        [judge, control, hold],
        handshake(segments, taken),
        split(segments.tdata, [byte, tag]),
        join([byte, segments.tuser], axon),
        [resize(axon, wide), cut(axon, 0, number), resize(events.tuser, latest)],
        named("value", _value(clk, rst, taken, byte, tag, value)),
    )


@module
def event_rx(
    clk: Wire,
    rst: Reset,
    flits: Stream,
    grants: Stream,
    credit: Wire,
    dropped: Wire,
    events: Stream,
    size: int,
    sources: Sequence[int],
    link: EventLink,
) -> Instances:
    """Asks each source for its share of a step, and gives its packets as events of one lane.

    `sources` are the flits of its credits. `credit` is one that came for the core's sender.
    """
    words = Stream(unsigned(FLIT_BITS - SPARE_BITS), tuser=flag(), tlast=flag())
    queued, held = words.twin(), words.twin()
    segments = Stream(unsigned(SEGMENT_BITS), tuser=unsigned(PAGE_BITS), tlast=flag())
    has_room, arrives, leaves, unasked, misplaced = (flag() for _ in range(5))
    level, most = counter(link.queue + 2), link.queue - link.credit_flits

    @always_comb
    def judge() -> None:
        has_room.next = level <= most

    asking = flits, grants, credit, has_room, words, unasked, sources, link
    return (
        judge,
        named("credit", _asked_for(clk, rst, *asking)),
        [handshake(words, arrives), handshake(queued, leaves)],
        up_and_down(clk, rst, arrives, leaves, level),
        named("queue", queue(clk, rst, words, queued, link.queue)),
        named("held", stage(clk, rst, queued, held)),
        named("segment", _one_by_one(clk, rst, held, segments)),
        named("event", _as_events(clk, rst, segments, events, misplaced, size)),
        either(unasked, misplaced, dropped),
    )
