"""Keeps the beats of a step that are not all zeros, and reads them back as bit planes.

One step is written while the one before it is read: once for each pass, and in each pass plane by
plane, from the highest that holds a 1.
"""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.planes import transpose
from snnrtl.rtl.parts.selection import any_of, lowest_set, pick_lane
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.digits import Digits
from snnrtl.spec.values import BIT, unsigned_range


class Place:
    """Where a mask of spikes belongs. A field that has one value is None."""

    def __init__(self, spec: DenseLayerSpec) -> None:
        self.beat = counter(spec.taken.beats) if spec.taken.beats > 1 else None
        self.turn = counter(spec.passes) if spec.passes > 1 else None
        self.ends_plane = flag()
        self.ends_pass = flag() if spec.taken.bits > 1 else None

    @property
    def wires(self) -> dict[str, Wire]:
        return {name: wire for name, wire in vars(self).items() if wire is not None}


@block
def _fill(
    clk: Wire, rst: Reset, beats: Stream, step: Stream, beat: Wire, half: Wire, count: int
) -> Instances:
    """`step` offers the place of the last entry. An empty beat is overwritten, but for the last."""
    taken, at_end = flag(), flag()

    @always_comb
    def room() -> None:
        beats.tready.next = not step.tvalid

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if step.tvalid and step.tready:
            step.tvalid.next = False
            step.tdata.next = 0
            half.next = not half
        elif taken and at_end:
            step.tvalid.next = True
        elif taken and beats.tdata != 0:
            step.tdata.next = step.tdata + 1

    return room, advance, handshake(beats, taken), cycle(clk, rst, taken, count, beat, at_end)


@block
def _walk(
    clk: Wire, rst: Reset, step: Stream, reads: Stream, ends_plane: Wire, done: Wire
) -> Instances:
    """`reads` counts through the entries, again and again, until the last one is `done`."""
    last_entry = like(step.tdata)

    @always_comb
    def decode() -> None:
        step.tready.next = not reads.tvalid
        ends_plane.next = reads.tdata == last_entry

    @always(clk.posedge)
    def remember() -> None:
        if step.tready:
            last_entry.next = step.tdata

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if step.tready:
            reads.tvalid.next = step.tvalid
        elif reads.tready:
            reads.tdata.next = 0 if ends_plane else reads.tdata + 1
            reads.tvalid.next = not (ends_plane and done)

    return decode, remember, advance


@block
def _planes_in_use(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    word: Wire,
    step: Stream,
    next_plane: Wire,
    plane: Wire,
    is_lowest: Wire,
    bits: int,
) -> Instances:
    """Plane 0 is the highest. The lowest is always read."""
    lowest = bits - 1
    planes = [unsigned(len(word) // bits) for _ in range(bits)]
    has_ones = [flag() for _ in planes[1:]]
    in_beat, in_step, in_use = unsigned(lowest), unsigned(lowest), unsigned(bits)
    highest, start, always_read = like(plane), like(plane), constant_flag(True)

    @always_comb
    def decode() -> None:
        is_lowest.next = plane == lowest

    @always_seq(clk.posedge, reset=rst)
    def gather() -> None:
        if step.tvalid and step.tready:
            in_step.next = 0
        elif beats.tvalid and beats.tready:
            in_step.next = in_step | in_beat

    @always(clk.posedge)
    def advance() -> None:
        if step.tready:
            start.next = highest
            plane.next = highest
        elif next_plane:
            plane.next = start if is_lowest else plane + 1

    return (
        decode,
        gather,
        advance,
        split(word, planes[:-1]),
        [any_of(planes[n], has_ones[n]) for n in range(lowest)],
        join(has_ones, in_beat),
        join([in_step, always_read], in_use),
        lowest_set(in_use, highest),
    )


@block
def event_scan(
    clk: Wire, rst: Reset, beats: Stream, masks: Stream, place: Place, spec: DenseLayerSpec
) -> Instances:
    """`masks` has a bit for each lane of a beat, and `place` travels with it."""
    count, bits = spec.taken.beats, spec.taken.bits
    step, reads, now = Stream(counter(count)), Stream(counter(count)), Place(spec)
    beat, half, other_half = counter(count), flag(), flag()
    planes, stored_planes = like(beats.tdata), like(beats.tdata)
    numbered = [] if now.beat is None else [(beat, now.beat)]
    word = unsigned(len(planes) + len(beat) * len(numbered))
    stored, written, address = like(word), unsigned(len(beat) + 1), unsigned(len(beat) + 1)
    is_lowest = flag() if bits > 1 else constant_flag(True)
    last_turn = flag() if spec.passes > 1 else constant_flag(True)
    done = flag() if bits > 1 or spec.passes > 1 else constant_flag(True)
    next_plane, next_turn, plane = flag(), flag(), counter(bits)

    @always_comb
    def swap() -> None:
        other_half.next = not half

    instances: list[Instances] = [
        swap,
        transpose(beats.tdata, Digits(bits), planes),
        _fill(clk, rst, beats, step, beat, half, count),
        _walk(clk, rst, step, reads, now.ends_plane, done),
        join([planes, *(wire for wire, _ in numbered)], word),
        join([half, step.tdata], written),
        join([other_half, reads.tdata], address),
        wrapped_ram(
            clk, beats.tready, written, word, address, stored, reads.tready, max(4, 2 * count)
        ),
        split(stored, [stored_planes, *(wire for _, wire in numbered)]),
    ]
    if bits > 1 or spec.passes > 1:

        @always_comb
        def finish() -> None:
            next_plane.next = reads.tvalid and reads.tready and now.ends_plane
            done.next = is_lowest and last_turn

        instances.append(finish)
    if now.turn is not None:

        @always_comb
        def finish_pass() -> None:
            next_turn.next = next_plane and is_lowest

        instances += [finish_pass, cycle(clk, rst, next_turn, spec.passes, now.turn, last_turn)]

    flow = Dataflow(clk, reads.tready)
    mask = flow.held(Value(stored_planes, unsigned_range(len(planes)), 1))
    if now.ends_pass is not None:
        instances += [
            _planes_in_use(clk, rst, beats, planes, step, next_plane, plane, is_lowest, bits),
            connect(is_lowest, now.ends_pass),
        ]
        chosen = Value(plane, range(bits), 0)
        mask = flow.apply("mask", pick_lane, unsigned_range(len(masks.tdata)), chosen, mask)
        mask = flow.held(mask)
    assert mask.stage
    # Only the beat's number comes out of the RAM.
    late = [flow.at(mask.stage, Value(w, BIT, name == "beat")) for name, w in now.wires.items()]
    return (
        instances,
        named("pipe", built(flow)),
        conveyor(clk, rst, reads, masks, mask.stage),
        [connect(*ends) for ends in zip(late, place.wires.values(), strict=True)],
        connect(mask.wire, masks.tdata),
    )
