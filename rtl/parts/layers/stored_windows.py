"""Windows that are read from a RAM of whole rows, a few channels a beat.

It needs neither a register for the window nor a multiplexer behind one, and its spare rows are a
queue. The rows lie one after another, round and round.
"""

from functools import partial

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import either, first_that_holds, pick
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
from snnrtl.rtl.parts.stages import delayed_valid
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import connect, cut, ignore, join
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.banks import WindowStore
from snnrtl.spec.shared.raster import Axis
from snnrtl.spec.values import unsigned_range


class Count:
    """A counter that a `step` moves. It `wraps` on a step at its end."""

    def __init__(self, step: Wire, length: int, stride: int = 1) -> None:
        self.step, self.length, self.stride = step, length, stride
        self.position = counter((length - 1) * stride + 1)
        self.at_end, self.wraps = flag(length == 1), flag()

    def value(self, name: str) -> Value:
        return Value(self.position, range((self.length - 1) * self.stride + 1), 0, name)


@block
def _counting(clk: Wire, rst: Reset, count: Count) -> Instances:
    """Moves a count. Its `at_end` is a flip-flop, since many of them are chained."""
    stride, is_long = count.stride * (count.length > 1), constant_flag(count.length > 1)
    before_end = max(0, count.length - 2) * stride

    @always_comb
    def carry() -> None:
        count.wraps.next = count.step and count.at_end

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if count.step and is_long:
            count.position.next = 0 if count.at_end else count.position + stride
            count.at_end.next = not count.at_end and count.position == before_end

    return carry, advance


@block
def _running_total(
    clk: Wire, rst: Reset, step: Wire, cases: list[tuple[Wire, int]], otherwise: int, total: Wire
) -> Instances:
    """At each `step`, adds the number of the first case that holds, or else `otherwise`."""
    change, more = like(total), like(total)

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if step:
            total.next = more

    return advance, first_that_holds(cases, otherwise, change), add(total, change, more)


@block
def _row_control(
    clk: Wire,
    rst: Reset,
    written: Wire,
    issued: Wire,
    top: Count,
    rows: Axis,
    capacity: int,
    has_room: Wire,
    may_read: Wire,
) -> Instances:
    """Starts a row of windows when its rows are `written`, and frees them when `top` moves on."""
    to_next_map = rows.size - (rows.windows - 1) * rows.stride
    # `ahead` counts the rows written from a window's top on, plus this.
    bias = max(rows.stride, to_next_map)
    full, enough, map_end = capacity + bias, rows.kernel + bias, rows.size + rows.padding + bias
    ahead = counter(full + rows.kernel + 1, rows.padding + bias)
    reached = counter(map_end + full + rows.padded_size + 1)
    change, fewer, is_busy = like(ahead), like(ahead), flag()

    @always_comb
    def decode() -> None:
        has_room.next = ahead < full
        fewer.next = ahead + change if top.step else ahead

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        ahead.next = fewer + 1 if written else fewer
        if not is_busy:
            is_busy.next = ahead >= enough or reached >= map_end
            may_read.next = ahead >= enough or reached >= map_end
        elif top.step:
            is_busy.next = False
        elif issued:
            may_read.next = False

    freeing = first_that_holds([(top.at_end, -to_next_map)], -rows.stride, change)
    return decode, control, freeing, add(ahead, top.position, reached)


def _is_outside(flow: Dataflow, name: str, corner: Count, tap: Count, axis: Axis) -> Value:
    """Whether a tap lies on the padding."""
    place = flow.held(flow.add(name, corner.value(f"{name}_corner"), tap.value(f"{name}_tap")))
    before = flow.exceeds(f"{name}_before", flow.constant("first", axis.padding), place)
    last = flow.constant("last", axis.padding + axis.size - 1)
    return flow.test(f"{name}_outside", either, before, flow.exceeds(f"{name}_after", place, last))


@block
def _rotated(step: int, amount: Wire, word: Wire, result: Wire) -> Instances:
    """Rotates a word towards its low end, by an `amount` of steps of so many bits."""
    twice, options = unsigned(2 * len(word)), [like(word) for _ in range(1 << len(amount))]
    cuts = [cut(twice, n * step % len(word), options[n]) for n in range(len(options))]
    return join([word, word], twice), cuts, pick(amount, options, result)


