"""Keeps the beats of a step that are not all zeros, and reads them back as bit planes.

One step is written while the one before it is read: once for each pass, and in each pass plane by
plane, between the highest that holds a 1 and the lowest.
"""

from typing import NamedTuple

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.integration.planes import transpose
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of, lowest_set, pick_lane
from snnrtl.rtl.parts.set_bits import each_set_bit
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
from snnrtl.rtl.parts.wiring import connect, extract, ignore, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.digits import Digits
from snnrtl.spec.shared.layer import Steps
from snnrtl.spec.values import BIT, unsigned_range


class Scan(NamedTuple):
    steps: Steps
    passes: int = 1
    lowest_first: bool = False
    has_samples: bool = False  # the beats have a `tlast`


class Place:
    """Where a mask of spikes belongs. A field that has one value is None."""

    def __init__(self, spec: Scan) -> None:
        self.beat = counter(spec.steps.beats) if spec.steps.beats > 1 else None
        self.turn = counter(spec.passes) if spec.passes > 1 else None
        self.ends_plane = flag()
        self.ends_pass = flag() if spec.steps.bits > 1 else None
        self.ends_sample = flag() if spec.has_samples else None

    @property
    def wires(self) -> dict[str, Wire]:
        return {name: wire for name, wire in vars(self).items() if wire is not None}


@block
def _fill(
    clk: Wire, rst: Reset, beats: Stream, step: Stream, beat: Wire, half: Wire, count: int
) -> Instances:
    """Finds where to store each beat: an empty one is overwritten, but for a step's last.

    `step` offers the place of the last entry.
    """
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
    """Reads a stored step's entries in turn, again and again, until the last one is `done`."""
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
            reads.tvalid.next = not (ends_plane and done)

    # One condition clears it, which a flip-flop's own reset then does for nothing.
    @always(clk.posedge)
    def count() -> None:
        if step.tready or (reads.tready and ends_plane):
            reads.tdata.next = 0
        elif reads.tready:
            reads.tdata.next = reads.tdata + 1

    return decode, remember, advance, count


