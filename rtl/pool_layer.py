"""Pools the windows of a map: the line buffer, and the pooling block's tree for each channel.

Windows that tile the map need neither. With `lanes`, they get running totals, across and down.
"""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.global_pool_layer import pooled_channels
from snnrtl.rtl.line_buffer import sliding_window
from snnrtl.rtl.parts.lanes import each_lane
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, number, unsigned
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, conveyor, mark_last, skid_buffer
from snnrtl.rtl.parts.wiring import connect, split
from snnrtl.rtl.parts.wrapped_memory import as_word, wrapped_ram
from snnrtl.rtl.pool import pooled
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.ports import DATA_OUT

_WINDOWS_AROUND_THE_TREE = 3


@module
def pooled_channel(
    stages: Stages, taps: Sequence[Wire], result: Wire, mode: str, has_sign: bool
) -> Instances:
    """Gives the sum, or the largest, of one channel's values in a window."""
    values, pool = [number(len(tap), has_sign) for tap in taps], number(len(result), has_sign)
    return (
        [named(f"tap{n}", connect(tap, values[n])) for n, tap in enumerate(taps)],
        pooled(values, mode, stages, pool),
        connect(pool, result),
    )


@block
def pooled_maps(
    clk: Wire, rst: Reset, pixels: Stream, results: Stream, spec: PoolLayerSpec
) -> Instances:
    """Pools a window a cycle. For a maximum, the padding is the least value, so it never wins."""
    channels, windows = spec.channels, Stream(unsigned(spec.raster.taps * len(pixels.tdata)))
    taps = [like(pixels.tdata) for _ in range(spec.raster.taps)]
    stages = Stages(clk, windows.tready, spec.stages)
    least = spec.min_input if spec.mode == "max" and any(spec.padding) else 0
    padding = as_word([least] * channels, spec.input.bits)
    shared = {"stages": stages, "mode": spec.mode, "has_sign": spec.min_input < 0}
    lanes = {"taps": taps}, {"result": results.tdata}
    return (
        named(
            "lines", sliding_window(clk, rst, pixels, windows, spec.raster, wrapped_ram, padding)
        ),
        split(windows.tdata, taps),
        named("", each_lane("channel", pooled_channel, channels, shared, *lanes)),
        conveyor(clk, rst, windows, results, spec.stages),
    )


@block
def pooled_tiles(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: PoolLayerSpec
) -> Instances:
    """Takes a beat a cycle, with some channels of a pixel. `tlast` counts on a step's last."""
    totals, at_end = results.carrying(results.tdata, tlast=flag()), flag()
    *earlier, _ = spec.passes.values()
    streams = [beats, *(Stream.of(each.ports[DATA_OUT]) for each in earlier), totals]
    return (
        [
            named(name, pooled_channels(clk, rst, streams[n], streams[n + 1], each))
            for n, (name, each) in enumerate(spec.passes.items())
        ],
        mark_last(clk, rst, totals, spec.output.beats, at_end),
        gate(at_end, totals.tlast, results.tlast),
    )


@module
def pool_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: PoolLayerSpec
) -> Instances:
    """Gives the sum, or the largest value, of each window of a map, channel by channel."""
    if spec.lanes:
        totals = m_axis.twin()
        return (
            named("datapath", pooled_tiles(clk, rst, s_axis, totals, spec)),
            skid_buffer(clk, rst, totals, m_axis),
        )
    pixels, results = Stream(s_axis.tdata), Stream(like(m_axis.tdata))
    early = spec.raster.leaves_pixels
    steps = 2 + (spec.stages + _WINDOWS_AROUND_THE_TREE) // spec.raster.windows
    return (
        named("datapath", pooled_maps(clk, rst, pixels, results, spec)),
        pass_sample_ends(clk, rst, s_axis, pixels, results, m_axis, spec, steps, early),
    )
