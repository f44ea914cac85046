"""Convolution of a map of events. Only the windows that have a spike are summed.

    events > pixels with spikes > columns > windows > rounds > rows of weights > sums

The spikes wait in a list, and all that travels to the windows is how many each pixel has.
"""

from myhdl import block

from snnrtl.rtl.parts.dataflow import Dataflow, Value
from snnrtl.rtl.parts.events.gathered_sums import gathered_sums
from snnrtl.rtl.parts.events.numbering import divided
from snnrtl.rtl.parts.events.records import Record, long_queue
from snnrtl.rtl.parts.events.rounds import Windows
from snnrtl.rtl.parts.events.sparse_lines import sparse_lines
from snnrtl.rtl.parts.events.spike_list import spike_stream, take_events
from snnrtl.rtl.parts.events.window_sweep import window_sweep
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, stage
from snnrtl.rtl.parts.wiring import join
from snnrtl.spec.event_conv_layer import EventConvLayerSpec
from snnrtl.spec.shared.gathering import STEPS_IN_FLIGHT
from snnrtl.spec.values import unsigned_range


@block
def convolved_events(
    clk: Wire, rst: Reset, events: Stream, results: Stream, spec: EventConvLayerSpec
) -> Instances:
    """Gives the sums of the windows that have spikes, and each step's last beat."""
    shape, (row_bits, column_bits) = spec.gathering, spec.pixel_bits

    def locate(flow: Dataflow, number: Value) -> tuple[Value, Value]:
        row, place = divided(flow, "row", number, spec.width * spec.channels)
        column, channel = divided(flow, "column", place, spec.channels)
        flow.drop(channel)
        row, column = (
            flow.sized(value, unsigned_range(bits))
            for value, bits in ((row, row_bits), (column, column_bits))
        )
        pixel = flow.apply("pixel", _pixel, unsigned_range(row_bits + column_bits), row, column)
        return pixel, place

    length = spec.channels.bit_length()
    pixels = Record(
        pixel=unsigned(row_bits + column_bits), length=unsigned(length), ends_step=flag()
    )
    columns = Record(
        pixel=like(pixels.pixel), length=unsigned(length * shape.rows), ends_step=flag()
    )
    spikes, windows = spike_stream(shape), Windows(shape)
    queued, merged = pixels.twin(), columns.twin()
    return (
        named("intake", take_events(clk, rst, events, spikes, pixels, spec, locate)),
        named("pixels", long_queue(clk, rst, pixels, queued, spec.backlog)),
        named("lines", sparse_lines(clk, rst, queued, merged, spec.width, column_bits)),
        named("columns", stage(clk, rst, merged, columns)),
        named("sweep", window_sweep(clk, rst, columns, windows, spec)),
        named("sums", gathered_sums(clk, rst, spikes, windows, results, spec)),
    )


@block
def _pixel(row: Wire, column: Wire, pixel: Wire) -> Instances:
    """Puts a row above a column, so that pixels compare in raster order."""
    return join([column, row], pixel)


@module
def event_conv_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: EventConvLayerSpec
) -> Instances:
    """Convolves each step's events with fixed kernels, in cycles that follow the spikes."""
    events = Stream(s_axis.tdata, tuser=s_axis.tuser)
    results = Stream(like(m_axis.tdata), tuser=like(m_axis.tuser))
    late = not spec.raster.leaves_pixels
    return (
        named("datapath", convolved_events(clk, rst, events, results, spec)),
        pass_sample_ends(
            clk, rst, s_axis, events, results, m_axis, spec, STEPS_IN_FLIGHT, finishes_late=late
        ),
    )