@block
def _planes_in_use(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    word: Wire,
    step: Stream,
    next_plane: Wire,
    plane: Wire,
    is_final: Wire,
    spec: Scan,
) -> Instances:
    """Goes through the planes in use. Plane 0 is the highest; the lowest is always read."""
    bits = spec.steps.bits
    lowest = bits - 1
    planes = [unsigned(len(word) // bits) for _ in range(lowest)]
    has_ones = [flag() for _ in planes]
    in_beat, in_step, in_use = unsigned(lowest), unsigned(lowest), unsigned(bits)
    highest, top, always_read = like(plane), like(plane), constant_flag(True)

    @always_seq(clk.posedge, reset=rst)
    def gather() -> None:
        if step.tvalid and step.tready:
            in_step.next = 0
        elif beats.tvalid and beats.tready:
            in_step.next = in_step | in_beat

    if spec.lowest_first:

        @always_comb
        def decode() -> None:
            is_final.next = plane == top

        @always(clk.posedge)
        def advance() -> None:
            if step.tready:
                plane.next = lowest
            elif next_plane:
                plane.next = plane - 1

    else:

        @always_comb
        def decode() -> None:
            is_final.next = plane == lowest

        @always(clk.posedge)
        def advance() -> None:
            if step.tready:
                plane.next = highest
            elif next_plane:
                plane.next = top if is_final else plane + 1

    return (
        decode,
        gather,
        advance,
        [extract(word, n * len(planes[n]), planes[n]) for n in range(lowest)],
        [any_of(planes[n], has_ones[n]) for n in range(lowest)],
        join(has_ones, in_beat),
        join([in_step, always_read], in_use),
        lowest_set(in_use, highest),
        register(clk, step.tready, highest, top),
    )


@block
def stored_masks(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    masks: Stream,
    place: Place,
    spec: Scan,
    whole: Wire | None = None,
) -> Instances:
    """Stores a step, and reads it back as masks with a bit for each lane, and their `place`.

    If each beat is a share of a `whole` one, the planes in use are those of the whole.
    """
    count, bits = spec.steps.beats, spec.steps.bits
    step, reads, now = Stream(counter(count)), Stream(counter(count)), Place(spec)
    beat, half, other_half = counter(count), flag(), flag()
    planes, stored_planes = like(beats.tdata), like(beats.tdata)
    numbered = [] if now.beat is None else [(beat, now.beat)]
    word = unsigned(len(planes) + len(beat) * len(numbered))
    stored, written, address = like(word), unsigned(len(beat) + 1), unsigned(len(beat) + 1)
    is_final = flag() if bits > 1 else constant_flag(True)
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
            done.next = is_final and last_turn

        instances.append(finish)
    if now.turn is not None:

        @always_comb
        def finish_pass() -> None:
            next_turn.next = next_plane and is_final

        instances += [finish_pass, cycle(clk, rst, next_turn, spec.passes, now.turn, last_turn)]

    if now.ends_sample is not None:
        latest = flag()
        instances += [
            register(clk, beats.tready, beats.tlast, latest),
            register(clk, step.tready, latest, now.ends_sample),
        ]

    flow = Dataflow(clk, reads.tready)
    mask = flow.held(Value(stored_planes, unsigned_range(len(planes)), 1, "planes"))
    if now.ends_pass is not None:
        seen = planes if whole is None else like(whole)
        instances += [
            [] if whole is None else [transpose(whole, Digits(bits), seen), ignore([seen])],
            _planes_in_use(clk, rst, beats, seen, step, next_plane, plane, is_final, spec),
            connect(is_final, now.ends_pass),
        ]
        chosen = Value(plane, range(bits), 0, "plane")
        mask = flow.apply("mask", pick_lane, unsigned_range(len(masks.tdata)), chosen, mask)
        mask = flow.held(mask)
    assert mask.stage
    # Only the beat's number comes out of the RAM.
    fields = (Value(wire, BIT, name == "beat", name) for name, wire in now.wires.items())
    late = [flow.at(mask.stage, field) for field in fields]
    return (
        instances,
        named("pipe", built(flow)),
        conveyor(clk, rst, reads, masks, mask.stage),
        [connect(*ends) for ends in zip(late, place.wires.values(), strict=True)],
        connect(mask.wire, masks.tdata),
    )


@module
def event_scan(
    clk: Wire, rst: Reset, beats: Stream, events: Stream, place: Place, spec: Scan
) -> Instances:
    """Turns a step into events: one for each lane whose bit is set, at `place`.

    Each plane has one more, which is its end: `tlast` is high, and so is `place.ends_plane`.
    """
    masks, scanned = Stream(unsigned(spec.steps.lanes)), Place(spec)
    marked = unsigned(spec.steps.lanes + 1)
    return (
        named("store", stored_masks(clk, rst, beats, masks, scanned, spec)),
        join([masks.tdata, scanned.ends_plane], marked),
        named("walk", each_set_bit(clk, rst, masks.carrying(marked), events)),
        [
            named(name, register(clk, masks.tready, wire, place.wires[name]))
            for name, wire in scanned.wires.items()
        ],
    )


def event_number(flow: Dataflow, events: Stream, place: Place, spec: Scan) -> Value:
    """An event's place in the step; each pass counts on from the one before."""
    steps = spec.steps
    lanes = range(min(steps.lanes + 1, 1 << len(events.tdata)))
    terms = [(Value(events.tdata, lanes, 0, "lane"), 0)]
    for name, wire, states, factor in (
        ("beat", place.beat, steps.beats, steps.lanes),
        ("turn", place.turn, spec.passes, steps.size),
    ):
        shifts = [shift for shift in range(factor.bit_length()) if factor >> shift & 1]
        terms += [] if wire is None else [(Value(wire, range(states), 0, name), n) for n in shifts]
    return flow.total("number", [(flow.held(value), shift) for value, shift in terms])
