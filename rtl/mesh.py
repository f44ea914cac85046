"""Routers in a grid. A packet for a core that does not exist is dropped where it enters."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.arithmetic import add, reaches
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import (
    Bundle,
    Instances,
    Reset,
    Wire,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import extract, join, resize
from snnrtl.rtl.router import Place, Side, axis_bits, placed, wormhole_router
from snnrtl.spec.mesh import MeshSpec
from snnrtl.spec.router import RoutingSpec
from snnrtl.spec.shared.grid import (
    CHIP_AXIS_BITS,
    CORE_AXIS_BITS,
    LOCAL,
    OPPOSITE,
    Grid,
    Node,
)
from snnrtl.spec.values import BIT

Links: TypeAlias = Mapping[tuple[Node, str], Stream]  # by the router and side that they leave


@block
def _lies_inside(flit: Wire, axis: int, grid: Grid, inside: Wire) -> Instances:
    """Tells whether a first flit's core lies within the mesh, along one axis."""
    size, a_chip = grid[axis], grid[2 + axis]
    last_chip, last_core = divmod(size - 1, a_chip)
    core, chip = unsigned(CORE_AXIS_BITS), unsigned(CHIP_AXIS_BITS)
    as_signed, places = [signed(len(core) + 1), signed(len(chip) + 1)], axis_bits(axis)
    past_a_chip, past_last_core, reaches_last_chip = flag(), flag(), flag()

    @always_comb
    def judge() -> None:
        inside.next = (chip == last_chip and not past_last_core) or not (
            reaches_last_chip or past_a_chip
        )

    return (
        judge,
        extract(flit, places[0], core),
        extract(flit, places[len(core)], chip),
        resize(core, as_signed[0]),
        resize(chip, as_signed[1]),
        reaches(as_signed[0], a_chip, past_a_chip),
        reaches(as_signed[0], last_core + 1, past_last_core),
        reaches(as_signed[1], last_chip, reaches_last_chip),
    )


@block
def _entrance(
    clk: Wire, rst: Reset, offered: Stream, admitted: Stream, dropped: Wire, grid: Grid
) -> Instances:
    """Drops each packet whose core lies outside the mesh. `admitted` is `offered.branch()`."""
    inside, taken, first, was_good, is_good = [flag(), flag()], flag(), flag(), flag(), flag()
    across, down = inside

    @always_comb
    def judge() -> None:
        is_good.next = (across and down) if first else was_good

    @always_comb
    def admit() -> None:
        admitted.tvalid.next = offered.tvalid and is_good
        offered.tready.next = admitted.tready

    @always(clk.posedge)
    def remember() -> None:
        was_good.next = is_good

    @always_seq(clk.posedge, reset=rst)
    def report() -> None:
        dropped.next = taken and first and not is_good

    return (
        judge,
        admit,
        remember,
        report,
        [_lies_inside(offered.tdata, axis, grid, inside[axis]) for axis in range(2)],
        handshake(offered, taken),
        track_first(clk, rst, taken, offered.tlast, first),
    )


@block
def count_drops(clk: Wire, rst: Reset, drops: Sequence[Wire], status: Bundle) -> Instances:
    """Counts the dropped packets for the status pins. The count saturates."""
    now, dropped, fault = unsigned(len(drops).bit_length()), status["dropped"], status["fault"]
    total, bits = unsigned(max(len(now), len(dropped)) + 1), len(dropped)
    late, most, width = like(now), (1 << bits) - 1, len(total)
    ones = [unsigned(1) for _ in drops]

    @always_seq(clk.posedge, reset=rst)
    def count() -> None:
        late.next = now
        dropped.next = total[bits:0] if total[width:bits] == 0 else intbv(most)[bits:]
        fault.next = fault or late != 0

    return (
        count,
        [join([drop], one) for drop, one in zip(drops, ones, strict=True)],
        add_all([Term(one, BIT) for one in ones], now),
        add(dropped, late, total),
    )


def links_around(nodes: Iterable[Node], grid: Grid, flit_bits: int) -> Links:
    """Those that leave the nodes, and those that come to them from elsewhere."""
    leaving = [(node, side) for node in nodes for side in grid.sides(node)]
    coming = [(node.towards(side), OPPOSITE[side]) for node, side in leaving]
    return {link: Stream(unsigned(flit_bits), tlast=flag()) for link in (*leaving, *coming)}


def side_of(links: Links, node: Node, side: str) -> Side:
    return Side(links[node.towards(side), OPPOSITE[side]], links[node, side])


@module
def _mesh_node(
    clk: Wire,
    rst: Reset,
    sides: Mapping[str, Side],
    place: Place,
    dropped: Wire,
    grid: Grid,
    depth: int,
) -> Instances:
    """One place of the mesh: its router, and the check of what its own core sends."""
    offered, to_core = sides[LOCAL]
    admitted = offered.branch()
    inner = {**sides, LOCAL: Side(admitted, to_core)}
    return (
        named("entrance", _entrance(clk, rst, offered, admitted, dropped, grid)),
        named("router", wormhole_router(clk, rst, inner, place, depth)),
    )


@block
def _at(
    clk: Wire,
    rst: Reset,
    sides: Mapping[str, Side],
    node: Node,
    dropped: Wire,
    grid: Grid,
    depth: int,
) -> Instances:
    """A place of the mesh, with its address tied."""
    place = Place.new()
    inside = _mesh_node(clk, rst, sides, place, dropped, grid, depth)
    return placed(grid.base(node), place), named("", inside)


@block
def routers(
    clk: Wire,
    rst: Reset,
    cores: Mapping[Node, Side],
    links: Links,
    drops: Sequence[Wire],
    grid: Grid,
    spec: RoutingSpec,
) -> Instances:
    """The mesh's routers, each joined to its core and its links."""
    instances = []
    for (node, own), dropped in zip(cores.items(), drops, strict=True):
        sides = {LOCAL: own} | {side: side_of(links, node, side) for side in grid.sides(node)}
        instances.append(named(node.name, _at(clk, rst, sides, node, dropped, grid, spec.depth)))
    return instances


@block
def mesh(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, status: Bundle, spec: MeshSpec
) -> Instances:
    """A grid of routers, with a pair of streams for each core."""
    cores = {n: Side(s_axis.member(n.name), m_axis.member(n.name)) for n in spec.grid.nodes}
    drops, links = [flag() for _ in cores], links_around(cores, spec.grid, spec.flit_bits)
    return (
        named("mesh", routers(clk, rst, cores, links, drops, spec.grid, spec)),
        count_drops(clk, rst, drops, status),
    )
