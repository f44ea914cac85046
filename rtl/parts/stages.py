"""Pipeline registers inside a datapath. They all move together."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from myhdl import always_seq, block

from snnrtl.rtl.parts.labels import delay_label, labelled
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like
from snnrtl.rtl.parts.wiring import connect


class Stages(NamedTuple):
    clk: Wire
    advance: Wire | None  # None if they never stall
    depth: int  # registers on every path

    def of_depth(self, depth: int) -> "Stages":
        return self._replace(depth=depth)

    def spread(self, levels: int) -> list[int]:
        """How many registers stand before the first level of logic, and after each.

        Those that no level needs come last, where the values are fewest.
        """
        useful = min(self.depth, levels + 1)
        places = Counter(min(n * levels // useful, levels) for n in range(1, self.depth + 1))
        return [places[level] for level in range(levels + 1)]


def _by_delay(wires: Sequence[Wire]) -> dict[str, Wire]:
    return {delay_label("", n): wire for n, wire in enumerate(wires) if n}


@block
def delayed(stages: Stages, value: Wire, late: Wire) -> Instances:
    """Keeps a value beside a pipeline. Name the instance after it: `last` has `last_d1`..."""
    if not stages.depth:
        return connect(value, late)
    wires = [value, *(like(late) for _ in range(stages.depth - 1)), late]
    registers = [register(stages.clk, stages.advance, *ends) for ends in pairwise(wires)]
    return labelled(_by_delay(wires), registers)


@block
def _valid_bit(
    clk: Wire, rst: Reset, advance: Wire | None, offered: Wire, valid: Wire
) -> Instances:
    """Says whether one stage holds anything."""
    if advance is None:

        @always_seq(clk.posedge, reset=rst)
        def control() -> None:
            valid.next = offered

    else:

        @always_seq(clk.posedge, reset=rst)
        def control() -> None:
            if advance:
                valid.next = offered

    return control


@block
def delayed_valid(stages: Stages, rst: Reset, valid: Wire, late: Wire) -> Instances:
    """Follows which stages of a pipeline are full: as `delayed`, but a reset clears it."""
    wires = [valid, *(flag() for _ in range(stages.depth - 1)), late]
    bits = [_valid_bit(stages.clk, rst, stages.advance, *ends) for ends in pairwise(wires)]
    return labelled(_by_delay(wires), bits)
