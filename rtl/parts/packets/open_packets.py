"""The packets that a target may still join, and the search through them.

Each of the newest `capacity` packets has a slot. A target is compared with all their bases in one
cycle, and judged in the next. A slot that the target before it chose may hold its base only from
then on, so for that slot the two targets are compared with each other.
"""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.selection import one_hot_place
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed, delayed_valid
from snnrtl.rtl.parts.wiring import join

SEARCH_CYCLES = 3


class Candidate:
    """The target that is being judged."""

    def __init__(self, base: Wire, top_lane: Wire) -> None:
        self.valid, self.last, self.repeats, self.opens = flag(), flag(), flag(), flag()
        self.base, self.top_lane = like(base), like(top_lane)


@block
def slot(
    clk: Wire,
    rst: Reset,
    advance: Wire,
    next_base: Wire,
    target: Candidate,
    is_oldest: Wire,
    hit: Wire,
    chosen: Wire,
) -> Instances:
    """Keeps one open packet's base and room, and tells whether the target can join it."""
    base, free_lanes = like(next_base), like(target.top_lane)
    one_fewer = like(free_lanes)
    same, has_room, reopens = flag(), flag(), flag()

    @always_comb
    def judge() -> None:
        if chosen:
            hit.next = has_room and target.repeats
        else:
            hit.next = has_room and same

    @always_comb
    def replace() -> None:
        reopens.next = target.opens and is_oldest

    @always(clk.posedge)
    def remember() -> None:
        if advance:
            same.next = base == next_base
            chosen.next = reopens or (target.valid and hit)
            if reopens:
                base.next = target.base
                free_lanes.next = target.top_lane
            elif target.valid and hit:
                free_lanes.next = one_fewer

    @always_seq(clk.posedge, reset=rst)
    def track_room() -> None:
        if advance and target.valid:
            if target.last:
                has_room.next = False
            elif reopens:
                has_room.next = target.top_lane != 0
            elif hit:
                has_room.next = free_lanes != 1

    # A table counts the free lanes down: a subtractor this short would cost twice the LUTs.
    counting = rom(free_lanes, range(-1, (1 << len(free_lanes)) - 1), one_fewer)
    return judge, replace, remember, track_room, counting


@block
def open_packets(
    clk: Wire,
    rst: Reset,
    advance: Wire,
    valid: Wire,
    base: Wire,
    last: Wire,
    top_lane: Wire,
    capacity: int,
    joins: Wire,
    place: Wire,
) -> Instances:
    """Finds the open packet that a target can join, or opens one in place of the oldest.

    `SEARCH_CYCLES` later, `joins` says which it was, and `place` is that packet's slot.
    """
    target, one_stage = Candidate(base, top_lane), Stages(clk, advance, 1)
    oldest, top = unsigned(capacity, initial=1), capacity - 1
    hit_bits, chosen_bits = ([flag() for _ in range(capacity)] for _ in range(2))
    hits, chosen, found, encoded = like(oldest), like(oldest), flag(), counter(capacity)

    @always(clk.posedge)
    def compare() -> None:
        if advance:
            target.base.next = base
            target.last.next = last
            target.top_lane.next = top_lane
            target.repeats.next = base == target.base

    @always_comb
    def judge() -> None:
        found.next = hits != 0
        target.opens.next = target.valid and hits == 0

    @always_seq(clk.posedge, reset=rst)
    def rotate() -> None:
        if advance and target.opens:
            oldest.next = (oldest << 1) | (oldest >> top)

    return (
        compare,
        judge,
        rotate,
        delayed_valid(one_stage, rst, valid, target.valid),
        [
            named(f"slot{n}", slot(clk, rst, advance, base, target, oldest(n), *bits))
            for n, bits in enumerate(zip(hit_bits, chosen_bits, strict=True))
        ],
        join(hit_bits, hits),
        join(chosen_bits, chosen),
        one_hot_place(chosen, encoded),
        named("place", delayed(one_stage, encoded, place)),
        named("joins", delayed(one_stage.of_depth(SEARCH_CYCLES - 1), found, joins)),
    )
