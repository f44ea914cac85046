"""Walking through the ones of a mask."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.selection import lowest_set
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like
from snnrtl.rtl.parts.stream import Stream


@block
def _without_lowest(bits: Wire, rest: Wire) -> Instances:
    """Clears a word's lowest 1."""

    @always_comb
    def drive() -> None:
        rest.next = bits & ~-bits

    return drive


@block
def each_set_bit(clk: Wire, rst: Reset, masks: Stream, places: Stream) -> Instances:
    """Sends the place of each 1 in a mask, lowest first, one a beat; `tlast` marks the last.

    A mask is taken in the cycle before its first place. An empty one gives nothing.
    """
    waiting, later, after_first, after_next = (like(masks.tdata) for _ in range(4))

    @always_comb
    def room() -> None:
        masks.tready.next = not places.tvalid or (places.tready and places.tlast)

    @always(clk.posedge)
    def progress() -> None:
        if masks.tready:
            waiting.next = masks.tdata
            places.tlast.next = after_first == 0
        elif places.tready:
            waiting.next = later
            places.tlast.next = after_next == 0

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if masks.tready:
            places.tvalid.next = masks.tvalid and masks.tdata != 0

    return (
        room,
        progress,
        control,
        _without_lowest(masks.tdata, after_first),
        _without_lowest(waiting, later),
        _without_lowest(later, after_next),
        lowest_set(waiting, places.tdata),
    )
