"""Counters."""

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, unsigned

# From 1 bit up: the exponents between the ends of a primitive polynomial over GF(2).
_FEEDBACK_TAPS = (
    *((), (1,), (2,), (3,), (3,), (5,), (6,), (6, 5, 4), (5,), (7,), (9,), (6, 4, 1), (4, 3, 1)),
    *((5, 3, 1), (14,), (15, 13, 4), (14,), (11,), (6, 2, 1), (17,), (19,), (21,), (18,)),
    *((23, 22, 17), (22,), (6, 2, 1), (5, 2, 1), (25,)),
)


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


@block
def cycle_ahead(
    clk: Wire, rst: Reset, step: Wire, length: int, position: Wire, at_end: Wire
) -> Instances:
    """As `cycle` from 0, but `at_end` is a register, so that a handshake may depend on it."""
    if length <= 2:
        return cycle(clk, rst, step, length, position, at_end)
    before_end = length - 2

    @always(clk.posedge)
    def advance() -> None:
        if rst or (step and at_end):
            position.next = 0
            at_end.next = False
        elif step:
            position.next = position + 1
            # No lower number has all of these ones.
            at_end.next = (position & before_end) == before_end

    return advance


@block
def every_nth(clk: Wire, rst: Reset, step: Wire, length: int, at_end: Wire) -> Instances:
    """`at_end` is high for each length-th step."""
    position = counter(length)
    return cycle_ahead(clk, rst, step, length, position, at_end)


def feedback_mask(bits: int) -> int:
    """Of the shift register that `next_in_ring` steps."""
    return 1 + sum(1 << tap for tap in _FEEDBACK_TAPS[bits - 1])


@block
def next_in_ring(pointer: Wire, following: Wire) -> Instances:
    """Steps through every value but zero, by linear feedback. That needs no carry chain."""
    bits = len(pointer)
    top, mask = bits - 1, feedback_mask(bits)

    @always_comb
    def drive() -> None:
        if pointer[top]:
            following.next = (pointer << 1) ^ intbv(mask)[bits:]
        else:
            following.next = pointer << 1

    return drive


@block
def up_and_down(clk: Wire, rst: Reset, arrives: Wire, leaves: Wire, level: Wire) -> Instances:
    """Counts what has arrived and not yet left. One adder does both: all ones are minus one."""
    change, bits = unsigned(len(level)), len(level)
    minus_one = (1 << bits) - 1

    @always_comb
    def decide() -> None:
        change.next = intbv(minus_one)[bits:] if leaves else intbv(1)[bits:]

    @always_seq(clk.posedge, reset=rst)
    def count() -> None:
        if arrives != leaves:
            level.next = level + change

    return decide, count
