"""Pools encoded counts, one window a cycle. It needs no counters."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.arithmetic import add_all, exceeds
from snnrtl.rtl.parts.selection import choose
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, constant, flag, like, named, number
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.rtl.parts.wiring import connect, split
from snnrtl.spec.pool import PoolSpec


@block
def match(lower: Sequence[Wire], higher: Sequence[Wire], winner: Sequence[Wire]) -> Instances:
    """Each player is a count and what travels with it. A tie goes to the lower."""
    higher_wins = flag()
    return (
        exceeds(higher[0], lower[0], higher_wins),
        [choose(higher_wins, *wires) for wires in zip(lower, higher, winner, strict=True)],
    )


@block
def tournament(players: Sequence[Sequence[Wire]], champion: Sequence[Wire]) -> Instances:
    matches, remaining, depth = [], list(players), 0
    while len(remaining) > 1:
        winners = [[like(wire) for wire in champion] for _ in range(len(remaining) // 2)]
        matches += [
            named(f"round{depth}_{n}", match(remaining[2 * n], remaining[2 * n + 1], winners[n]))
            for n in range(len(winners))
        ]
        remaining, depth = [*winners, *remaining[2 * len(winners) :]], depth + 1
    return matches, [connect(*wires) for wires in zip(remaining[0], champion, strict=True)]


@block
def pool_datapath(
    counts: Sequence[Wire], mode: str, result: Wire, index: Wire | None = None
) -> Instances:
    if mode == "sum":
        return named("tree", add_all(counts, result))
    if index is None:
        return tournament([[count] for count in counts], [result])
    players = [[count, constant(n, len(index))] for n, count in enumerate(counts)]
    return tournament(players, [result, index])


@block
def pool(clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: PoolSpec) -> Instances:
    counts = [number(spec.count_bits, spec.signed) for _ in range(spec.inputs)]
    result = number(len(m_axis.tdata), spec.signed)
    sideband = {"tuser": like(m_axis.tuser)} if spec.mode == "max" else {}
    pooled = s_axis.carrying(result, **sideband)
    return (
        split(s_axis.tdata, counts),
        named("datapath", pool_datapath(counts, spec.mode, result, sideband.get("tuser"))),
        skid_buffer(clk, rst, pooled, m_axis),
    )
