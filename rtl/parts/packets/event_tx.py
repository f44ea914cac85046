"""A core's sender of events: each goes straight into a packet, and nothing is scanned."""

from collections.abc import Sequence

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.arbiter import arbiter
from snnrtl.rtl.parts.arithmetic import add, reaches
from snnrtl.rtl.parts.counters import every_nth, up_and_down
from snnrtl.rtl.parts.events.converters import slot
from snnrtl.rtl.parts.events.numbering import is_step_end
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.link import queue
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.packets.turns import turn_end
from snnrtl.rtl.parts.selection import gate, pick_lane
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.stream import (
    Stream,
    conveyor,
    fork,
    handshake,
    pass_through,
    skid_buffer,
    stream_gate,
)
from snnrtl.rtl.parts.wiring import connect, cut, join, resize, split
from snnrtl.spec.shared.event_link import (
    SEGMENT_BITS,
    SEGMENTS_A_FLIT,
    SPARE_BITS,
    TAG_BITS,
    EventLink,
    Sink,
    value_bytes,
)
from snnrtl.spec.shared.grid import AXON_BITS, FLIT_BITS, PAGE_BITS, PAGE_LOW, Marker


class _Piece:
    """A segment that still lacks its axon; or the end of a step."""

    def __init__(self) -> None:
        self.byte, self.tag, self.is_marker = unsigned(AXON_BITS), unsigned(TAG_BITS), flag()

    @property
    def wires(self) -> list[Wire]:
        return list(vars(self).values())


@block
def _bytes_ahead(
    clk: Wire, rst: Reset, events: Stream, advance: Wire, byte: Wire, is_due: Wire, is_sent: Wire
) -> Instances:
    """Goes through a large value's bytes while `is_due`. Leading zeros are not sent."""
    count = value_bytes(len(events.tdata))
    wide, flipped = unsigned(count * AXON_BITS), unsigned(count * AXON_BITS)
    parts, highest_first = [like(byte) for _ in range(count)], like(wide)
    place, is_begun, is_done, width, final = counter(count), flag(), flag(), len(wide), count - 1

    @always_comb
    def decode() -> None:
        flipped.next = wide ^ intbv(1)[width:]
        is_due.next = wide[width:TAG_BITS] != 0 and not is_done

    @always_comb
    def judge() -> None:
        is_sent.next = is_begun or byte != 0

    @always(clk.posedge)
    def follow() -> None:
        if rst or (events.tvalid and events.tready):
            place.next = 0
            is_begun.next = False
            is_done.next = False
        elif events.tvalid and advance and is_due:
            place.next = 0 if place == final else place + 1
            is_begun.next = is_sent
            is_done.next = place == final

    return (
        [decode, judge, follow],
        resize(events.tdata, wide),
        split(flipped, parts),
        join(parts[::-1], highest_first),
        pick_lane(place, highest_first, byte) if count > 1 else connect(highest_first, byte),
    )


@block
def _in_pieces(clk: Wire, rst: Reset, events: Stream, pieces: Stream, size: int) -> Instances:
    """Gives each event's segments, one a cycle, and a marker after a step's last."""
    piece, offer, value = _Piece(), Stream(), unsigned(max(len(events.tdata), TAG_BITS) + 1)
    at_end, is_ahead, is_sent, has_left = flag(), flag(), flag(), flag()
    word, width = like(pieces.tdata), len(value)

    @always_comb
    def decode() -> None:
        piece.is_marker.next = at_end and (has_left or value == 0)
        if is_ahead or has_left:
            piece.tag.next = 0
        elif value[width:TAG_BITS] != 0:
            piece.tag.next = 1
        else:
            piece.tag.next = value[TAG_BITS:0]

    @always_comb
    def steer() -> None:
        if is_ahead:
            offer.tvalid.next = events.tvalid and is_sent
            events.tready.next = False
        else:
            offer.tvalid.next = events.tvalid and (at_end or value != 0)
            events.tready.next = offer.tready and (piece.is_marker or not at_end)

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if events.tvalid and offer.tready:
            has_left.next = not (is_ahead or events.tready)

    @always(clk.posedge)
    def hold() -> None:
        if offer.tready:
            pieces.tdata.next = word
            pieces.tuser.next = events.tuser
            pieces.tlast.next = events.tlast

    return (
        [decode, steer, follow, hold],
        resize(events.tdata, value),
        is_step_end(events.tuser, size, at_end),
        _bytes_ahead(clk, rst, events, offer.tready, piece.byte, is_ahead, is_sent)
        if value_bytes(len(events.tdata))
        else [tie(0, wire) for wire in (piece.byte, is_ahead, is_sent)],
        join(piece.wires, word),
        conveyor(clk, rst, offer, pieces, 1),
    )


