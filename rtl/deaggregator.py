"""Turns packets back into axon events, one a cycle. Invalid segments are skipped unread."""

from myhdl import always_comb, block

from snnrtl.rtl.parts.selection import pick
from snnrtl.rtl.parts.set_bits import each_set_bit
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, skid_buffer, stage
from snnrtl.rtl.parts.wiring import extract, join
from snnrtl.spec.packet import PacketSpec
from snnrtl.spec.ports import DATA_IN


@block
def deaggregator(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: PacketSpec
) -> Instances:
    lanes, places = range(spec.targets_per_packet), spec.packet_port(DATA_IN).places
    packet, segments = s_axis.twin(), Stream(counter(len(lanes)))
    events = segments.carrying(like(m_axis.tdata), tlast=flag())
    base, axon = unsigned(spec.base_bits), unsigned(spec.axon_bits)
    valid, last_segment = unsigned(len(lanes)), flag()
    axons = [like(axon) for _ in lanes]
    valid_bits = [
        packet.tdata(places[f"valid{n}"].low) if spec.has_valid_bit(n) else packet.tvalid
        for n in lanes
    ]

    @always_comb
    def end_request() -> None:
        events.tlast.next = packet.tlast and last_segment

    return (
        end_request,
        stage(clk, rst, s_axis, packet),
        join(valid_bits, valid),
        named("walk", each_set_bit(clk, rst, packet.carrying(valid), segments, last_segment)),
        pick(segments.tdata, axons, axon),
        [extract(packet.tdata, places[f"axon{n}"].low, axons[n]) for n in lanes],
        extract(packet.tdata, 0, base),
        join([base, axon], events.tdata),
        skid_buffer(clk, rst, events, m_axis),
    )
