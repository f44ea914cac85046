"""Packet aggregation: one target a cycle in, the least number of packets out.

Packets are built in place, in a ring of RAM, in the order that they open. The base segments of
the newest `capacity` packets also sit in registers, where each target is compared with them all.
A packet is sealed, and may leave, when its request ends or it drops out of those registers.
"""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.accumulate import track_first
from snnrtl.rtl.parts.memory import ram, register, rom
from snnrtl.rtl.parts.selection import choose, gate, lowest_set
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.spec.aggregator import AggregatorSpec

# Beyond the open packets: one that is leaving, one that is opening, and the ring's empty slot.
SPARE_SLOTS = 3


@block
def recent_packet(
    clk: Wire, opens: Wire, newer: Wire, held: Wire, base: Wire, same: Wire
) -> Instances:
    @always_comb
    def compare() -> None:
        same.next = held == base

    return compare, register(clk, opens, newer, held)


@block
def open_packets(
    clk: Wire,
    rst: Reset,
    taken: Wire,
    base: Wire,
    last: Wire,
    fills: Wire,
    capacity: int,
    joins: Wire,
    age: Wire,
) -> Instances:
    """Does the target join an open packet, and how many packets back is it?"""
    has_room, matches, hits = unsigned(capacity), unsigned(capacity), unsigned(capacity)
    opens = flag()
    bases = [base, *(like(base) for _ in range(capacity))]
    same = [flag() for _ in range(capacity)]

    @always_comb
    def search() -> None:
        hits.next = matches & has_room

    @always_comb
    def judge() -> None:
        joins.next = hits != 0
        opens.next = taken and hits == 0

    @always_seq(clk.posedge, reset=rst)
    def update() -> None:
        if taken:
            if last:
                has_room.next = 0
            elif opens:
                has_room.next = has_room << 1 if fills else (has_room << 1) | 1
            elif fills:
                has_room.next = has_room & ~hits

    return (
        search,
        judge,
        update,
        [
            named(f"recent{n}", recent_packet(clk, opens, bases[n], bases[n + 1], base, same[n]))
            for n in range(capacity)
        ],
        join(same, matches),
        lowest_set(hits, age),
    )


@block
def segment(
    clk: Wire,
    taken: Wire,
    slot: Wire,
    lane: Wire,
    axon: Wire,
    index: int,
    head: Wire,
    head_lane: Wire,
    valid: Wire | None,
    sent: Wire,
) -> Instances:
    """One address segment of every packet in the ring. An invalid one leaves as zeros."""
    write, stored = flag(), like(axon)
    before = index - 1

    @always_comb
    def select() -> None:
        write.next = taken and lane == index

    if valid is None:
        return select, ram(clk, write, slot, axon, head, sent)

    @always_comb
    def in_use() -> None:
        valid.next = head_lane > before

    return select, in_use, ram(clk, write, slot, axon, head, stored), gate(valid, stored, sent)


@block
def packet_ring(
    clk: Wire, rst: Reset, targets: Stream, top_lane: Wire, packets: Stream, spec: AggregatorSpec
) -> Instances:
    """`top_lane` is the target limit less one, and holds still through a request."""
    capacity, lanes = spec.capacity, spec.targets_per_packet
    slots = capacity + SPARE_SLOTS
    head, sealed, tail = counter(slots), counter(slots), counter(slots)
    slot, age, newest, new_tail = like(tail), like(tail), like(tail), like(tail)
    unsealed, before_tail, after_tail, joined = like(tail), like(tail), like(tail), like(tail)
    lane, last_lane, head_lane = counter(lanes), counter(lanes), counter(lanes)
    base, axon = unsigned(spec.base_bits), unsigned(spec.axon_bits)
    head_base = like(base)
    taken, joins, fills = flag(), flag(), flag()

    @always_comb
    def distances() -> None:
        after_tail.next = tail + 1
        unsealed.next = tail - sealed
        before_tail.next = tail - 1
        lane.next = last_lane + 1 if joins else 0

    @always_comb
    def status() -> None:
        newest.next = before_tail if joins else tail
        joined.next = before_tail - age
        new_tail.next = tail if joins else after_tail
        fills.next = lane == top_lane
        targets.tready.next = after_tail != head
        packets.tvalid.next = sealed != head

    @always_seq(clk.posedge, reset=rst)
    def pointers() -> None:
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
                segment(clk, taken, slot, lane, axon, n, head, head_lane, valid, sent),
            )
        )
        if spec.has_valid_bit(n):
            fields.append(packets.tvalid if valid is None else valid)
        fields.append(sent)
    return (
        distances,
        status,
        pointers,
        choose(joins, tail, joined, slot),
        handshake(targets, taken),
        split(targets.tdata, [base, axon]),
        open_packets(clk, rst, taken, base, targets.tlast, fills, capacity, joins, age),
        named("bases", ram(clk, taken, slot, base, head, head_base)),
        named("lasts", ram(clk, taken, newest, targets.tlast, head, packets.tlast)),
        named("lanes_filling", ram(clk, taken, slot, lane, slot, last_lane)),
        [named("lanes_leaving", ram(clk, taken, slot, lane, head, head_lane))] if lanes > 1 else [],
        segments,
        join(fields, packets.tdata),
    )


@block
def target_limit(
    clk: Wire, rst: Reset, limits: Stream, targets: Stream, most: int, top_lane: Wire
) -> Instances:
    """A new limit applies from the next request on."""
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
def aggregator(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    s_axis_limit: Stream,
    m_axis: Stream,
    spec: AggregatorSpec,
) -> Instances:
    packets, top_lane = m_axis.twin(), counter(spec.targets_per_packet)
    return (
        named(
            "limit", target_limit(clk, rst, s_axis_limit, s_axis, spec.targets_per_packet, top_lane)
        ),
        named("ring", packet_ring(clk, rst, s_axis, top_lane, packets, spec)),
        skid_buffer(clk, rst, packets, m_axis),
    )
