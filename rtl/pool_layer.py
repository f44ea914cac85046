"""Sum pooling of a map: the line buffer, and the pooling block's adders for each channel."""

from myhdl import block

from snnrtl.rtl.line_buffer import sliding_window
from snnrtl.rtl.parts.dataflow import wire_for
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, conveyor
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.rtl.pool import pooled
from snnrtl.spec.pool_layer import PoolLayerSpec

_WINDOWS_AROUND_THE_ADDERS = 3


@block
def pooled_maps(
    clk: Wire, rst: Reset, pixels: Stream, results: Stream, spec: PoolLayerSpec
) -> Instances:
    channels, windows = spec.channels, Stream(unsigned(spec.raster.taps * len(pixels.tdata)))
    stages = Stages(clk, windows.tready, spec.stages)
    values = [wire_for(spec.input_range) for _ in range(spec.window_size)]
    sums = [wire_for(spec.output.values) for _ in range(channels)]
    return (
        named("lines", sliding_window(clk, rst, pixels, windows, spec.raster, wrapped_ram)),
        split(windows.tdata, values),
        [
            named(f"channel{n}", pooled(values[n::channels], "sum", stages, sums[n]))
            for n in range(channels)
        ],
        conveyor(clk, rst, windows, results, stages.depth),
        join(sums, results.tdata),
    )


@block
def pool_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: PoolLayerSpec
) -> Instances:
    pixels, results = Stream(s_axis.tdata), Stream(like(m_axis.tdata))
    early = spec.raster.leaves_pixels
    steps = 2 + (spec.stages + _WINDOWS_AROUND_THE_ADDERS) // spec.raster.windows
    return (
        named("datapath", pooled_maps(clk, rst, pixels, results, spec)),
        pass_sample_ends(clk, rst, s_axis, pixels, results, m_axis, spec, steps, early),
    )
