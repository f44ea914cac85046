"""A dense layer on events: a step is one window, whose spikes are listed and then summed."""

from myhdl import block

from snnrtl.rtl.parts.dataflow import Dataflow, Value
from snnrtl.rtl.parts.events.gathered_sums import gathered_sums
from snnrtl.rtl.parts.events.records import Record, short_queue
from snnrtl.rtl.parts.events.rounds import Windows
from snnrtl.rtl.parts.events.spike_list import sliding_run, spike_stream, take_events
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.spec.event_dense_layer import EventDenseLayerSpec
from snnrtl.spec.shared.gathering import STEPS_IN_FLIGHT, WAITING_STEPS


def _locate(flow: Dataflow, number: Value) -> tuple[Value, Value]:
    return flow.constant("pixel", 0), number


@block
def weighted_events(
    clk: Wire, rst: Reset, events: Stream, results: Stream, spec: EventDenseLayerSpec
) -> Instances:
    """Gives the sums of each step that has spikes, and of any other the last beat."""
    shape, shift = spec.gathering, flag()
    spikes, windows = spike_stream(shape), Windows(shape)
    steps = Record(length=unsigned(spec.inputs.bit_length()))
    pixels = Record(pixel=unsigned(1), length=steps.length, ends_step=flag())
    pixels.tvalid, pixels.tready, queued = steps.tvalid, steps.tready, steps.twin()
    return (
        named("intake", take_events(clk, rst, events, spikes, pixels, spec, _locate)),
        named("steps", short_queue(clk, rst, steps, queued, WAITING_STEPS)),
        conveyor(clk, rst, queued, windows, 1),
        handshake(queued, shift),
        sliding_run(clk, rst, shift, queued.length, windows.runs[0], 1),
        named("sums", gathered_sums(clk, rst, spikes, windows, results, spec)),
    )


@module
def event_dense_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: EventDenseLayerSpec
) -> Instances:
    """Gives each output the weighted sum of a step's events, in cycles that follow the spikes."""
    events = Stream(s_axis.tdata, tuser=s_axis.tuser)
    results = Stream(like(m_axis.tdata), tuser=like(m_axis.tuser))
    return (
        named("datapath", weighted_events(clk, rst, events, results, spec)),
        pass_sample_ends(
            clk, rst, s_axis, events, results, m_axis, spec, STEPS_IN_FLIGHT, finishes_late=True
        ),
    )
