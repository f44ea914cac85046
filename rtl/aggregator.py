"""Packet aggregation: one target a cycle in, the least number of packets out.

Packets are built in place, in a ring of RAM, in the order that they open. The newest `capacity`
of them are open to further targets. A packet is sealed, and may leave, when its request ends or it
is no longer among those.
"""

from functools import reduce
from operator import or_

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.memory import ram, register, rom
from snnrtl.rtl.parts.packets.open_packets import SEARCH_CYCLES, open_packets
from snnrtl.rtl.parts.selection import gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed, delayed_valid
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stage
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.spec.aggregator import AggregatorSpec

# The ring's room beyond the open packets, so that a target can enter in every cycle: one packet
# that is leaving, one that is opening, one for the cycle that `tready` takes to fall, and the
# empty slot that tells a full ring from an empty one.
SPARE_SLOTS = 4


@block
def segment(
    clk: Wire,
    taken: Wire,
    slot: Wire,
    lane: Wire,
    axon: Wire,
    index: int,
    lanes: int,
    head: Wire,
    head_lane: Wire,
    valid: Wire | None,
    sent: Wire,
) -> Instances:
    """Stores one address segment for every packet in the ring. An invalid one leaves as zeros.

    An earlier lane's axon may land here too, as its own comes later. So it reads only the bits
    that tell a later lane.
    """
    write, stored = flag(), like(axon)
    before, of_later = index - 1, reduce(or_, range(index, lanes)) & ~index

    @always_comb
    def select() -> None:
        write.next = taken and (lane & of_later) == 0

    if valid is None:
        return select, ram(clk, write, slot, axon, head, sent)

    @always_comb
    def in_use() -> None:
        valid.next = head_lane > before

    return select, in_use, ram(clk, write, slot, axon, head, stored), gate(valid, stored, sent)


@block
def packet_ring(
    clk: Wire,
    rst: Reset,
    targets: Stream,
    base: Wire,
    axon: Wire,
    joins: Wire,
    place: Wire,
    packets: Stream,
    spec: AggregatorSpec,
) -> Instances:
    """Builds packets in a ring of RAM, and sends each once it is sealed.

    `joins` says whether the target joins an open packet, and `place` which one it joins or opens.
    """
    capacity, lanes = spec.capacity, spec.targets_per_packet
    head, sealed, tail = (counter(capacity + SPARE_SLOTS) for _ in range(3))
    slot, joined, newest, new_tail = like(tail), like(tail), like(tail), like(tail)
    unsealed, used, most_used = like(tail), like(tail), (1 << len(tail)) - 3
    lane, free_lane, next_lane, head_lane = (counter(lanes) for _ in range(4))
    head_base, taken = like(base), flag()

    @always_comb
    def distances() -> None:
        unsealed.next = tail - sealed
        used.next = tail - head
        packets.tvalid.next = sealed != head

    @always_comb
    def locate() -> None:
        if joins:
            slot.next = joined
            lane.next = free_lane
            next_lane.next = free_lane + 1
            newest.next = tail - 1
            new_tail.next = tail
        else:
            slot.next = tail
            lane.next = 0
            next_lane.next = 1
            newest.next = tail
            new_tail.next = tail + 1

    @always_seq(clk.posedge, reset=rst)
    def pointers() -> None:
        targets.tready.next = used <= most_used
        if taken:
            tail.next = new_tail
            if targets.tlast:
                sealed.next = new_tail
            elif not joins and unsealed == capacity:
                sealed.next = sealed + 1
        if packets.tvalid and packets.tready:
            head.next = head + 1

    fields, segments = [head_base], []
    for n in range(lanes):
        valid, sent = flag() if n else None, like(axon)
        segments.append(
            named(
                f"segment{n}",
                segment(clk, taken, slot, lane, axon, n, lanes, head, head_lane, valid, sent),
            )
        )
        if spec.has_valid_bit(n):
            fields.append(packets.tvalid if valid is None else valid)
        fields.append(sent)
    return (
        distances,
        locate,
        pointers,
        handshake(targets, taken),
        named("slots", ram(clk, taken, place, slot, place, joined)),
        named("free_lanes", ram(clk, taken, place, next_lane, place, free_lane)),
        named("bases", ram(clk, taken, slot, base, head, head_base)),
        named("lasts", ram(clk, taken, newest, targets.tlast, head, packets.tlast)),
        [named("top_lanes", ram(clk, taken, slot, lane, head, head_lane))] if lanes > 1 else [],
        segments,
        join(fields, packets.tdata),
    )


@block
def pack(
    clk: Wire, rst: Reset, targets: Stream, top_lane: Wire, packets: Stream, spec: AggregatorSpec
) -> Instances:
    """Groups each request's targets into packets, one target a cycle.

    `top_lane` is the most targets in a packet, less one. It holds still through a request.
    """
    judged, read = Stream(tlast=flag()), packets.twin()
    judged.tready = advance = targets.tready
    stages = Stages(clk, advance, SEARCH_CYCLES)
    base, axon = unsigned(spec.base_bits), unsigned(spec.axon_bits)
    late_base, late_axon, joins, place = like(base), like(axon), flag(), counter(spec.capacity)
    offer = targets.tvalid, base, targets.tlast, top_lane
    return (
        split(targets.tdata, [base, axon]),
        named("search", open_packets(clk, rst, advance, *offer, spec.capacity, joins, place)),
        named("valid", delayed_valid(stages, rst, targets.tvalid, judged.tvalid)),
        named("last", delayed(stages, targets.tlast, judged.tlast)),
        named("base", delayed(stages, base, late_base)),
        named("axon", delayed(stages, axon, late_axon)),
        named(
            "ring", packet_ring(clk, rst, judged, late_base, late_axon, joins, place, read, spec)
        ),
        stage(clk, rst, read, packets),
    )


@block
def target_limit(
    clk: Wire, rst: Reset, limits: Stream, targets: Stream, most: int, top_lane: Wire
) -> Instances:
    """Keeps the run-time limit on targets in a packet. A new one applies from the next request."""
    newest = counter(most, initial=most - 1)
    offered, in_force = like(newest), like(newest)
    taken, first = flag(), flag()
    codes = range(1 << len(limits.tdata))

    @always_comb
    def select() -> None:
        top_lane.next = newest if first else in_force

    @always_seq(clk.posedge, reset=rst)
    def accept() -> None:
        limits.tready.next = True
        if limits.tvalid and limits.tready:
            newest.next = offered

    return (
        select,
        accept,
        rom(limits.tdata, [(code if 0 < code <= most else most) - 1 for code in codes], offered),
        register(clk, first, newest, in_force),
        handshake(targets, taken),
        track_first(clk, rst, taken, targets.tlast, first),
    )


@block
def limited_pack(
    clk: Wire, rst: Reset, targets: Stream, limits: Stream, packets: Stream, spec: AggregatorSpec
) -> Instances:
    """Groups targets into packets, under a limit on their size that can change at run time."""
    top_lane = counter(spec.targets_per_packet)
    return (
        named("limit", target_limit(clk, rst, limits, targets, spec.targets_per_packet, top_lane)),
        pack(clk, rst, targets, top_lane, packets, spec),
    )


@block
def aggregator(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    s_axis_limit: Stream,
    m_axis: Stream,
    spec: AggregatorSpec,
) -> Instances:
    """Packs the targets of one firing neuron into the fewest packets."""
    packets = m_axis.twin()
    return (
        named("datapath", limited_pack(clk, rst, s_axis, s_axis_limit, packets, spec)),
        skid_buffer(clk, rst, packets, m_axis),
    )
