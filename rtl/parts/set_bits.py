"""Walking through the ones of a mask."""

from myhdl import always, always_comb, always_seq, block, modbv

from snnrtl.rtl.parts.selection import lowest_set
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, constant_flag, flag, like
from snnrtl.rtl.parts.stream import Stream

_RUN = 8  # bits that one chain of ORs spans


@block
def without_lowest(bits: Wire, rest: Wire) -> Instances:
    """Clears a word's lowest 1. Plain logic is smaller here than a carry chain."""
    width = len(bits)

    @always_comb
    def scan() -> None:
        in_this_run = False
        in_lower_runs = False
        passed = modbv(0)[width:]
        above = modbv(0)[width:]
        for place in range(width):
            if place % _RUN == 0:
                in_this_run = False
                in_lower_runs = bool(passed != 0)
            above[place] = in_this_run or in_lower_runs
            in_this_run = bool(in_this_run or bits[place])
            passed[place] = bits[place]
        rest.next = bits & above

    return scan


@block
def has_two_ones(bits: Wire, found: Wire) -> Instances:
    """Tells whether more than one bit is set. At each level a bit stands for twice as many."""
    width, levels = len(bits), (len(bits) - 1).bit_length()

    @always_comb
    def scan() -> None:
        has_one = modbv(0)[width:]
        has_two = modbv(0)[width:]
        run_length = modbv(1)[width:]
        has_one[:] = bits
        for _level in range(levels):
            has_two[:] = has_two | (has_two >> run_length)
            has_two[:] = has_two | (has_one & (has_one >> run_length))
            has_one[:] = has_one | (has_one >> run_length)
            run_length[:] = run_length << 1
        found.next = has_two[0]

    return scan


@block
def each_set_bit(
    clk: Wire, rst: Reset, masks: Stream, places: Stream, keep_empty: bool = False
) -> Instances:
    """Sends the place of each 1 in a mask, lowest first, one a beat; `tlast` marks the last.

    A mask is taken in the cycle before its first place. An empty one gives nothing, or with
    `keep_empty` place 0.
    """
    waiting, bits, later = (like(masks.tdata) for _ in range(3))
    two_wait, two_come = flag(), flag()
    lowest, moves, has_more, any_mask = (
        like(places.tdata),
        flag(),
        flag(),
        constant_flag(keep_empty),
    )

    @always_comb
    def decode() -> None:
        moves.next = places.tready or not places.tvalid
        bits.next = waiting if has_more else masks.tdata
        places.tlast.next = not has_more

    @always_comb
    def room() -> None:
        masks.tready.next = moves and not has_more

    @always(clk.posedge)
    def progress() -> None:
        if moves:
            waiting.next = later
            places.tdata.next = lowest

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if moves:
            places.tvalid.next = has_more or (masks.tvalid and (any_mask or masks.tdata != 0))
            has_more.next = two_wait if has_more else masks.tvalid and two_come

    return (
        [decode, room, progress, control],
        [without_lowest(bits, later), lowest_set(bits, lowest)],
        [has_two_ones(waiting, two_wait), has_two_ones(masks.tdata, two_come)],
    )
