"""Keeps one run of each step's values. The last of them waits for the step's `tlast`."""

from myhdl import always_comb, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.layers.span_of_beats import span_of_beats
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, named
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, skid_buffer
from snnrtl.spec.slice_layer import SliceLayerSpec


@block
def _kept(
    clk: Wire, rst: Reset, inputs: Stream, results: Stream, spec: SliceLayerSpec
) -> Instances:
    """Passes on the beats that are kept, through one register."""
    count, beats = spec.input.beats, range(spec.start // spec.lanes, spec.stop // spec.lanes)
    position, last_kept, offers = counter(count), beats[-1], Stream()
    taken, at_end, is_kept, loads, ends_sample = flag(), flag(), flag(), flag(), flag()

    @always_comb
    def steer() -> None:
        inputs.tready.next = offers.tready
        offers.tvalid.next = inputs.tvalid and (at_end or (is_kept and position != last_kept))
        loads.next = offers.tready and is_kept
        ends_sample.next = inputs.tlast and at_end

    return (
        steer,
        handshake(inputs, taken),
        cycle(clk, rst, taken, count, position, at_end),
        span_of_beats(clk, rst, taken, position, count, beats, is_kept),
        named("values", register(clk, loads, inputs.tdata, results.tdata)),
        named("last", register(clk, offers.tready, ends_sample, results.tlast)),
        conveyor(clk, rst, offers, results, 1),
    )


@module
def slice_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: SliceLayerSpec
) -> Instances:
    """Keeps one run of each step's values."""
    results = m_axis.twin()
    return (
        named("datapath", _kept(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