@module
def stored_windows(
    clk: Wire, rst: Reset, beats: Stream, windows: Stream, store: WindowStore
) -> Instances:
    """Turns maps into windows, both a few channels a beat."""
    (rows, columns), parts, depth = store.raster, store.parts, store.depth
    line, taps, entry = columns.size * parts, Stream(), like(beats.tdata)
    stored, issued, row_is_read = flag(), flag(), flag()
    filling, tail = Count(stored, line), counter(depth)
    part = Count(issued, parts)
    tap_x = Count(part.wraps, columns.kernel)
    tap_y = Count(tap_x.wraps, rows.kernel)
    left = Count(tap_y.wraps, columns.windows, columns.stride)
    top = Count(row_is_read, rows.windows, rows.stride)
    counts = {"filling": filling, "part": part, "tap_x": tap_x, "tap_y": tap_y}
    counts |= {"left": left, "top": top}

    # From a window's last beat to the first of the same window, and then to that of a later one.
    back = 1 - (rows.kernel - 1) * line - columns.kernel * parts
    next_row = back + rows.stride * line - (columns.windows - 1) * columns.stride * parts
    next_map = next_row + (rows.size - rows.windows * rows.stride) * line
    ends_line, ends_window, ends_row, ends_map = (flag() for _ in range(4))
    jumps = [(ends_map, next_map), (ends_row, next_row)]
    jumps += [(ends_window, back + columns.stride * parts)]
    jumps += [(ends_line, 1 + line - columns.kernel * parts)]
    head = counter(depth, -(rows.padding * line + columns.padding * parts) % depth)

    @always_comb
    def decode() -> None:
        line_ends = part.at_end and tap_x.at_end
        ends_line.next = line_ends
        ends_window.next = line_ends and tap_y.at_end
        ends_row.next = line_ends and tap_y.at_end and left.at_end
        ends_map.next = line_ends and tap_y.at_end and left.at_end and top.at_end

    flow = Dataflow(clk, taps.tready)
    padded = [
        _is_outside(flow, *each)
        for each in (("y", top, tap_y, rows), ("x", left, tap_x, columns))
        if each[-1].padding
    ]
    outside = [flow.test("outside", either, padded[0], padded[-1])] if padded else []
    clear = flow.at(2, outside[0]) if outside else False
    beat = flow.held(Value(entry, unsigned_range(len(entry)), 3, "beat"))
    if store.rotation_bits:
        diagonal = flow.add("diagonal", tap_x.value("tap_x"), tap_y.value("tap_y"))
        amount = flow.low_bits(diagonal, 0, store.rotation_bits)
        rotate = partial(_rotated, len(entry) // store.groups)
        beat = flow.held(flow.apply("rotated", rotate, beat.values, amount, beat))
    assert beat.stage
    address = flow.at(2, Value(head, range(depth), 0, "address"))
    is_last = flag()

    @always_comb
    def free() -> None:
        row_is_read.next = is_last and taps.tready

    @always_seq(clk.posedge, reset=rst)
    def fill() -> None:
        if stored:
            tail.next = tail + 1

    flags = beats.tready, taps.tvalid
    return (
        decode,
        free,
        fill,
        ignore([top.wraps]),
        handshake(beats, stored),
        handshake(taps, issued),
        [named(name, _counting(clk, rst, count)) for name, count in counts.items()],
        named(
            "rows",
            _row_control(clk, rst, filling.wraps, left.wraps, top, rows, depth // line, *flags),
        ),
        named("head", _running_total(clk, rst, issued, jumps, 1, head)),
        named("pipe", built(flow)),
        named("last", delayed_valid(flow.stage.of_depth(2), rst, left.wraps, is_last)),
        conveyor(clk, rst, taps, windows, beat.stage),
        wrapped_ram(clk, stored, tail, beats.tdata, address, entry, taps.tready, depth, clear),
        connect(beat.wire, windows.tdata),
    )
