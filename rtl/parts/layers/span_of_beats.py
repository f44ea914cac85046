"""Tells which beats of a step, or of a pixel, belong to one run of its values."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag


@block
def span_of_beats(
    clk: Wire, rst: Reset, moves: Wire, position: Wire, length: int, beats: range, inside: Wire
) -> Instances:
    """Says whether `position` is among `beats`. It counts to `length`, one on whenever `moves`."""
    before, last = (beats[0] - 1) % length, beats[-1]
    is_inside = flag(initial=beats[0] == 0)

    @always_comb
    def drive() -> None:
        inside.next = is_inside

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if moves:
            is_inside.next = position == before or (is_inside and position != last)

    return drive, follow
