"""Reads a load's weights off its port in turn. Each is there a cycle after its turn began."""

from collections.abc import Sequence

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.lookup.xc7 import wide_or
from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.selection import pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.wiring import connect, join, split


class Fetch:
    def __init__(self, weight: Wire) -> None:
        self.next_weight = flag()
        self.weight, self.last_tap, self.ends_table = weight, flag(), flag()


@block
def fetch_by_number(
    clk: Wire, rst: Reset, beat: Wire, table_ends: Sequence[bool], fetch: Fetch
) -> Instances:
    """Hands the filler a beat's weights one by one, picked by a counter."""
    tap, offered = counter(len(table_ends)), like(fetch.weight)

    @always(clk.posedge)
    def capture() -> None:
        fetch.weight.next = offered

    return (
        capture,
        cycle(clk, rst, fetch.next_weight, len(table_ends), tap, fetch.last_tap),
        connect(beat, offered) if len(beat) == len(offered) else pick_lane(tap, beat, offered),
        rom(tap, table_ends, fetch.ends_table),
    )


@block
def _zero_out_of_turn(clk: Wire, waits: Wire, offered: Wire, held: Wire) -> Instances:
    """Holds a weight in its turn, and zero otherwise."""

    @always(clk.posedge)
    def capture() -> None:
        held.next = 0 if waits else offered

    return capture


@block
def fetch_by_turns(
    clk: Wire, rst: Reset, beat: Wire, table_ends: Sequence[bool], fetch: Fetch
) -> Instances:
    """Hands the filler a beat's weights one by one, in fewer of xc7's LUTs.

    There, flip-flops are twice as many as LUTs, and their reset costs none.
    Each weight has a register that is zero out of turn, so an OR does the work of a selector.
    """
    taps = len(table_ends)
    top, ends = taps - 1, sum(end << tap for tap, end in enumerate(table_ends))
    waiting = unsigned(taps, initial=(1 << taps) - 2)
    lanes = [like(fetch.weight) for _ in range(taps)]
    held, bits = [like(lane) for lane in lanes], [flag() for _ in range(len(fetch.weight))]

    @always_comb
    def decode() -> None:
        fetch.last_tap.next = not waiting[top]
        fetch.ends_table.next = (waiting & intbv(ends)[taps:]) != intbv(ends)[taps:]

    @always_seq(clk.posedge, reset=rst)
    def rotate() -> None:
        if fetch.next_weight:
            waiting.next = (waiting << 1) | (waiting >> top)

    return (
        decode,
        rotate,
        split(beat, lanes),
        [
            named(f"tap{n}", _zero_out_of_turn(clk, waiting(n), lanes[n], held[n]))
            for n in range(taps)
        ],
        [named(f"bit{k}", wide_or([each(k) for each in held], bits[k])) for k in range(len(bits))],
        join(bits, fetch.weight),
    )
