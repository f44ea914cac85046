"""Pools a stream of events. Each is merged into its window, in a store of one row of windows."""

from functools import partial

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add, exceeds
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest
from snnrtl.rtl.parts.events.merging_store import merging_store
from snnrtl.rtl.parts.events.numbering import divided, is_step_end, multiplied, without_zero_beats
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.lanes import each_lane
from snnrtl.rtl.parts.layers.link import extended
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    number,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, conveyor, pass_through, skid_buffer
from snnrtl.rtl.parts.wiring import connect, cut, join, resize, split
from snnrtl.rtl.pool import pooled
from snnrtl.spec.event_pool_layer import EventPoolLayerSpec
from snnrtl.spec.values import BIT, unsigned_range


class _Place:
    """Where an event belongs, beside its word's address."""

    def __init__(self, spec: EventPoolLayerSpec) -> None:
        self.row = counter(spec.raster.rows.windows)
        self.is_inside, self.ends_step = flag(), flag()


@block
def _side_by_side(low: Wire, high: Wire, word: Wire) -> Instances:
    """Joins two digits of a number."""
    return join([low, high], word)


def _counted(flow: Dataflow, name: str, high: Value, low: Value, sizes: tuple[int, int]) -> Value:
    """The place of an item in a table of so many rows and columns. Beyond it, any number."""
    high, low = (
        flow.sized(digit, range(size)).within(range(size))
        for digit, size in zip((high, low), sizes, strict=True)
    )
    places = range(sizes[0] * sizes[1])
    if 1 in sizes:
        used, unused = (low, high) if sizes[0] == 1 else (high, low)
        flow.drop(unused)
        return used
    if sizes[1].bit_count() == 1:
        return flow.apply(name, _side_by_side, places, low, high)
    place = flow.add(name, multiplied(flow, f"{name}_base", high, sizes[1]), low)
    return flow.held(flow.sized(place, places))


@block
def _inside(row: Wire, column: Wire, is_inside: Wire, shape: tuple[int, int]) -> Instances:
    """Tells whether a pixel lies in a window. One that is left over is just beyond the last."""
    in_rows, in_columns = flag(), flag()

    @always_comb
    def drive() -> None:
        is_inside.next = in_rows and in_columns

    return drive, _below(row, shape[0], in_rows), _below(column, shape[1], in_columns)


@block
def _below(place: Wire, limit: int, is_below: Wire) -> Instances:
    """Tells whether a number, which is at most `limit`, is less."""
    wide = like(place, len(place) + 1)

    @always_comb
    def drive() -> None:
        is_below.next = wide != limit

    return drive, resize(place, wide)


@block
def _located(
    clk: Wire, rst: Reset, beats: Stream, events: Stream, place: _Place, spec: EventPoolLayerSpec
) -> Instances:
    """Divides each beat's number down to its row of windows, and its word in that row.

    A step's last beat always goes to the last word, and as zeros if its pixel is left over.
    """
    flow, ends_step = Dataflow(clk, beats.tready), flag()
    pixel, part = divided(
        flow, "pixel", Value(beats.tuser, range(spec.input.beats), 0, "number"), spec.pixel_beats
    )
    y, x = divided(flow, "y", pixel, spec.width)
    row, tap_row = divided(flow, "row", y, spec.kernel[0])
    column, tap_column = divided(flow, "column", x, spec.kernel[1])
    flow.drop(tap_row)
    flow.drop(tap_column)
    shape, at_end = spec.raster.shape, Value(ends_step, BIT, 0, "ends_step")
    word = _counted(flow, "word", column, part, (shape[1], spec.pixel_beats))
    is_inside = flow.constant("is_inside", 1) if not spec.raster.leaves_pixels else None
    if is_inside is None:
        is_inside = flow.test("is_inside", partial(_inside, shape=shape), row, column)
        row = flow.sized(row, range(shape[0])).within(range(shape[0]))
        row = flow.choose("row", at_end, row, flow.constant("last_row", shape[0] - 1))
        word = flow.choose("word", at_end, word, flow.constant("last_word", spec.row_words - 1))
    depth = max(1, latest(row, word, is_inside) or 0)
    values = Value(beats.tdata, unsigned_range(len(beats.tdata)), 0, "values")
    outputs = (
        (values, events.tdata),
        (word, events.tuser),
        (Value(beats.tlast, BIT, 0, "last"), events.tlast),
        (row, place.row),
        (is_inside, place.is_inside),
        (at_end, place.ends_step),
    )
    return (
        is_step_end(beats.tuser, spec.input.beats, ends_step),
        [connect(flow.at(depth, value), wire) for value, wire in outputs],
        named("pipe", built(flow)),
        conveyor(clk, rst, beats, events, depth),
    )


@block
def _row_by_row(
    clk: Wire, rst: Reset, events: Stream, place: _Place, orders: Stream, tag: Wire
) -> Instances:
    """Has the store emptied before an event of another row, and after a step's last.

    The `tag` is the row that it holds, and whether the sample ends with that.
    """
    row, ends_sample = like(place.row), flag()
    is_open, is_closing, counts, empties = flag(), flag(), flag(), flag()

    @always_comb
    def decode() -> None:
        counts.next = events.tvalid and (place.is_inside or place.ends_step)

    @always_comb
    def compare() -> None:
        empties.next = is_closing or (is_open and counts and place.row != row)

    @always_comb
    def steer() -> None:
        orders.tvalid.next = is_closing or counts
        orders.tlast.next = empties
        events.tready.next = orders.tready and not empties

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if orders.tvalid and orders.tready:
            is_open.next = not empties
            is_closing.next = place.ends_step and not empties

    @always(clk.posedge)
    def note() -> None:
        if orders.tvalid and orders.tready:
            row.next = place.row
            ends_sample.next = events.tlast

    return decode, compare, steer, control, note, join([row, ends_sample], tag)


