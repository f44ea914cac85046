"""Counters."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.signals import Instances, Reset, Wire


@block
def cycle(
    clk: Wire, rst: Reset, step: Wire, length: int, position: Wire, at_end: Wire
) -> Instances:
    """Count 0 to length - 1, round and round."""
    end = length - 1

    @always_comb
    def detect() -> None:
        at_end.next = position == end

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if step:
            position.next = 0 if at_end else position + 1

    return detect, advance
