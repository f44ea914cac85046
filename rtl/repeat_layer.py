"""Gives each step several times, from two halves of a RAM: one fills while the other is read."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, skid_buffer
from snnrtl.rtl.parts.wiring import join
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.repeat_layer import STAGES, RepeatLayerSpec


class Cursor:
    """A place in the RAM, which goes through one half and then turns to the other."""

    def __init__(self, beats: int) -> None:
        self.half, self.beat, self.ends_step = flag(), counter(beats), flag()
        self.moves, self.turns = flag(), flag()
        self.address = unsigned(len(self.beat) + 1)


@block
def _follow(clk: Wire, rst: Reset, stream: Stream, beats: int, cursor: Cursor) -> Instances:
    """Moves the cursor with each beat of the stream."""

    @always_seq(clk.posedge, reset=rst)
    def turn() -> None:
        if cursor.turns:
            cursor.half.next = not cursor.half

    return (
        turn,
        handshake(stream, cursor.moves),
        cycle(clk, rst, cursor.moves, beats, cursor.beat, cursor.ends_step),
        join([cursor.half, cursor.beat], cursor.address),
    )


@block
def repeated_steps(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: RepeatLayerSpec
) -> Instances:
    """Stores each step, and reads it back again and again. A full half is one of `reads`."""
    count = spec.input.beats
    writing, reading, reads = Cursor(count), Cursor(count), Stream(tlast=flag())
    repeat, next_repeat, last_repeat = counter(spec.steps), flag(), flag()
    both_full, stored = flag(), like(beats.tdata)
    older_is_last, newer_is_last = flag(), flag()  # of their samples

    @always_comb
    def decode() -> None:
        writing.turns.next = writing.moves and writing.ends_step
        next_repeat.next = reading.moves and reading.ends_step
        reads.tlast.next = older_is_last and reading.ends_step and last_repeat

    @always_comb
    def finish() -> None:
        reading.turns.next = next_repeat and last_repeat

    @always_comb
    def room() -> None:
        beats.tready.next = not both_full

    @always_seq(clk.posedge, reset=rst)
    def fill_and_free() -> None:
        if writing.turns and not reading.turns:
            both_full.next = reads.tvalid
            reads.tvalid.next = True
        elif reading.turns and not writing.turns:
            both_full.next = False
            reads.tvalid.next = both_full

    @always(clk.posedge)
    def queue_last() -> None:
        if reading.turns or not reads.tvalid:
            older_is_last.next = newer_is_last if both_full else beats.tlast

    ram = wrapped_ram(
        clk,
        beats.tready,
        writing.address,
        beats.tdata,
        reading.address,
        stored,
        reads.tready,
        max(4, 2 * count),
    )
    return (
        decode,
        finish,
        room,
        fill_and_free,
        queue_last,
        register(clk, beats.tready, beats.tlast, newer_is_last),
        named("input", _follow(clk, rst, beats, count, writing)),
        named("output", _follow(clk, rst, reads, count, reading)),
        cycle(clk, rst, next_repeat, spec.steps, repeat, last_repeat),
        ram,
        register(clk, reads.tready, stored, results.tdata),
        named("last", delayed(Stages(clk, reads.tready, STAGES), reads.tlast, results.tlast)),
        conveyor(clk, rst, reads, results, STAGES),
    )


@module
def repeat_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: RepeatLayerSpec
) -> Instances:
    """Gives each step several times, and takes in the next one meanwhile."""
    results = m_axis.twin()
    return (
        named("datapath", repeated_steps(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
