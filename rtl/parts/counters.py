"""Counters."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.signals import Instances, Reset, Wire


@block
def cycle(
    clk: Wire, rst: Reset, step: Wire, length: int, position: Wire, at_end: Wire
) -> Instances:
    """Counts 0 to length - 1, round and round. A reset brings back `position`'s initial value."""
    end = length - 1

    @always_comb
    def detect() -> None:
        at_end.next = position == end

    starts_above_zero = bool(position)
    if starts_above_zero:

        @always_seq(clk.posedge, reset=rst)
        def advance() -> None:
            if step:
                position.next = 0 if at_end else position + 1

    else:
        # To save LUTs, one condition clears it: the flip-flops' own reset input does that.
        @always(clk.posedge)
        def advance() -> None:
            if rst or (step and at_end):
                position.next = 0
            elif step:
                position.next = position + 1

    return detect, advance
