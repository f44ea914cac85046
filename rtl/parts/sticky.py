"""A flag that only a reset clears."""

from collections.abc import Sequence

from myhdl import always_seq, block

from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, unsigned
from snnrtl.rtl.parts.wiring import join


@block
def sticky(clk: Wire, rst: Reset, causes: Sequence[Wire], raised: Wire) -> Instances:
    """Remembers that any of `causes` was high, from the next cycle until a reset."""
    if not causes:
        return tie(0, raised)
    now = unsigned(len(causes))

    @always_seq(clk.posedge, reset=rst)
    def remember() -> None:
        raised.next = raised or now != 0

    return remember, join(causes, now)
