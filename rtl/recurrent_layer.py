"""Neurons whose spikes come back, a step later, through an event-driven dense layer."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.dense_layer import weighted_sums
from snnrtl.rtl.neuron_layer import neurons
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, wire_for
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import inverse
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, named, unsigned
from snnrtl.rtl.parts.stream import Stream, broadcast, conveyor, mark_last
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.values import BIT


@block
def _with_feedback(
    clk: Wire, rst: Reset, inputs: Stream, fed_back: Stream, sums: Stream, spec: RecurrentLayerSpec
) -> Instances:
    """Adds the weighted spikes of the step before to each input.

    A sample's first step drops what the last sample fed back. After a reset there is none.
    """
    pairs, primed, at_end, step_ends, first = Stream(), flag(), flag(), flag(), flag()
    own = [wire_for(spec.input_range) for _ in range(spec.lanes)]
    others = [wire_for(spec.feedback.output.values) for _ in own]

    flow, totals = Dataflow(clk, pairs.tready), []
    counts = flow.test("counts", inverse, Value(first, BIT, 0))
    for n, (value, other) in enumerate(zip(own, others, strict=True)):
        kept = flow.gate(f"feedback{n}", counts, Value(other, spec.feedback.output.values, 0))
        total = flow.held(flow.add(f"current{n}", Value(value, spec.input_range, 0), kept))
        totals.append(flow.sized(total, spec.cells.input_range).wire)
    last = flow.at(1, Value(inputs.tlast, BIT, 0, "last"))

    @always_comb
    def pair() -> None:
        pairs.tvalid.next = inputs.tvalid and (fed_back.tvalid or not primed)
        inputs.tready.next = pairs.tready and (fed_back.tvalid or not primed)
        fed_back.tready.next = pairs.tready and inputs.tvalid

    @always_comb
    def finish() -> None:
        step_ends.next = pairs.tvalid and pairs.tready and at_end

    @always_seq(clk.posedge, reset=rst)
    def prime() -> None:
        if step_ends:
            primed.next = True

    return (
        pair,
        finish,
        prime,
        mark_last(clk, rst, pairs, spec.input.beats, at_end),
        track_first(clk, rst, step_ends, inputs.tlast, first),
        split(inputs.tdata, own),
        split(fed_back.tdata, others),
        named("pipe", built(flow)),
        conveyor(clk, rst, pairs, sums, 1),
        join(totals, sums.tdata),
        connect(last, sums.tlast),
    )


@module
def recurrent_layer(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: RecurrentLayerSpec,
    clips: Wire | None = None,
) -> Instances:
    """A layer of neurons that also take their own spikes of the step before, weighted."""
    fed_back = Stream(unsigned(spec.lanes * spec.feedback.output.bits))
    sums = Stream(unsigned(spec.lanes * spec.cells.input.bits), tlast=flag())
    results = m_axis.twin()
    returning = results.branch()
    return (
        named("merge", _with_feedback(clk, rst, s_axis, fed_back, sums, spec)),
        named("cells", neurons(clk, rst, sums, results, spec.cells, clips, steps_overlap=False)),
        broadcast(clk, rst, results, returning, m_axis),
        named("feedback", weighted_sums(clk, rst, returning, fed_back, spec.feedback)),
    )
