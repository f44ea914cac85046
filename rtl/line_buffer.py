"""Turns pixels, row by row, into windows: any kernel, stride and zero padding."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle_ahead
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import gather
from snnrtl.rtl.parts.memory import Ram, ram, shift_register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, gate, inverse
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, handshake, mark_last, skid_buffer
from snnrtl.rtl.parts.wiring import connect, extract, join, split
from snnrtl.spec.line_buffer import LineBufferSpec
from snnrtl.spec.shared.raster import Axis, Raster


class Place:
    """Where the scan is along one axis of the padded image."""

    def __init__(self, axis: Axis) -> None:
        self.step = flag()
        self.position = counter(axis.padded_size)
        self.at_end = flag()
        self.in_image = flag()
        self.ends_window = flag()


@block
def _border(clk: Wire, rst: Reset, axis: Axis, place: Place) -> Instances:
    """Tells the padding from the pixels."""
    in_border = flag(initial=True)
    before_image, last_pixel = axis.padding - 1, axis.padding + axis.size - 1

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if place.step:
            if in_border:
                in_border.next = place.position != before_image
            else:
                in_border.next = place.position == last_pixel

    return follow, inverse(in_border, place.in_image)


@block
def scan_axis(clk: Wire, rst: Reset, axis: Axis, place: Place) -> Instances:
    """Follows the scan along rows or columns, to tell padding from pixels, and a window's end."""
    to_first, between = axis.kernel - 1, axis.stride - 1
    to_window = counter(max(axis.kernel, axis.stride), initial=to_first)

    @always_comb
    def decode() -> None:
        place.ends_window.next = to_window == 0

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if place.step:
            if place.at_end:
                to_window.next = to_first
            elif place.ends_window:
                to_window.next = between
            else:
                to_window.next = to_window - 1

    position = cycle_ahead(clk, rst, place.step, axis.padded_size, place.position, place.at_end)
    border = _border(clk, rst, axis, place) if axis.padding else tie(1, place.in_image)
    return decode, advance, position, border


@block
def rows_above(
    clk: Wire, step: Wire, position: Wire, pixel: Wire, column: Wire, memory: Ram
) -> Instances:
    """Remembers the rows above, to give each pixel's whole `column`, its top in the low bits."""
    above, next_above = unsigned(len(column) - len(pixel)), unsigned(len(column) - len(pixel))
    return (
        memory(clk, step, position, next_above, position, above),
        join([above, pixel], column),
        extract(column, len(pixel), next_above),
    )


@block
def _padded(in_image: Wire, inside: Wire, padding: int, pixel: Wire) -> Instances:
    """Gives the image's pixel, or outside it the padding."""
    if not padding:
        return gate(in_image, inside, pixel)
    outside = like(pixel)
    return tie(padding, outside), choose(in_image, outside, inside, pixel)


@block
def scanned_columns(
    clk: Wire,
    rst: Reset,
    pixels: Stream,
    columns: Stream,
    raster: Raster,
    memory: Ram,
    padding: int = 0,
) -> Instances:
    """Gives each padded pixel with those above it. `tlast` marks a column that ends a window."""
    y, x = Place(raster.rows), Place(raster.columns)
    in_image, pixel = flag(), like(pixels.tdata)

    @always_comb
    def decode() -> None:
        in_image.next = y.in_image and x.in_image
        columns.tlast.next = y.ends_window and x.ends_window

    @always_comb
    def flow() -> None:
        pixels.tready.next = columns.tready and in_image
        columns.tvalid.next = pixels.tvalid or not in_image

    @always_comb
    def next_row() -> None:
        y.step.next = x.step and x.at_end

    return (
        decode,
        flow,
        next_row,
        handshake(columns, x.step),
        named("y_axis", scan_axis(clk, rst, raster.rows, y)),
        named("x_axis", scan_axis(clk, rst, raster.columns, x)),
        _padded(in_image, pixels.tdata, padding, pixel),
        rows_above(clk, x.step, x.position, pixel, columns.tdata, memory)
        if raster.rows.kernel > 1
        else connect(pixel, columns.tdata),
    )


@block
def sliding_columns(
    clk: Wire, rst: Reset, columns: Stream, windows: Stream, raster: Raster
) -> Instances:
    """Keeps the latest columns, and offers them whenever they are a window."""
    height, step = raster.rows.kernel, flag()
    entering = [unsigned(len(columns.tdata) // height) for _ in range(height)]
    rows = [unsigned(len(windows.tdata) // height) for _ in range(height)]
    return (
        gather(clk, rst, columns, windows, step),
        split(columns.tdata, entering),
        [named(f"row{n}", shift_register(clk, step, entering[n], rows[n])) for n in range(height)],
        join(rows, windows.tdata),
    )


@module
def sliding_window(
    clk: Wire,
    rst: Reset,
    pixels: Stream,
    windows: Stream,
    raster: Raster,
    memory: Ram = ram,
    padding: int = 0,
) -> Instances:
    """Turns pixels into windows, one padded pixel a cycle. Images follow each other by count.

    `padding` is the pixel that lies round the image.
    """
    columns = Stream(unsigned(len(pixels.tdata) * raster.rows.kernel), tlast=flag())
    return (
        scanned_columns(clk, rst, pixels, columns, raster, memory, padding),
        sliding_columns(clk, rst, columns, windows, raster),
    )


@block
def framed_windows(
    clk: Wire, rst: Reset, pixels: Stream, windows: Stream, raster: Raster
) -> Instances:
    """As `sliding_window`, with `tlast` on each image's last window."""
    return (
        named("window", sliding_window(clk, rst, pixels, windows, raster)),
        mark_last(clk, rst, windows, raster.windows, windows.tlast),
    )


@block
def line_buffer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: LineBufferSpec
) -> Instances:
    """Turns an image's pixels, row by row, into its windows."""
    windows = m_axis.twin()
    return (
        named("datapath", framed_windows(clk, rst, s_axis, windows, spec.raster)),
        skid_buffer(clk, rst, windows, m_axis),
    )
