"""A ring that lists a layer's input spikes in the order of their coming.

The spikes under one row of a window are then a run of neighbours in the list, and two addresses
say where it lies. They follow from how many spikes each pixel has: its length.
"""

from collections.abc import Callable
from functools import partial

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest
from snnrtl.rtl.parts.events.numbering import is_step_end
from snnrtl.rtl.parts.events.records import Record
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import any_of, gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import connect, cut, extract, join
from snnrtl.spec.shared.gathering import SECTION_BITS, Gathering, GatherSpec
from snnrtl.spec.values import unsigned_range


class Run:
    """Where the spikes under one row of a window lie. `final` has only the last one's low bits."""

    def __init__(self, shape: Gathering) -> None:
        self.start = unsigned(shape.list_bits)
        self.final = unsigned(shape.run_bits, (1 << shape.run_bits) - 1)
        self.has_spikes = flag()
        self.gets_spikes = flag()  # it will have them after a shift


def spike_stream(shape: Gathering) -> Record:
    """Into the list. A spike's `place` is in its row of the map; `surplus` is its count less 1."""
    surplus = {"surplus": unsigned(shape.surplus_bits)} if shape.surplus_bits else {}
    return Record(place=unsigned(shape.place_bits), **surplus)


@block
def _less_one(count: Wire, surplus: Wire) -> Instances:
    """Takes one from a count."""
    low_bits = like(surplus)

    @always_comb
    def drive() -> None:
        surplus.next = low_bits - 1

    return drive, cut(count, 0, low_bits)


@block
def _ends_step(size: int, number: Wire, at_end: Wire) -> Instances:
    """Finds a step's last event."""
    return is_step_end(number, size, at_end)


@block
def section_of(address: Wire, section: Wire) -> Instances:
    """Gives the part of the list that an address lies in."""
    return extract(address, len(address) - SECTION_BITS, section)


@block
def list_tail(clk: Wire, rst: Reset, spikes: Stream, oldest: Wire, tail: Wire) -> Instances:
    """Gives each spike its address, and stops short of the section of the `oldest` in use."""
    section, following = like(oldest), like(oldest)

    @always_comb
    def look_ahead() -> None:
        following.next = section + 1

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        spikes.tready.next = following != oldest
        if spikes.tvalid and spikes.tready:
            tail.next = tail + 1

    return look_ahead, advance, section_of(tail, section)


@block
def _pixel_lengths(
    clk: Wire, rst: Reset, events: Record, spikes: Stream, pixels: Record
) -> Instances:
    """Passes on the events that are spikes, and counts those of each pixel.

    A pixel is complete when an event of another comes, or with the end of its step. `pixels` goes
    to a queue: its offer does not hold.
    """
    is_open, is_left, goes_on, taken = flag(), flag(), flag(), flag()
    before, more = like(pixels.length), like(pixels.length)

    @always_comb
    def compare() -> None:
        is_left.next = events.pixel != pixels.pixel

    @always_comb
    def offer() -> None:
        events.tready.next = spikes.tready and pixels.tready
        spikes.tvalid.next = events.tvalid and events.is_spike and pixels.tready
        pixels.tvalid.next = is_open and (
            pixels.ends_step or (events.tvalid and spikes.tready and is_left)
        )
        goes_on.next = is_open and not (pixels.ends_step or is_left)

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        is_open.next = taken or (is_open and not (pixels.ends_step and pixels.tready))

    return (
        compare,
        offer,
        control,
        handshake(events, taken),
        gate(goes_on, pixels.length, before),
        add(before, events.is_spike, more),
        register(clk, taken, more, pixels.length),
        register(clk, taken, events.pixel, pixels.pixel),
        register(clk, taken, events.ends_step, pixels.ends_step),
    )


@block
def take_events(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    spikes: Record,
    pixels: Record,
    spec: GatherSpec,
    locate: Callable[[Dataflow, Value], tuple[Value, Value]],
) -> Instances:
    """Parts events into spikes and pixels. `locate` gives a number's pixel, and its place."""
    flow, shape, size = Dataflow(clk, beats.tready), spec.gathering, spec.input.size
    count = Value(beats.tdata, spec.input_range, 0, "count")
    number = Value(beats.tuser, spec.input.numbers, 0, "number")
    pixel, place = locate(flow, number)
    fields = {
        "pixel": pixel,
        "is_spike": flow.test("is_spike", any_of, count),
        "ends_step": flow.test("ends_step", partial(_ends_step, size), number),
        "place": flow.sized(place, unsigned_range(shape.place_bits)),
    }
    if shape.surplus_bits:
        fields["surplus"] = flow.apply("surplus", _less_one, range(spec.max_input), count)
    depth = max(1, latest(*fields.values()) or 0)
    events = Record(**{name: flow.at(depth, value) for name, value in fields.items()})
    return (
        named("pipe", built(flow)),
        conveyor(clk, rst, beats, events, depth),
        _pixel_lengths(clk, rst, events, spikes, pixels),
        [connect(events.payload[name], wire) for name, wire in spikes.payload.items()],
    )


@block
def shifted_in(newest: Wire, row: Wire, slid: Wire) -> Instances:
    """A row of values without its oldest, which is in the low bits, and with one more."""
    both = unsigned(len(row) + len(newest))
    return join([row, newest], both), cut(both, len(newest), slid)


@block
def sliding_run(
    clk: Wire, rst: Reset, shift: Wire, length: Wire, run: Run, pixels: int
) -> Instances:
    """Follows the run of the latest `pixels`. With each `shift` one of this `length` enters."""
    lengths, slid = (unsigned(pixels * len(length)) for _ in range(2))
    leaving, entering, start, final = (
        like(length),
        like(run.final),
        like(run.start),
        like(run.final),
    )

    @always_seq(clk.posedge, reset=rst)
    def slide() -> None:
        if shift:
            lengths.next = slid
            run.has_spikes.next = run.gets_spikes
            run.start.next = start
            run.final.next = final

    return (
        slide,
        any_of(slid, run.gets_spikes),
        shifted_in(length, lengths, slid),
        extract(lengths, 0, leaving),
        cut(length, 0, entering),
        add(run.start, leaving, start),
        add(run.final, entering, final),
    )
