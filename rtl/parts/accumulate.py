"""V[t] = m * V[t-1] + sum: the potential register, its shifter, and their control."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, signed
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import join, resize, split
from snnrtl.spec.integrator import Digits


@block
def track_first(clk: Wire, rst: Reset, taken: Wire, last: Wire, first: Wire) -> Instances:
    """`first` is high until a frame's first beat has been taken."""
    inside_frame = flag()

    @always_comb
    def drive() -> None:
        first.next = not inside_frame

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if taken:
            inside_frame.next = not last

    return drive, follow


@block
def collect(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, taken: Wire, first: Wire
) -> Instances:
    """Control for a register that folds a frame of beats into one result.

    The next frame's first beat enters in the cycle in which the result leaves.
    """

    @always_comb
    def room() -> None:
        beats.tready.next = results.tready or not results.tvalid

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if beats.tready:
            results.tvalid.next = beats.tvalid and beats.tlast

    return room, control, handshake(beats, taken), track_first(clk, rst, taken, beats.tlast, first)


@block
def accumulator(
    clk: Wire, enable: Wire, first: Wire, addend: Wire, potential: Wire, digits: Digits | None
) -> Instances:
    """With `digits`, each addend is one digit plane's sum. Without, m = 1."""
    shift = digits.bits if digits else 0
    rightward = digits is not None and not digits.msb_first
    # Shifting right, addends enter above room for every bit that is still to be shifted out.
    entry = digits.padded_bits - shift if digits and rightward else 0
    state = signed(len(addend) + entry + 1 if rightward else len(potential))
    carried, placed, total = like(state), like(state), like(state)

    if rightward:

        @always_comb
        def feedback() -> None:
            carried.next = 0 if first else state >> shift

    else:

        @always_comb
        def feedback() -> None:
            carried.next = 0 if first else state << shift

    return (
        feedback,
        resize(addend, placed, entry),
        add(carried, placed, total),
        register(clk, enable, total, state),
        resize(state, potential),
    )


@block
def shift_add(
    clk: Wire, rst: Reset, sums: Stream, results: Stream, lanes: int, digits: Digits | None
) -> Instances:
    """An accumulator for each signed lane of `sums`; a frame of sums gives one result."""
    taken, first = flag(), flag()
    addends = [signed(len(sums.tdata) // lanes) for _ in range(lanes)]
    potentials = [signed(len(results.tdata) // lanes) for _ in range(lanes)]
    return (
        collect(clk, rst, sums, results, taken, first),
        [
            named(f"lane{n}", accumulator(clk, taken, first, addends[n], potentials[n], digits))
            for n in range(lanes)
        ],
        split(sums.tdata, addends),
        join(potentials, results.tdata),
    )
