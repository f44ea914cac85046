"""Spikes to flits and back: the aggregator and the link, with bitmaps and markers beside lists."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.aggregator import pack
from snnrtl.rtl.deaggregator import unpack
from snnrtl.rtl.link import from_flits, to_flits
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.packets.open_pages import open_pages
from snnrtl.rtl.parts.selection import choose, inverse, lowest_set
from snnrtl.rtl.parts.set_bits import each_set_bit
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, broadcast, fifo, handshake, skid_buffer
from snnrtl.rtl.parts.wiring import cut, extract, ignore, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, FLIT_BITS


def flit_stream() -> Stream:
    return Stream(unsigned(FLIT_BITS), tlast=flag())


@block
def _with_bitmaps(clk: Wire, rst: Reset, heads: Stream, words: Stream, flits: Stream) -> Instances:
    """Puts each bitmap's words on the link, straight after the packet that announces them."""
    taken, first, announces, in_bitmap = flag(), flag(), flag(), flag()
    code_low, code_high = BASE_BITS + 1, BASE_BITS + 1 + AXON_BITS

    @always_comb
    def decode() -> None:
        announces.next = (
            first and not heads.tdata[BASE_BITS] and heads.tdata[code_high:code_low] != 0
        )

    @always_comb
    def flow() -> None:
        flits.tvalid.next = words.tvalid if in_bitmap else heads.tvalid
        flits.tlast.next = words.tlast if in_bitmap else heads.tlast and not announces
        heads.tready.next = flits.tready and not in_bitmap
        words.tready.next = flits.tready and in_bitmap

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if taken:
            in_bitmap.next = announces
        elif words.tvalid and words.tready:
            in_bitmap.next = not words.tlast

    return (
        decode,
        flow,
        follow,
        handshake(heads, taken),
        track_first(clk, rst, taken, heads.tlast, first),
        choose(in_bitmap, heads.tdata, words.tdata, flits.tdata),
    )


@block
def _packed(clk: Wire, rst: Reset, targets: Stream, flits: Stream, spec: MergerSpec) -> Instances:
    """Packs targets into lists, and cuts those into flits.

    On the link, the marker's bit and the first valid bit become one.
    """
    packets, top_lane = Stream.of(spec.aggregator.ports[DATA_OUT]), counter(spec.targets_per_packet)
    base, is_special, is_list = unsigned(BASE_BITS), flag(), flag()
    segments = unsigned(len(packets.tdata) - BASE_BITS - 2)
    on_link = packets.carrying(unsigned(len(packets.tdata) - 1))
    return (
        tie(spec.targets_per_packet - 1, top_lane),
        named("aggregator", pack(clk, rst, targets, top_lane, packets, spec.aggregator)),
        ignore([packets.tlast]),
        extract(packets.tdata, 0, base),
        extract(packets.tdata, BASE_BITS, is_special),
        cut(packets.tdata, BASE_BITS + 2, segments),
        inverse(is_special, is_list),
        join([base, is_list, segments], on_link.tdata),
        named("link", to_flits(clk, rst, on_link, flits, spec.link, has_gaps=False)),
    )


@block
def merged(clk: Wire, rst: Reset, events: Stream, flits: Stream, spec: MergerSpec) -> Instances:
    """The sender: turns spikes and markers into flits, with many spikes in a packet."""
    if spec.scope == "request":
        return _packed(clk, rst, events, flits, spec)
    targets, buffered = events.twin(), events.twin()
    words, queued, heads = flit_stream(), flit_stream(), flit_stream()
    return (
        ignore([events.tlast]),
        named("pages", open_pages(clk, rst, events, targets, words, spec)),
        skid_buffer(clk, rst, targets, buffered),
        _packed(clk, rst, buffered, heads, spec),
        fifo(clk, rst, words, queued, 2 * WORDS_A_PAGE - 1, wrapped_ram),
        _with_bitmaps(clk, rst, heads, queued, flits),
    )


