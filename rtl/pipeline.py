"""The three techniques together: an image of counts in, axon events out.

    line buffer > bit planes > lookup convolution > shift-and-add > [features]
    > pooling > threshold > [spikes] > fan-out > aggregator > [packets] > de-aggregator

Each bracketed stream is also an output. Skid buffers between the steps keep `tready` short.
"""

from dataclasses import replace

from myhdl import block

from snnrtl.rtl.aggregator import pack
from snnrtl.rtl.count_conv import count_kernels
from snnrtl.rtl.deaggregator import deaggregator
from snnrtl.rtl.line_buffer import sliding_window
from snnrtl.rtl.parts.arithmetic import reaches
from snnrtl.rtl.parts.packets.fan_out import fan_out
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant,
    counter,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, broadcast, conveyor, fifo, mark_last, skid_buffer
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.rtl.pool import pooled
from snnrtl.spec.pipeline import PipelineSpec
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import signed_bits


def _most_packets_a_spike(spec: PipelineSpec) -> int:
    """More open packets than this would be logic that nothing uses."""
    targets, cores = spec.fan_out**2, (-(-(spec.fan_out - 1) // spec.tile) + 1) ** 2
    return min(targets, cores + (targets - cores) // spec.targets_per_packet)


@block
def convolution(
    clk: Wire, rst: Reset, pixels: Stream, features: Stream, spec: PipelineSpec
) -> Instances:
    """Convolves an image of counts with each kernel, a bit plane at a time."""
    raster = spec.raster
    windows = Stream(unsigned(raster.taps * spec.count_bits))
    return (
        named("lines", sliding_window(clk, rst, pixels, windows, raster)),
        named(
            "kernels",
            count_kernels(clk, rst, windows, features, spec.convolution.bank, cut_ready=True),
        ),
        mark_last(clk, rst, features, raster.windows, features.tlast),
    )


@block
def firing(
    clk: Wire, rst: Reset, features: Stream, spikes: Stream, spec: PipelineSpec
) -> Instances:
    """Turns features into spikes: pools each channel, and compares it with the threshold."""
    raster, channels = spec.pool_raster, len(spec.kernels)
    windows = Stream(unsigned(raster.taps * len(features.tdata)))
    compared = Stream(like(spikes.tdata))
    stages = Stages(clk, windows.tready, max(1, tree_levels(raster.taps)))
    values = [signed(spec.features.bits) for _ in range(raster.taps * channels)]
    results = [signed(signed_bits(spec.pooled_range)) for _ in range(channels)]
    fired = [flag() for _ in range(channels)]
    return (
        named("lines", sliding_window(clk, rst, features, windows, raster)),
        split(windows.tdata, values),
        [
            (
                named(f"pool{n}", pooled(values[n::channels], spec.pool_mode, stages, results[n])),
                named(f"threshold{n}", reaches(results[n], spec.threshold, fired[n])),
            )
            for n in range(channels)
        ],
        conveyor(clk, rst, windows, compared, stages.depth),
        join(fired, compared.tdata),
        skid_buffer(clk, rst, compared, spikes.without("tlast")),
        mark_last(clk, rst, spikes, raster.windows, spikes.tlast),
    )


@block
def pipeline(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis_features: Stream,
    m_axis_spikes: Stream,
    m_axis_packets: Stream,
    m_axis: Stream,
    spec: PipelineSpec,
) -> Instances:
    """Turns an image of spike counts into axon events, by all three techniques."""
    features, spikes, packets = m_axis_features.twin(), m_axis_spikes.twin(), m_axis_packets.twin()
    to_pool, to_queue, to_link = features.branch(), spikes.branch(), packets.branch()
    queued, fanned, targets = Stream(like(spikes.tdata)), m_axis.twin(), m_axis.twin()
    lanes = spec.targets_per_packet
    top_lane = constant(lanes - 1, len(counter(lanes)))
    ring = replace(spec, capacity=min(spec.capacity, _most_packets_a_spike(spec)))
    return (
        named("conv", convolution(clk, rst, s_axis, features, spec)),
        named("features_broadcast", broadcast(clk, rst, features, to_pool, m_axis_features)),
        named("fire", firing(clk, rst, to_pool, spikes, spec)),
        named("spikes_broadcast", broadcast(clk, rst, spikes, to_queue, m_axis_spikes)),
        # Spikes come a pooled row at a time; queueing one row keeps the convolution running.
        fifo(clk, rst, to_queue.without("tlast"), queued, spec.pool_raster.columns.windows),
        fan_out(clk, rst, queued, fanned, spec),
        skid_buffer(clk, rst, fanned, targets),
        named("aggregator", pack(clk, rst, targets, top_lane, packets, ring)),
        named("packets_broadcast", broadcast(clk, rst, packets, to_link, m_axis_packets)),
        deaggregator(clk, rst, to_link, m_axis, spec),
    )
