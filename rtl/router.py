"""A wormhole router: a queue on each input, and an arbiter on each output.

A packet goes along x, then along y. Its way out is found as it enters, and queued with each flit.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from myhdl import always_comb, block

from snnrtl.rtl.parts.arbiter import arbiter
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, first_that_holds, pick_lane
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
from snnrtl.rtl.parts.stream import Stream, fifo, handshake
from snnrtl.rtl.parts.wiring import extract, ignore, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.router import SIDES, RouterSpec
from snnrtl.spec.shared.grid import CHIP_AXIS_BITS, CORE_AXIS_BITS, CORE_BITS, LOCAL

_ALONG = (("west", "east"), ("north", "south"))  # towards less, and towards more


class Side(NamedTuple):
    incoming: Stream
    outgoing: Stream


def axis_bits(axis: int) -> list[int]:
    """Where a first flit has the core's x or y, and above that the chip's."""
    core, chip = axis * CORE_AXIS_BITS, CORE_BITS + axis * CHIP_AXIS_BITS
    return [*range(core, core + CORE_AXIS_BITS), *range(chip, chip + CHIP_AXIS_BITS)]


def _ways_out(way_in: str, sides: Sequence[str]) -> list[str]:
    """Never back, and never from y to x."""
    allowed = (LOCAL, *_ALONG[1]) if way_in in _ALONG[1] else SIDES
    return [side for side in sides if side in allowed and (side != way_in or side == LOCAL)]


class Place(NamedTuple):
    """A router's own address. It comes on wires, so that all routers are one module."""

    x: Wire
    y: Wire

    @classmethod
    def new(cls) -> "Place":
        return cls(*(unsigned(len(axis_bits(axis))) for axis in range(2)))


@block
def placed(base: int, place: Place) -> Instances:
    """Ties a router's address to that in a packet's base segment."""
    return [
        named(name, tie(sum((base >> bit & 1) << n for n, bit in enumerate(axis_bits(axis))), wire))
        for axis, (name, wire) in enumerate(place._asdict().items())
    ]


@block
def _lies_beyond(position: Wire, own: Wire, beyond: Wire) -> Instances:
    """position > own, as ANDs and ORs. With `own` tied, few remain, and no carry chain."""
    so_far = [constant_flag(False), *(flag() for _ in range(len(own) - 1)), beyond]
    return [_bit_beyond(position, own, n, *ends) for n, ends in enumerate(pairwise(so_far))]


@block
def _bit_beyond(position: Wire, own: Wire, bit: int, below: Wire, beyond: Wire) -> Instances:
    """Extends the comparison by one bit."""

    @always_comb
    def drive() -> None:
        beyond.next = (position[bit] or below) and (not own[bit] or (position[bit] and below))

    return drive


@block
def _compare(flit: Wire, axis: int, own: Wire, differs: Wire, beyond: Wire | None) -> Instances:
    """Tells whether a packet has yet to travel along this axis, and in which direction."""
    places, position = axis_bits(axis), like(own)

    @always_comb
    def judge() -> None:
        differs.next = position != own

    further = [] if beyond is None else [_lies_beyond(position, own, beyond)]
    core, chip = unsigned(CORE_AXIS_BITS), unsigned(CHIP_AXIS_BITS)
    fields = extract(flit, places[0], core), extract(flit, places[len(core)], chip)
    return judge, fields, join([core, chip], position), further


@block
def _find_way(flit: Wire, ways: Sequence[str], place: Place, way: Wire) -> Instances:
    """Chooses a packet's way out from its first flit. `way` is a place in `ways`."""
    cases, instances = [], []
    for axis, pair in enumerate(_ALONG):
        if options := [ways.index(side) for side in pair if side in ways]:
            differs, beyond = flag(), flag() if len(options) > 1 else None
            instances.append(_compare(flit, axis, place[axis], differs, beyond))
            cases += [] if beyond is None else [(beyond, options[1])]
            cases.append((differs, options[0]))
    return instances, first_that_holds(cases, ways.index(LOCAL), way)


@block
def _offer(queued: Stream, way: Wire, own: int, request: Stream) -> Instances:
    """Offers the queue's head to output number `own`, if that is its way."""

    @always_comb
    def drive() -> None:
        request.tvalid.next = queued.tvalid and way == own

    return drive


@block
def _input(
    clk: Wire,
    rst: Reset,
    flits: Stream,
    head: Stream,
    requests: Mapping[str, Stream],
    place: Place,
    depth: int,
) -> Instances:
    """Queues one side's flits. `requests` are branches of `head`, one for each way out."""
    ways = list(requests)
    if len(ways) == 1:
        queue = requests[ways[0]].carrying(head.tdata, tlast=head.tlast)
        return fifo(clk, rst, flits, queue, depth, wrapped_ram)
    found, taken, first = counter(len(ways)), flag(), flag()
    kept, way, queued_way, readies = like(found), like(found), like(found), unsigned(len(ways))
    entering = flits.carrying(unsigned(len(flits.tdata) + 1 + len(way)))
    leaving = head.carrying(like(entering.tdata))
    return (
        _find_way(flits.tdata, ways, place, found),
        handshake(flits, taken),
        track_first(clk, rst, taken, flits.tlast, first),
        register(clk, first, found, kept),
        choose(first, kept, found, way),
        join([flits.tdata, flits.tlast, way], entering.tdata),
        fifo(clk, rst, entering, leaving, depth, wrapped_ram),
        split(leaving.tdata, [head.tdata, head.tlast, queued_way]),
        [_offer(head, queued_way, n, requests[side]) for n, side in enumerate(ways)],
        join([request.tready for request in requests.values()], readies),
        pick_lane(queued_way, readies, head.tready),
    )


@module
def wormhole_router(
    clk: Wire, rst: Reset, sides: Mapping[str, Side], place: Place, depth: int
) -> Instances:
    """A router: passes each packet on towards its core, along x and then along y.

    At the edge of a mesh, some sides are missing.
    """
    heads = {name: side.incoming.twin() for name, side in sides.items()}
    requests = {
        way_in: {way: head.branch() for way in _ways_out(way_in, list(sides))}
        for way_in, head in heads.items()
    }
    unused = [own for own, pair in zip(place, _ALONG, strict=True) if sides.keys().isdisjoint(pair)]
    return [ignore(unused)] if unused else [], [
        (
            named(
                f"from_{name}",
                _input(clk, rst, incoming, heads[name], requests[name], place, depth),
            ),
            named(
                f"to_{name}",
                arbiter(
                    clk, rst, [own[name] for own in requests.values() if name in own], outgoing
                ),
            ),
        )
        for name, (incoming, outgoing) in sides.items()
    ]


@block
def router(clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: RouterSpec) -> Instances:
    """One router with all five sides, at a fixed address."""
    sides = {name: Side(s_axis.member(name), m_axis.member(name)) for name in SIDES}
    place = Place.new()
    return (
        placed(spec.core | spec.chip << CORE_BITS, place),
        named("router", wormhole_router(clk, rst, sides, place, spec.depth)),
    )
