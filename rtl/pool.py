"""Pools encoded counts, one window a cycle. It needs no counters."""

from collections.abc import Sequence
from typing import NamedTuple

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.arithmetic import exceeds
from snnrtl.rtl.parts.selection import choose
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, constant, flag, like, named, number
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, conveyor, skid_buffer
from snnrtl.rtl.parts.tree import tree
from snnrtl.rtl.parts.wiring import split
from snnrtl.spec.pool import PoolSpec


class Player(NamedTuple):
    wires: Sequence[Wire]  # a count, and what travels with it

    def merged_with(self, others: Sequence["Player"]) -> "Player":
        return Player([like(wire) for wire in self.wires])


@block
def match(players: Sequence[Player], winner: Player) -> Instances:
    """Passes on the larger of two counts. A tie goes to the lower."""
    (lower, higher), higher_wins = (player.wires for player in players), flag()
    return (
        exceeds(higher[0], lower[0], higher_wins),
        [choose(higher_wins, *wires) for wires in zip(lower, higher, winner.wires, strict=True)],
    )


@block
def pooled(
    counts: Sequence[Wire],
    mode: str,
    stages: Stages | None,
    result: Wire,
    index: Wire | None = None,
) -> Instances:
    """Gives the sum of the counts, or the largest and, if wanted, its `index`."""
    if mode == "sum":
        return named("tree", add_all([Term.of(count) for count in counts], result, stages))
    if index is None:
        return tree([Player([count]) for count in counts], match, [result], stages)
    players = [Player([count, constant(n, len(index))]) for n, count in enumerate(counts)]
    return tree(players, match, [result, index], stages)


@block
def pool_datapath(
    clk: Wire, advance: Wire, window: Wire, result: Wire, index: Wire | None, spec: PoolSpec
) -> Instances:
    """Pools one window a cycle, in registers that move while `advance` is high."""
    counts = [number(spec.count_bits, spec.signed) for _ in range(spec.inputs)]
    stages = Stages(clk, advance, spec.depth)
    return split(window, counts), pooled(counts, spec.mode, stages, result, index)


@block
def pool(clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: PoolSpec) -> Instances:
    """Gives the largest count of each window, or the sum of its counts."""
    results = m_axis.twin()
    index = results.payload.get("tuser")
    return (
        named(
            "datapath", pool_datapath(clk, s_axis.tready, s_axis.tdata, results.tdata, index, spec)
        ),
        conveyor(clk, rst, s_axis, results, spec.depth),
        skid_buffer(clk, rst, results, m_axis),
    )
