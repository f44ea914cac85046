"""When a credit for events is used up. The sender and the receiver count alike."""

from myhdl import always, always_comb, block

from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag
from snnrtl.spec.shared.event_link import TURN_FLITS, EventLink


@block
def _long_turn(clk: Wire, rst: Reset, moves: Wire, ends: Wire, is_long: Wire) -> Instances:
    """Says that `TURN_FLITS` have moved in this turn."""
    flits = counter(TURN_FLITS + 1)
    top = len(flits) - 1

    @always_comb
    def judge() -> None:
        is_long.next = flits[top]

    @always(clk.posedge)
    def count() -> None:
        if rst or ends:
            flits.next = 0
        elif moves and not is_long:
            flits.next = flits + 1

    return judge, count


@block
def turn_end(
    clk: Wire, rst: Reset, moves: Wire, last: Wire, is_marker: Wire, ends: Wire, link: EventLink
) -> Instances:
    """A turn `ends` with a step's marker, or with the `last` flit of a packet once it is long."""
    is_long = flag()

    @always_comb
    def judge() -> None:
        ends.next = moves and (is_marker or (last and is_long))

    return judge, _long_turn(clk, rst, moves, ends, is_long) if link.has_turns else tie(0, is_long)