@block
def _addressed(
    clk: Wire, rst: Reset, pieces: Stream, segments: Stream, sink: Sink, size: int
) -> Instances:
    """Keeps what one sink takes. Its `tuser` is the page or a marker's kind, `tlast` a marker."""
    piece, offer, is_in, is_beyond = _Piece(), Stream(), flag(), flag()
    number, offset = unsigned(AXON_BITS + PAGE_BITS), unsigned(AXON_BITS + PAGE_BITS)
    axon, low, page, wide = like(number), like(piece.byte), like(segments.tuser), signed(24)
    byte, tag = like(piece.byte), like(piece.tag)
    end_of_step, end_of_sample = int(Marker.END_OF_STEP), int(Marker.END_OF_SAMPLE)
    is_cut = sink.outputs.stop < size

    @always_comb
    def steer() -> None:
        offer.tvalid.next = pieces.tvalid and (piece.is_marker or (is_in and not is_beyond))
        pieces.tready.next = offer.tready

    @always(clk.posedge)
    def hold() -> None:
        if offer.tready:
            tag.next = piece.tag
            segments.tlast.next = piece.is_marker
            if piece.is_marker:
                byte.next = 0
                segments.tuser.next = end_of_sample if pieces.tlast else end_of_step
            else:
                byte.next = piece.byte if piece.tag == 0 else low
                segments.tuser.next = page

    return (
        [steer, hold],
        split(pieces.tdata, piece.wires),
        resize(pieces.tuser, wide),
        named("first", reaches(wide, sink.outputs.start, is_in)),
        named("last", reaches(wide, sink.outputs.stop, is_beyond)) if is_cut else tie(0, is_beyond),
        cut(pieces.tuser, 0, number),
        tie(sink.first_axon - sink.outputs.start, offset),
        add(number, offset, axon),
        split(axon, [low, page]),
        join([byte, tag], segments.tdata),
        conveyor(clk, rst, offer, segments, 1),
    )


@block
def _in_flits(
    clk: Wire, rst: Reset, segments: Stream, flits: Stream, base: int, most_events: int
) -> Instances:
    """Fills flits with segments. A packet ends with its page, or when it is full.

    `flits.tuser` says that the flit is a marker.
    """
    slots = [like(segments.tdata) for _ in range(SEGMENTS_A_FLIT)]
    place, after, final = counter(SEGMENTS_A_FLIT), counter(SEGMENTS_A_FLIT), SEGMENTS_A_FLIT - 1
    has_flit, is_head, is_whole, opens, begins, is_event, taken = (flag() for _ in range(7))
    page, earlier, events = like(segments.tuser), counter(most_events), counter(most_events)
    spare, below, body, head = (
        unsigned(SPARE_BITS),
        unsigned(PAGE_LOW),
        *map(like, [flits.tdata] * 2),
    )
    above, full = unsigned(FLIT_BITS - PAGE_LOW - PAGE_BITS), most_events - 1

    @always_comb
    def decode() -> None:
        opens.next = is_whole or segments.tlast or segments.tuser != page
        is_event.next = segments.tdata[SEGMENT_BITS:AXON_BITS] != 0

    @always_comb
    def find_place() -> None:
        begins.next = opens or after == 0
        place.next = final if opens else after
        earlier.next = 0 if opens else events

    @always_comb
    def steer() -> None:
        segments.tready.next = flits.tready
        flits.tvalid.next = has_flit and (is_whole or (segments.tvalid and begins))
        flits.tlast.next = opens
        flits.tdata.next = body | head if is_head else body

    @always(clk.posedge)
    def control() -> None:
        if rst:
            has_flit.next = False
            is_whole.next = True
        elif taken:
            has_flit.next = True
            is_whole.next = segments.tlast or (is_event and earlier == full)
        elif flits.tready and is_whole:
            has_flit.next = False

    @always(clk.posedge)
    def note() -> None:
        if taken:
            page.next = segments.tuser
            flits.tuser.next = segments.tlast
            is_head.next = opens
            after.next = 0 if place == final else place + 1
            events.next = earlier + 1 if is_event else earlier

    return (
        [decode, find_place, steer, control, note],
        handshake(segments, taken),
        [
            named(f"slot{n}", slot(clk, segments, place, n, begins, slots[n]))
            for n in range(final + 1)
        ],
        [tie(0, spare), tie(base, below), tie(base >> PAGE_LOW + PAGE_BITS, above)],
        join([spare, *slots], body),
        join([below, page, above], head),
    )


