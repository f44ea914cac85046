"""Where a signal leaves its clock. The constraints and the proofs find these parts by name."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.instance import instance
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like
from snnrtl.rtl.parts.wiring import connect


@block
def synchroniser(clk: Wire, value: Wire, settled: Wire) -> Instances:
    """Brings a value safely into this clock, through two registers.

    `value` must come straight from a register of the other clock, and change one bit at a time.
    """
    sync0, sync1 = like(settled), like(settled)

    @always(clk.posedge)
    def sample() -> None:
        sync0.next = value
        sync1.next = sync0

    return sample, connect(sync1, settled)


@block
def gray_count(clk: Wire, rst: Reset, step: Wire, count: Wire, gray: Wire) -> Instances:
    """Counts in binary, and in a Gray code that another clock can read safely."""
    following = like(count)

    @always_comb
    def look_ahead() -> None:
        following.next = count + 1

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if step:
            count.next = following
            gray.next = following ^ (following >> 1)

    return look_ahead, advance


@block
def clock_out(clk: Wire, pin: Wire) -> Instances:
    """Drives a pin with the inverse of `clk`, through the replaceable module in `clock_out.v`."""
    return instance("top_clock_out", {"clk": [clk]}, {"pin": [pin]})
