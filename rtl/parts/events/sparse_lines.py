"""A line buffer for the pixels that have spikes. Empty pixels and empty rows take no cycle.

A column is a pixel and those above it, as many as the kernel has rows. Each column goes into a
queue, to come back one row lower; that queue and the new pixels are merged by their places.
"""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import exceeds
from snnrtl.rtl.parts.events.records import Record, long_queue
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.wiring import cut, join


@block
def _merge(
    clk: Wire,
    rst: Reset,
    pixels: Record,
    above: Record,
    lowered: Record,
    columns: Record,
    has_pixel: Wire,
    has_above: Wire,
    moves: Wire,
) -> Instances:
    """Decides in one cycle which parts the next column has, and `moves` it in another.

    After a step's last pixel the queue runs dry, and then a column with no part ends the step.
    """
    is_decided, is_draining, pixel_is_later, above_is_later = flag(), flag(), flag(), flag()
    lowered_d1, lowered_d2, can_decide = flag(), flag(), flag()

    @always_comb
    def wait() -> None:
        moves.next = is_decided and not columns.tvalid
        can_decide.next = (pixels.tvalid or is_draining) and (
            above.tvalid or not (lowered_d1 or lowered_d2)
        )

    @always_comb
    def take() -> None:
        pixels.tready.next = moves and has_pixel
        above.tready.next = moves and has_above

    @always(clk.posedge)
    def decide() -> None:
        if not is_decided:
            has_pixel.next = not (is_draining or (above.tvalid and pixel_is_later))
            has_above.next = above.tvalid and (is_draining or not above_is_later)

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        lowered_d1.next = lowered.tvalid
        lowered_d2.next = lowered_d1
        is_decided.next = columns.tvalid if is_decided else can_decide
        columns.tvalid.next = moves or (columns.tvalid and not columns.tready)
        if moves:
            is_draining.next = pixels.ends_step if has_pixel else is_draining and has_above

    return (
        wait,
        take,
        decide,
        control,
        exceeds(pixels.pixel, above.pixel, pixel_is_later),
        exceeds(above.pixel, pixels.pixel, above_is_later),
    )


@block
def _single_row(clk: Wire, rst: Reset, pixels: Record, columns: Record) -> Instances:
    """A column is a pixel alone. An empty one follows a step's last."""

    @always_comb
    def offer() -> None:
        columns.tvalid.next = pixels.tvalid or columns.ends_step
        columns.pixel.next = pixels.pixel
        columns.length.next = 0 if columns.ends_step else pixels.length
        pixels.tready.next = columns.tready and not columns.ends_step

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if columns.tready:
            columns.ends_step.next = pixels.tready and pixels.tvalid and pixels.ends_step

    return offer, control


@module
def sparse_lines(
    clk: Wire, rst: Reset, pixels: Record, columns: Record, width: int, column_bits: int
) -> Instances:
    """Gives each column that has a spike, in raster order, with the length of each of its pixels.

    `pixel` is the row and the column of the lowest. The highest's length is in the low bits.
    """
    kept = len(columns.length) - len(pixels.length)
    if not kept:
        return _single_row(clk, rst, pixels, columns)
    lowered = Record(pixel=like(pixels.pixel), length=unsigned(kept))
    above, has_pixel, has_above, moves = lowered.twin(), flag(), flag(), flag()
    place, lengths, ends_step = like(pixels.pixel), like(columns.length), flag()
    own, others, one_row = like(pixels.length), like(above.length), 1 << column_bits

    @always_comb
    def lower() -> None:
        lowered.tvalid.next = moves and lowered.length != 0
        lowered.pixel.next = place + one_row
        ends_step.next = not (has_pixel or has_above)

    return (
        lower,
        _merge(clk, rst, pixels, above, lowered, columns, has_pixel, has_above, moves),
        # It has one entry at most for each column of the map, so it is never full.
        named("line", long_queue(clk, rst, lowered, above, max(1, width - 1))),
        choose(has_above, pixels.pixel, above.pixel, place),
        gate(has_pixel, pixels.length, own),
        gate(has_above, above.length, others),
        join([others, own], lengths),
        cut(lengths, len(own), lowered.length),
        register(clk, moves, place, columns.pixel),
        register(clk, moves, lengths, columns.length),
        register(clk, moves, ends_step, columns.ends_step),
    )