@block
def _when_allowed(
    clk: Wire, rst: Reset, made: Stream, opens: Wire, flits: Stream, link: EventLink
) -> Instances:
    """Queues flits, and sends whole packets from when it `opens` until the turn ends."""
    queued, packets = made.twin(), counter(link.sender_queue + 2)
    is_open, may_send, moves, ends, arrives, leaves = (flag() for _ in range(6))
    allowed = queued.branch()

    @always_comb
    def decode() -> None:
        arrives.next = made.tvalid and made.tready and made.tlast
        leaves.next = moves and queued.tlast
        may_send.next = is_open and packets != 0

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        is_open.next = opens or (is_open and not ends)

    return (
        [decode, control],
        named("queue", queue(clk, rst, made, queued, link.sender_queue)),
        up_and_down(clk, rst, arrives, leaves, packets),
        stream_gate(may_send, queued, allowed),
        handshake(allowed, moves),
        turn_end(clk, rst, moves, queued.tlast, queued.tuser, ends, link),
        pass_through(allowed.without("tuser"), flits),
    )


@block
def _to_one_sink(
    clk: Wire,
    rst: Reset,
    pieces: Stream,
    opens: Wire,
    flits: Stream,
    sink: Sink,
    size: int,
    link: EventLink,
) -> Instances:
    """Makes and sends the packets for one sink."""
    segments = Stream(unsigned(SEGMENT_BITS), tuser=unsigned(PAGE_BITS), tlast=flag())
    made = Stream(like(flits.tdata), tuser=flag(), tlast=flag())
    return (
        named("axon", _addressed(clk, rst, pieces, segments, sink, size)),
        named("packer", _in_flits(clk, rst, segments, made, sink.base, link.most_events)),
        named("credit", _when_allowed(clk, rst, made, opens, flits, link)),
    )


@module
def event_tx(
    clk: Wire,
    rst: Reset,
    events: Stream,
    credit: Wire,
    flits: Stream,
    size: int,
    sinks: Sequence[Sink],
    link: EventLink,
) -> Instances:
    """Sends events of one lane as packets, each time that every sink has sent a `credit`."""
    pieces = Stream(unsigned(SEGMENT_BITS + 1), tuser=like(events.tuser), tlast=flag())
    cutting = named("pieces", _in_pieces(clk, rst, events, pieces, size))
    if len(sinks) == 1:
        sending = _to_one_sink(clk, rst, pieces, credit, flits, sinks[0], size, link)
        return cutting, named("sink", sending)
    branches, sent = [pieces.branch() for _ in sinks], [flits.twin() for _ in sinks]
    merged, is_last, opens = flits.twin(), flag(), flag()
    return (
        cutting,
        named("credits", every_nth(clk, rst, credit, len(sinks), is_last)),
        gate(is_last, credit, opens),
        fork(clk, rst, pieces, branches),
        [
            named(f"sink{n}", _to_one_sink(clk, rst, branches[n], opens, sent[n], sink, size, link))
            for n, sink in enumerate(sinks)
        ],
        arbiter(clk, rst, sent, merged),
        skid_buffer(clk, rst, merged, flits),
    )