@module
def merging_lane(stored: Wire, value: Wire, merged: Wire, mode: str, has_sign: bool) -> Instances:
    """Gives the sum, or the larger, of one channel's value and what its window holds."""
    old, new, result = (number(len(merged), has_sign) for _ in range(3))
    return (
        [connect(stored, old), connect(value, new)],
        add(old, new, result) if mode == "sum" else pooled([old, new], mode, None, result),
        connect(result, merged),
    )


@module
def signed_max_lane(
    is_first: Wire, is_full: Wire, stored: Wire, value: Wire, merged: Wire
) -> Instances:
    """Gives the larger of two values; but the new one if it is first, and the old if it is full."""
    old, new = (number(len(merged), True) for _ in range(2))
    is_larger, wins = flag(), flag()

    @always_comb
    def judge() -> None:
        wins.next = is_first or (is_larger and not is_full)

    return (
        [judge, connect(stored, old), connect(value, new)],
        exceeds(new, old, is_larger),
        choose(wins, stored, value, merged),
    )


@block
def _merged(stored: Wire, event: Wire, merged: Wire, spec: EventPoolLayerSpec) -> Instances:
    """Pools one more beat into a word. A zero that is no pixel stands for those left out."""
    if not spec.count_bits:
        shared = {"mode": spec.mode, "has_sign": spec.min_input < 0}
        lanes = {"stored": stored, "value": event}, {"merged": merged}
        return named("", each_lane("lane", merging_lane, spec.lanes, shared, *lanes))
    old, new, result = (unsigned(spec.word_bits - spec.count_bits) for _ in range(3))
    count, more, total = (unsigned(spec.count_bits) for _ in range(3))
    is_first, is_full, taps = flag(), flag(), spec.raster.taps

    @always_comb
    def decode() -> None:
        is_first.next = count == 0
        is_full.next = count == taps

    flags = {"is_first": is_first, "is_full": is_full}
    lanes = {"stored": old, "value": new}, {"merged": result}
    return (
        [decode, split(stored, [old, count]), split(event, [new, more])],
        add(count, more, total),
        named("", each_lane("lane", signed_max_lane, spec.lanes, flags, *lanes)),
        join([result, total], merged),
    )


@block
def _as_word(events: Stream, is_inside: Wire, word: Wire, spec: EventPoolLayerSpec) -> Instances:
    """Gives a beat's values the bits of the results, and with a signed maximum a count of 1."""
    values, whole = unsigned(spec.lanes * spec.output.bits), like(word)
    counts = [unsigned(spec.count_bits)] if spec.count_bits else []
    return (
        extended(events.tdata, spec.input, values),
        [tie(1, count) for count in counts],
        join([values, *counts], whole),
        gate(is_inside, whole, word),
    )


@block
def _numbered(
    clk: Wire, rst: Reset, words: Stream, tag: Wire, results: Stream, spec: EventPoolLayerSpec
) -> Instances:
    """Makes an output beat of each word that leaves the store."""
    rows, flow = spec.raster.rows.windows, Dataflow(clk, words.tready)
    row, ends_sample, values, at_end = counter(rows), flag(), like(results.tdata), flag()
    digits = Value(row, range(rows), 0, "row"), Value(words.tuser, range(spec.row_words), 0, "word")
    place = _counted(flow, "number", *digits, (rows, spec.row_words))
    depth = place.stage or 0
    last = flow.at(depth, Value(ends_sample, BIT, 0, "ends_sample"))
    late = flow.at(depth, Value(values, unsigned_range(len(values)), 0, "values"))
    handshakes = (
        each.without("tdata").without("tuser").without("tlast") for each in (words, results)
    )

    @always_comb
    def end() -> None:
        results.tlast.next = last and at_end

    return (
        [end, split(tag, [row, ends_sample]), cut(words.tdata, 0, values)],
        named("pipe", built(flow)),
        conveyor(clk, rst, words, results, depth) if depth else pass_through(*handshakes),
        [connect(late, results.tdata), connect(place.wire, results.tuser)],
        is_step_end(results.tuser, spec.output.beats, at_end),
    )


@block
def pooled_events(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: EventPoolLayerSpec
) -> Instances:
    """Takes a beat a cycle, and pauses after each row of windows to give those that it touched."""
    events = Stream(like(beats.tdata), tuser=counter(spec.row_words), tlast=flag())
    orders = Stream(unsigned(spec.word_bits), tuser=events.tuser, tlast=flag())
    place, words = _Place(spec), orders.without("tlast").twin()
    tag, word_tag = (unsigned(len(place.row) + 1) for _ in range(2))
    merge = partial(_merged, spec=spec)
    return (
        named("place", _located(clk, rst, beats, events, place, spec)),
        _as_word(events, place.is_inside, orders.tdata, spec),
        named("rows", _row_by_row(clk, rst, events, place, orders, tag)),
        named(
            "store", merging_store(clk, rst, orders, tag, words, word_tag, merge, spec.row_words)
        ),
        named("output", _numbered(clk, rst, words, word_tag, results, spec)),
    )


@module
def event_pool_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: EventPoolLayerSpec
) -> Instances:
    """Gives the sum, or the largest value, of each window that has an event."""
    results = m_axis.twin()
    kept = results.branch()
    return (
        named("datapath", pooled_events(clk, rst, s_axis, results, spec)),
        without_zero_beats(results, kept, spec.output.beats),
        skid_buffer(clk, rst, kept, m_axis),
    )
