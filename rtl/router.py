"""A wormhole router: a queue on each input, and an arbiter on each output.

A packet goes along x, then along y. Its way out is found as it enters, and queued with each flit.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from myhdl import always_comb, block

from snnrtl.rtl.parts.arbiter import arbiter
from snnrtl.rtl.parts.arithmetic import reaches
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import choose, first_that_holds, pick_lane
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
from snnrtl.rtl.parts.stream import Stream, fifo, handshake
from snnrtl.rtl.parts.wiring import extract, join, resize, split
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


@block
def _compare(flit: Wire, axis: int, base: int, differs: Wire, beyond: Wire | None) -> Instances:
    places = axis_bits(axis)
    own = sum((base >> place & 1) << n for n, place in enumerate(places))
    position, as_signed = unsigned(len(places)), signed(len(places) + 1)

    @always_comb
    def judge() -> None:
        differs.next = position != own

    further = (
        [] if beyond is None else [resize(position, as_signed), reaches(as_signed, own + 1, beyond)]
    )
    core, chip = unsigned(CORE_AXIS_BITS), unsigned(CHIP_AXIS_BITS)
    fields = extract(flit, places[0], core), extract(flit, places[len(core)], chip)
    return judge, fields, join([core, chip], position), further


@block
def _find_way(flit: Wire, ways: Sequence[str], base: int, way: Wire) -> Instances:
    """`way` is a place in `ways`."""
    cases, instances = [], []
    for axis, pair in enumerate(_ALONG):
        if options := [ways.index(side) for side in pair if side in ways]:
            differs, beyond = flag(), flag() if len(options) > 1 else None
            instances.append(_compare(flit, axis, base, differs, beyond))
            cases += [] if beyond is None else [(beyond, options[1])]
            cases.append((differs, options[0]))
    return instances, first_that_holds(cases, ways.index(LOCAL), way)


@block
def _offer(queued: Stream, way: Wire, own: int, request: Stream) -> Instances:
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
    spec: RouterSpec,
) -> Instances:
    """`requests` are branches of `head`, one for each way out."""
    ways, base = list(requests), spec.core | spec.chip << CORE_BITS
    if len(ways) == 1:
        queue = requests[ways[0]].carrying(head.tdata, tlast=head.tlast)
        return fifo(clk, rst, flits, queue, spec.depth, wrapped_ram)
    found, taken, first = counter(len(ways)), flag(), flag()
    kept, way, queued_way, readies = like(found), like(found), like(found), unsigned(len(ways))
    entering = flits.carrying(unsigned(len(flits.tdata) + 1 + len(way)))
    leaving = head.carrying(like(entering.tdata))
    return (
        _find_way(flits.tdata, ways, base, found),
        handshake(flits, taken),
        track_first(clk, rst, taken, flits.tlast, first),
        register(clk, first, found, kept),
        choose(first, kept, found, way),
        join([flits.tdata, flits.tlast, way], entering.tdata),
        fifo(clk, rst, entering, leaving, spec.depth, wrapped_ram),
        split(leaving.tdata, [head.tdata, head.tlast, queued_way]),
        [_offer(head, queued_way, n, requests[side]) for n, side in enumerate(ways)],
        join([request.tready for request in requests.values()], readies),
        pick_lane(queued_way, readies, head.tready),
    )


@block
def switch(clk: Wire, rst: Reset, sides: Mapping[str, Side], spec: RouterSpec) -> Instances:
    """At the edge of a mesh, some sides are missing."""
    heads = {name: side.incoming.twin() for name, side in sides.items()}
    requests = {
        way_in: {way: head.branch() for way in _ways_out(way_in, list(sides))}
        for way_in, head in heads.items()
    }
    return [
        (
            named(
                f"from_{name}",
                _input(clk, rst, incoming, heads[name], requests[name], spec),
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
    sides = {name: Side(s_axis.member(name), m_axis.member(name)) for name in SIDES}
    return switch(clk, rst, sides, spec)
