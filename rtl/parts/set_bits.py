"""Walking through the ones of a mask."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.selection import lowest_set
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like
from snnrtl.rtl.parts.stream import Stream


@block
def each_set_bit(clk: Wire, rst: Reset, masks: Stream, places: Stream, final: Wire) -> Instances:
    """One beat for each 1 of a mask, lowest first; `final` marks the last.

    A mask is taken with its last place. An empty one takes one cycle and gives nothing.
    """
    done, waiting, later = like(masks.tdata), like(masks.tdata), like(masks.tdata)

    @always_comb
    def remove_done() -> None:
        waiting.next = masks.tdata & ~done

    @always_comb
    def remove_lowest() -> None:
        later.next = waiting & ~-waiting

    @always_comb
    def look_ahead() -> None:
        final.next = later == 0

    @always_comb
    def flow() -> None:
        places.tvalid.next = masks.tvalid and waiting != 0
        masks.tready.next = final and (places.tready or waiting == 0)

    @always_seq(clk.posedge, reset=rst)
    def progress() -> None:
        if places.tvalid and places.tready:
            done.next = 0 if final else masks.tdata ^ later

    scan = lowest_set(waiting, places.tdata)
    return remove_done, remove_lowest, look_ahead, flow, progress, scan
