"""Pools a sample's steps into one, as `global_pool_layer` pools the pixels of a map.

Only its last beat shows that a sample has ended. One more step, of values that change nothing, then
brings the totals out.
"""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.global_pool_layer import running_totals
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named
from snnrtl.rtl.parts.stream import Stream, mark_last, skid_buffer, stage
from snnrtl.rtl.parts.wrapped_memory import as_word
from snnrtl.spec.readout_layer import ReadoutLayerSpec


@block
def _counted_steps(
    clk: Wire, rst: Reset, beats: Stream, steps: Stream, spec: ReadoutLayerSpec
) -> Instances:
    """Passes on the steps that count, with zeros for earlier ones, and the least for later ones.

    `tuser` starts the totals afresh, and `tlast` marks the step that brings them out.
    """
    first, stop = spec.first, spec.stop
    step, has_begun, ends_step, next_step = counter(stop + 1), flag(), flag(), flag()
    counts, least, filling = flag(), like(beats.tdata), like(beats.tdata)
    idle = spec.min_input if spec.mode == "max" else 0

    @always_comb
    def flow() -> None:
        steps.tvalid.next = beats.tvalid or steps.tlast
        beats.tready.next = steps.tready and not steps.tlast
        steps.tuser.next = not has_begun
        counts.next = (has_begun or step == first) and step != stop

    @always_comb
    def decode() -> None:
        next_step.next = steps.tvalid and steps.tready and ends_step

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if next_step:
            if steps.tlast:
                steps.tlast.next = False
                has_begun.next = False
                step.next = 0
            elif beats.tlast:
                steps.tlast.next = True
                has_begun.next = True
                step.next = stop
            elif step != stop:
                has_begun.next = counts
                step.next = step + 1

    return (
        flow,
        decode,
        advance,
        mark_last(clk, rst, steps, spec.input.beats, ends_step),
        tie(as_word([idle] * spec.lanes, spec.input.bits), least),
        gate(has_begun, least, filling),
        choose(counts, filling, beats.tdata, steps.tdata),
    )


@block
def pooled_steps(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: ReadoutLayerSpec
) -> Instances:
    """Gives a step of results after each sample's last."""
    steps = Stream(like(beats.tdata), tuser=flag(), tlast=flag())
    held, taken = steps.twin(), flag()
    return (
        named("window", _counted_steps(clk, rst, beats, steps, spec)),
        stage(clk, rst, steps, held),
        named("", running_totals(clk, rst, held, taken, results, spec)),
        mark_last(clk, rst, results, spec.output.beats, results.tlast),
    )


@module
def readout_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: ReadoutLayerSpec
) -> Instances:
    """Gives one step for each sample: the sum, or the maximum, over some of its steps."""
    results = m_axis.twin()
    return (
        named("datapath", pooled_steps(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
