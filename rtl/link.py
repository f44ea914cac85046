"""Packets as flits, and back. Invalid segments at a packet's end are not sent."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import gather
from snnrtl.rtl.parts.memory import register, rom
from snnrtl.rtl.parts.selection import any_of, pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, named, unsigned
from snnrtl.rtl.parts.stream import Stream, broadcast, handshake, skid_buffer
from snnrtl.rtl.parts.wiring import connect, cut, join, resize
from snnrtl.spec.link import LinkSpec


@block
def _flit_number(clk: Wire, rst: Reset, taken: Wire, last: Wire, number: Wire) -> Instances:
    """Counts the flits of a packet, from 0."""

    @always_seq(clk.posedge, reset=rst)
    def count() -> None:
        if taken:
            number.next = 0 if last else number + 1

    return count


@block
def to_flits(
    clk: Wire, rst: Reset, packets: Stream, flits: Stream, spec: LinkSpec, has_gaps: bool = True
) -> Instances:
    """Cuts each packet into flits. It stays on its port until its last flit is taken.

    Unless it `has_gaps`, no valid segment comes after an invalid one.
    """
    if spec.flits(spec.targets_per_packet) == 1:
        handshakes = connect(packets.tvalid, flits.tvalid), connect(flits.tready, packets.tready)
        return handshakes, resize(packets.tdata, flits.tdata), tie(1, flits.tlast)
    count, segments = spec.flits(spec.targets_per_packet), range(1, spec.targets_per_packet)
    padded, number, taken = unsigned(count * spec.flit_bits), counter(count), flag()
    # A packet ends with the first flit that leaves no valid segment unsent. These are the valid
    # bits to look at, after each flit.
    later = [
        sum(1 << spec.packet_bits(n) for n in segments if spec.flits(n + 1) > flit)
        for flit in range(1, count + 1)
    ]
    later = [bits if has_gaps else bits & -bits for bits in later]
    least, more, goes_on, too_short = spec.flits(1), [flag() for _ in later], flag(), flag()
    every_more = unsigned(count)

    @always_comb
    def end() -> None:
        flits.tvalid.next = packets.tvalid
        flits.tlast.next = not goes_on and not too_short

    @always_comb
    def release() -> None:
        # `tvalid` keeps an idle input's payload, which may be X, out of `tready`.
        packets.tready.next = flits.tready and (flits.tlast or not packets.tvalid)

    return (
        end,
        release,
        resize(packets.tdata, padded),
        [named(f"after{n}", any_of(packets.tdata, more[n], later[n])) for n in range(count)],
        join(more, every_more),
        handshake(flits, taken),
        _flit_number(clk, rst, taken, flits.tlast, number),
        rom(number, [n + 1 < least for n in range(count + 1)][: 1 << len(number)], too_short),
        pick_lane(number, padded, flits.tdata),
        pick_lane(number, every_more, goes_on),
    )


@block
def _later_flit(
    clk: Wire, taken: Wire, number: Wire, own: int, flit: Wire, held: Wire
) -> Instances:
    """Holds flit number `own` of the arriving packet; zeros if the packet ends before it."""

    @always(clk.posedge)
    def capture() -> None:
        if taken and number == 0:
            held.next = 0
        elif taken and number == own:
            held.next = flit

    return capture


@block
def from_flits(clk: Wire, rst: Reset, flits: Stream, packets: Stream, spec: LinkSpec) -> Instances:
    """Puts each packet together from its flits."""
    count = spec.flits(spec.targets_per_packet)
    held, padded = (
        [unsigned(spec.flit_bits) for _ in range(count)],
        unsigned(count * spec.flit_bits),
    )
    number, taken, begins = counter(count), flag(), flag()

    @always_comb
    def decode() -> None:
        begins.next = taken and number == 0

    return (
        decode,
        gather(clk, rst, flits, packets, taken),
        _flit_number(clk, rst, taken, flits.tlast, number),
        named("flit0", register(clk, begins, flits.tdata, held[0])),
        [
            named(f"flit{n}", _later_flit(clk, taken, number, n, flits.tdata, held[n]))
            for n in range(1, count)
        ],
        join(held, padded),
        cut(padded, 0, packets.tdata),
    )


@block
def link(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis_flits: Stream, m_axis: Stream, spec: LinkSpec
) -> Instances:
    """Carries packets over a narrow link, and shows the flits on it."""
    flits, packets = m_axis_flits.twin(), m_axis.twin()
    sent = flits.branch()
    return (
        named("sender", to_flits(clk, rst, s_axis, flits, spec)),
        broadcast(clk, rst, flits, sent, m_axis_flits),
        named("receiver", from_flits(clk, rst, sent, packets, spec)),
        skid_buffer(clk, rst, packets, m_axis),
    )
