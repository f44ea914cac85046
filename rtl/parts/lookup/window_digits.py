"""A sliding window of counts, one digit at a time. It starts at the highest that is not zero."""

from collections.abc import Sequence

from myhdl import always, always_comb, block

from snnrtl.rtl.line_buffer import scanned_columns, sliding_columns
from snnrtl.rtl.parts.integration.planes import transpose
from snnrtl.rtl.parts.memory import shift_register
from snnrtl.rtl.parts.module import module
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
from snnrtl.rtl.parts.stream import Stream, handshake, stage
from snnrtl.rtl.parts.wiring import connect, ignore, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.digits import Digits
from snnrtl.spec.shared.raster import Raster


@block
def _digits_in_use(counts: Wire, digits: Digits, used: Wire) -> Instances:
    """Tells of each digit but the lowest whether any count has it above zero."""
    size = len(counts) // digits.count_bits * digits.bits
    planes, word = [unsigned(size) for _ in range(digits.places)], unsigned(size * digits.places)
    found = [flag() for _ in planes[:-1]]
    return (
        transpose(counts, digits, word),
        split(word, planes),
        [named(f"digit{n}", any_of(planes[n], found[n])) for n in range(len(found))],
        ignore([planes[-1]]),
        join(found, used),
    )


@block
def _in_any(words: Sequence[Wire], found: Wire) -> Instances:
    """ORs several pixels' or columns' flags, digit by digit."""
    width, every = len(found), unsigned(sum(map(len, words)))
    bits, lowest = [flag() for _ in range(width)], sum(1 << n for n in range(0, len(every), width))
    return (
        join(words, every),
        [named(f"digit{n}", any_of(every, bits[n], lowest << n)) for n in range(width)],
        join(bits, found),
    )


@block
def _judged_columns(
    clk: Wire, rst: Reset, pixels: Stream, columns: Stream, raster: Raster, digits: Digits
) -> Instances:
    """Gives each column with the digits that it uses, as `tuser`. Those of a pixel stay with it."""
    used, rows = like(columns.tuser), range(raster.rows.kernel)
    judged = pixels.carrying(unsigned(len(pixels.tdata) + len(used)))
    scanned = columns.carrying(unsigned(len(judged.tdata) * len(rows)), tlast=columns.tlast)
    counts, flags = ([like(wire) for _ in rows] for wire in (pixels.tdata, used))
    return (
        named("pixel", _digits_in_use(pixels.tdata, digits, used)),
        join([pixels.tdata, used], judged.tdata),
        scanned_columns(clk, rst, judged, scanned, raster, wrapped_ram),
        split(scanned.tdata, [wire for row in rows for wire in (counts[row], flags[row])]),
        join(counts, columns.tdata),
        _in_any(flags, columns.tuser),
    )


@block
def _in_latest(clk: Wire, columns: Stream, count: int, found: Wire) -> Instances:
    """ORs the flags of the column that enters a window with those of the columns that stay."""
    if count == 1:
        return connect(columns.tuser, found)
    older, slides = unsigned(len(found) * (count - 1)), flag()
    return (
        handshake(columns, slides),
        shift_register(clk, slides, columns.tuser, older),
        _in_any([older, columns.tuser], found),
    )


@module
def window_digits(
    clk: Wire, rst: Reset, pixels: Stream, planes: Stream, raster: Raster, digits: Digits
) -> Instances:
    """Turns pixels into windows, and gives each digit by digit, less its leading zeros.

    The digits are picked from the window's own register. A register ahead of it holds the next
    column, so that the first digit is known as the window begins.
    """
    column = unsigned(len(pixels.tdata) * raster.rows.kernel)
    judged = Stream(column, tuser=unsigned(digits.places - 1), tlast=flag())
    columns, windows = judged.twin(), Stream(unsigned(len(pixels.tdata) * raster.taps))
    used, due = like(judged.tuser), unsigned(digits.places)
    digit, first, before_last = counter(digits.places), counter(digits.places), digits.places - 2
    word, lowest_is_due = unsigned(len(planes.tdata) * digits.places), constant_flag(True)

    @always_comb
    def flow() -> None:
        planes.tvalid.next = windows.tvalid
        windows.tready.next = planes.tready and planes.tlast

    @always(clk.posedge)
    def next_digit() -> None:
        if columns.tready:
            digit.next = first
            planes.tlast.next = used == 0
        elif planes.tready:
            digit.next = digit + 1
            planes.tlast.next = digit == before_last

    return (
        flow,
        next_digit,
        named("column", _judged_columns(clk, rst, pixels, judged, raster, digits)),
        named("ahead", stage(clk, rst, judged, columns)),
        sliding_columns(clk, rst, columns, windows, raster),
        named("window", _in_latest(clk, columns, raster.columns.kernel, used)),
        join([used, lowest_is_due], due),
        lowest_set(due, first),
        transpose(windows.tdata, digits, word),
        pick_lane(digit, word, planes.tdata),
    )
