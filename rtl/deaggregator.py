"""Turns packets back into axon events, one a cycle. Invalid segments are skipped unread."""

from myhdl import always_comb, block

from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import pick
from snnrtl.rtl.parts.set_bits import each_set_bit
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
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.rtl.parts.wiring import extract, join
from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.shared.packet import PacketSpec


@block
def unpack(clk: Wire, rst: Reset, packets: Stream, events: Stream, spec: PacketSpec) -> Instances:
    """Sends an event for each valid segment of a packet, one a cycle."""
    lanes, places = range(spec.targets_per_packet), spec.packet_port(DATA_IN).places
    segments = events.carrying(counter(len(lanes)), tlast=flag())
    base, axon = unsigned(spec.base_bits), unsigned(spec.axon_bits)
    offered_base, offered_axons = like(base), [like(axon) for _ in lanes]
    axons, ends_request = [like(axon) for _ in lanes], flag()
    valid = unsigned(len(lanes))
    valid_bits = [
        packets.tdata(places[f"valid{n}"].low) if spec.has_valid_bit(n) else packets.tvalid
        for n in lanes
    ]

    @always_comb
    def end_request() -> None:
        events.tlast.next = ends_request and segments.tlast

    return (
        end_request,
        join(valid_bits, valid),
        named("walk", each_set_bit(clk, rst, packets.carrying(valid), segments)),
        extract(packets.tdata, 0, offered_base),
        [extract(packets.tdata, places[f"axon{n}"].low, offered_axons[n]) for n in lanes],
        register(clk, packets.tready, packets.tlast, ends_request),
        register(clk, packets.tready, offered_base, base),
        [
            named(f"axon{n}", register(clk, packets.tready, offered_axons[n], axons[n]))
            for n in lanes
        ],
        pick(segments.tdata, axons, axon),
        join([base, axon], events.tdata),
    )


@block
def deaggregator(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: PacketSpec
) -> Instances:
    """Turns packets back into axon events."""
    events = m_axis.twin()
    return (
        named("datapath", unpack(clk, rst, s_axis, events, spec)),
        skid_buffer(clk, rst, events, m_axis),
    )
