"""V[t] = m * V[t-1] + sum: the potential register, its shifter, and their control."""

from collections.abc import Sequence

from myhdl import always, always_comb, always_seq, block, concat

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, signed, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import connect, join, resize
from snnrtl.spec.shared.digits import Digits


@block
def track_first(clk: Wire, rst: Reset, taken: Wire, last: Wire, first: Wire) -> Instances:
    """Marks each frame's first beat: `first` is high until that has been taken."""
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
def gather(clk: Wire, rst: Reset, beats: Stream, results: Stream, taken: Wire) -> Instances:
    """Control for a register that folds a frame of beats into one result.

    The next frame's first beat enters in the cycle in which the result leaves.
    """
    ends = Stream()
    ends.tready = beats.tready

    @always_comb
    def finish() -> None:
        ends.tvalid.next = beats.tvalid and beats.tlast

    return finish, conveyor(clk, rst, ends, results, 1), handshake(beats, taken)


@block
def collect(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, taken: Wire, first: Wire
) -> Instances:
    """As `gather`, for a register that must know a frame's `first` beat."""
    return gather(clk, rst, beats, results, taken), track_first(clk, rst, taken, beats.tlast, first)


@block
def _shifted_out(
    clk: Wire, enable: Wire, first: Wire, state: Wire, shift: int, low: Wire
) -> Instances:
    """Keeps the bits that right shifts drop from `state`. A frame of one beat leaves zeros."""
    restart, moved, width = flag(), like(low), len(low)

    @always_comb
    def decode() -> None:
        restart.next = enable and first

    if width == shift:

        @always_comb
        def move() -> None:
            moved.next = state[shift:0]

    else:

        @always_comb
        def move() -> None:
            moved.next = concat(state[shift:0], low[width:shift])

    @always(clk.posedge)
    def keep() -> None:
        if restart:
            low.next = 0
        elif enable:
            low.next = moved

    return decode, move, keep


@module
def accumulator(
    clk: Wire, enable: Wire, first: Wire, addend: Wire, potential: Wire, digits: Digits | None
) -> Instances:
    """Adds up a frame's addends, each at the place of its digit.

    Without `digits`, m = 1.
    """
    shift = digits.bits if digits else 0
    # Shifting right, the adder need not reach the bits that are already final.
    final_bits = digits.padded_bits - shift if digits and not digits.msb_first else 0
    state = signed(max(len(addend), shift) + 1 if final_bits else len(potential))
    carried, total = like(state), like(state)

    if final_bits:
        low, high = unsigned(final_bits), signed(len(potential) - final_bits)
        output = [
            _shifted_out(clk, enable, first, state, shift, low),
            resize(state, high),
            join([low, high], potential),
        ]

        @always_comb
        def feedback() -> None:
            carried.next = 0 if first else state >> shift

    else:
        output = [connect(state, potential)]

        @always_comb
        def feedback() -> None:
            carried.next = 0 if first else state << shift

    return feedback, add(carried, addend, total), register(clk, enable, total, state), output


@block
def shift_add(
    clk: Wire,
    rst: Reset,
    planes: Stream,
    depth: int,
    addends: Sequence[Wire],
    results: Stream,
    digits: Digits | None,
) -> Instances:
    """Integrates each of the signed `addends` over a frame of planes, which gives one result.

    An addend is a plane's weighted sum, after `depth` stages that move with `planes.tready`.
    """
    sums, taken, first = Stream(tlast=flag()), flag(), flag()
    potentials = [signed(len(results.tdata) // len(addends)) for _ in addends]
    return (
        conveyor(clk, rst, planes, sums, depth),
        named("last", delayed(Stages(clk, planes.tready, depth), planes.tlast, sums.tlast)),
        collect(clk, rst, sums, results, taken, first),
        [
            named(f"lane{n}", accumulator(clk, taken, first, addends[n], potentials[n], digits))
            for n in range(len(addends))
        ],
        join(potentials, results.tdata),
    )
