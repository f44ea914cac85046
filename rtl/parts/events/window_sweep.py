"""Slides a window along the columns that have spikes, and jumps over the rest."""

from functools import partial

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.arithmetic import reaches
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest
from snnrtl.rtl.parts.events.numbering import divided, is_step_end, weighted
from snnrtl.rtl.parts.events.records import Record
from snnrtl.rtl.parts.events.rounds import Windows
from snnrtl.rtl.parts.events.spike_list import shifted_in, sliding_run
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import any_of, gate
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import resize, split
from snnrtl.spec.event_conv_layer import EventConvLayerSpec
from snnrtl.spec.shared.raster import Axis
from snnrtl.spec.values import unsigned_range


@block
def _stays_in_view(
    clk: Wire, rst: Reset, shift: Wire, enters: Wire, is_filled: Wire, is_live: Wire, kept: int
) -> Instances:
    """Tells whether any of the latest `kept` columns has a spike."""
    occupied, slid, has_spikes = unsigned(kept), unsigned(kept), flag()

    @always_seq(clk.posedge, reset=rst)
    def slide() -> None:
        if shift:
            occupied.next = slid
            is_live.next = slid != 0

    return slide, gate(enters, is_filled, has_spikes), shifted_in(has_spikes, occupied, slid)


@block
def _slide(
    clk: Wire, rst: Reset, columns: Record, shifts: Stream, window: Record, spec: EventConvLayerSpec
) -> Instances:
    """Moves the window by a column while it would keep a spike, and else to the next column.

    `window.row` is its lowest row, `beyond` the column to its right, and `length` what entered.
    In a row that the stride plainly skips, it goes from column to column.
    """
    width, (mask, phase) = spec.kernel[1], spec.rows_with_windows
    is_skipped, row_bits = flag(), len(window.row)
    row, column = like(window.row), unsigned(len(columns.pixel) - len(window.row))
    wide, newest = like(window.beyond), like(window.beyond)
    enters, shift, is_filled = flag(), flag(), flag()
    is_live = flag() if width > 1 else constant_flag(False)

    @always_comb
    def meet() -> None:
        shifts.tvalid.next = columns.tvalid
        enters.next = not is_live or (
            not columns.ends_step and row == window.row and (is_skipped or wide == window.beyond)
        )
        newest.next = window.beyond if is_live else wide

    @always_comb
    def take() -> None:
        columns.tready.next = shifts.tready and enters

    @always(clk.posedge)
    def move() -> None:
        if shift:
            window.beyond.next = newest + 1
            window.length.next = columns.length if enters else 0
            window.has_spikes.next = is_live or is_filled
            window.ends_step.next = columns.ends_step and not is_live
            if not is_live:
                window.row.next = row
                is_skipped.next = (row & intbv(mask)[row_bits:]) != intbv(phase)[row_bits:]

    return (
        (meet, take, move),
        handshake(shifts, shift),
        split(columns.pixel, [column, row]),
        resize(column, wide),
        any_of(columns.length, is_filled),
        [_stays_in_view(clk, rst, shift, enters, is_filled, is_live, width - 1)]
        if width > 1
        else [],
    )


@block
def _on_grid(place: Wire, phase: Wire, found: Wire, places: range) -> Instances:
    """Tells whether a place is one of those, given its remainder by their step."""
    signed_place, from_first, past_last = signed(len(place) + 1), flag(), flag()
    own = places[0] % places.step

    @always_comb
    def drive() -> None:
        found.next = from_first and not past_last and phase == own

    return (
        drive,
        resize(place, signed_place),
        named("first", reaches(signed_place, places[0], from_first)),
        named("last", reaches(signed_place, places[-1] + 1, past_last)),
    )


@block
def _select(clk: Wire, rst: Reset, places: Record, windows: Windows, count: int) -> Instances:
    """Offers the windows that the layer has, and a step's end unless its last window was one."""
    has_ended, is_wanted, is_last, taken = flag(), flag(), flag(), flag()

    @always_comb
    def decode() -> None:
        is_wanted.next = places.has_spikes and places.on_row and places.on_column
        places.tready.next = windows.tready

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if places.tready:
            windows.tvalid.next = places.tvalid and (
                is_wanted or (places.ends_step and not has_ended)
            )
        if taken:
            has_ended.next = is_last if is_wanted else has_ended and not places.ends_step

    return (
        decode,
        control,
        handshake(places, taken),
        is_step_end(places.number, count, is_last),
        register(clk, places.tready, places.number, windows.number),
        register(clk, places.tready, places.edge, windows.edge),
    )


def _ends(axis: Axis, offset: int) -> range:
    """The last row, or column, of each window, plus an offset."""
    first = axis.kernel - 1 - axis.padding + offset
    return range(first, first + axis.windows * axis.stride, axis.stride)


def _placed(flow: Dataflow, window: Record, spec: EventConvLayerSpec) -> dict[str, Value]:
    """Whether the layer has a window there, and which."""
    shape, raster = spec.gathering, spec.raster
    found = {
        name: Value(wire, unsigned_range(len(wire)), 1, name)
        for name, wire in window.payload.items()
    }
    row, beyond, terms, first = found.pop("row"), found.pop("beyond"), [], 0
    for name, place, ends, factor in (
        ("on_row", row, _ends(raster.rows, 0), raster.columns.windows * shape.beats),
        ("on_column", beyond, _ends(raster.columns, 1), shape.beats),
    ):
        index, phase = divided(flow, place.name, place, ends.step)
        found[name] = flow.test(name, partial(_on_grid, places=ends), place, phase)
        terms.append((index, factor))
        first += ends[0] // ends.step * factor
    found["number"] = weighted(flow, "number", terms[::-1], -first, shape.number_bits)
    found["edge"] = weighted(flow, "edge", [(beyond, spec.channels)], -shape.run, shape.place_bits)
    return found


@block
def window_sweep(
    clk: Wire, rst: Reset, columns: Record, windows: Windows, spec: EventConvLayerSpec
) -> Instances:
    """Gives the windows that have a spike, in raster order."""
    shape, width, shifts, shift = spec.gathering, spec.kernel[1], Stream(), flag()
    window = Record(
        row=counter(spec.swept[0]),
        beyond=counter(spec.swept[1] + 1),
        length=like(columns.length),
        has_spikes=flag(),
        ends_step=flag(),
    )
    flow = Dataflow(clk, shifts.tready)
    found = _placed(flow, window, spec)
    depth = max(2, latest(*found.values()) or 0)
    places = Record(**{name: flow.at(depth, value) for name, value in found.items()})
    lengths = [unsigned(spec.channels.bit_length()) for _ in windows.runs]
    return (
        _slide(clk, rst, columns, shifts, window, spec),
        named("pipe", built(flow)),
        conveyor(clk, rst, shifts, places, depth),
        _select(clk, rst, places, windows, (shape.windows - 1) * shape.beats + 1),
        handshake(places, shift),
        split(places.length, lengths),
        [
            named(f"row{n}", sliding_run(clk, rst, shift, lengths[n], run, width))
            for n, run in enumerate(windows.runs)
        ],
    )