@block
def _from_bitmaps(clk: Wire, rst: Reset, flits: Stream, first: Wire, events: Stream) -> Instances:
    """Sends an event for each 1 of a bitmap packet. A marker passes as an empty bitmap."""
    masks, bits = Stream(like(flits.tdata)), events.carrying(counter(FLIT_BITS), tlast=flag())
    masks.tready = flits.tready
    base, marker, code = unsigned(BASE_BITS), flag(), unsigned(AXON_BITS)
    awaited, place, next_place = like(code), counter(WORDS_A_PAGE), counter(WORDS_A_PAGE)

    @always_comb
    def decode() -> None:
        if first:
            masks.tdata.next = 0
            masks.tvalid.next = flits.tvalid and code == 0
        else:
            masks.tdata.next = flits.tdata
            masks.tvalid.next = flits.tvalid and flits.tdata != 0

    @always(clk.posedge)
    def follow() -> None:
        if flits.tvalid and flits.tready:
            marker.next = first
            if first:
                base.next = flits.tdata[BASE_BITS:0]
                place.next = 0
                awaited.next = code
            else:
                place.next = next_place
                awaited.next = awaited & ~-awaited

    return (
        decode,
        follow,
        cut(flits.tdata, BASE_BITS + 1, code),
        ignore([bits.tlast]),
        lowest_set(awaited, next_place),
        named("walk", each_set_bit(clk, rst, masks, bits, keep_empty=True)),
        join([base, marker, bits.tdata, place], events.tdata),
    )


@block
def expanded(clk: Wire, rst: Reset, flits: Stream, events: Stream, spec: MergerSpec) -> Instances:
    """The receiver: turns flits back into spikes and markers, one a cycle.

    A list and a bitmap wait for each other, which keeps the order.
    """
    taken, first, is_list, was_list = flag(), flag(), flag(), flag()
    lists, others, mapped = flits.branch(), flits.branch(), events.twin()
    packets = Stream(unsigned(spec.link.packet_bits(spec.targets_per_packet)), tlast=flag())
    listed = Stream(unsigned(BASE_BITS + AXON_BITS), tlast=flag())
    base, axon, as_listed = unsigned(BASE_BITS), unsigned(AXON_BITS), like(events.tdata)
    no_marker, listed.tready, mapped.tready = constant_flag(False), events.tready, events.tready

    @always_comb
    def decode() -> None:
        is_list.next = flits.tdata[BASE_BITS] if first else was_list

    @always(clk.posedge)
    def remember() -> None:
        was_list.next = is_list

    @always_comb
    def wait() -> None:
        lists.tvalid.next = flits.tvalid and is_list and not mapped.tvalid
        others.tvalid.next = flits.tvalid and not (is_list or packets.tvalid or listed.tvalid)

    @always_comb
    def flow() -> None:
        flits.tready.next = (lists.tvalid and lists.tready) or (others.tvalid and others.tready)
        events.tvalid.next = listed.tvalid or mapped.tvalid

    return (
        [decode, remember, wait, flow],
        handshake(flits, taken),
        track_first(clk, rst, taken, flits.tlast, first),
        named("link", from_flits(clk, rst, lists, packets, spec.link)),
        tie(1, packets.tlast),
        named("deaggregator", unpack(clk, rst, packets, listed, spec.link)),
        ignore([listed.tlast]),
        split(listed.tdata, [base, axon]),
        join([base, no_marker, axon], as_listed),
        named("bitmap", _from_bitmaps(clk, rst, others, first, mapped)),
        choose(listed.tvalid, mapped.tdata, as_listed, events.tdata),
    )


@block
def merger(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis_flits: Stream, m_axis: Stream, spec: MergerSpec
) -> Instances:
    """Sends spikes in shared packets and receives them again, showing the flits between."""
    requests, flits, events = s_axis.twin(), flit_stream(), m_axis.twin()
    sent = flits.branch()
    return (
        named("input", skid_buffer(clk, rst, s_axis, requests)),
        named("sender", merged(clk, rst, requests, flits, spec)),
        broadcast(clk, rst, flits, sent, m_axis_flits),
        named("receiver", expanded(clk, rst, sent, events, spec)),
        skid_buffer(clk, rst, events, m_axis),
    )
