"""Closes a loop. It stores a whole step, since only its last beat says whether a sample ends."""

from myhdl import always_comb, always_seq

from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.link import queue
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named
from snnrtl.rtl.parts.stream import Stream, fifo, mark_last, skid_buffer
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.feedback_layer import FeedbackLayerSpec

STEPS_HELD = 2  # so a step can always arrive while the one before it leaves


@module
def feedback_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: FeedbackLayerSpec
) -> Instances:
    """Gives its source's step before, and zeros in a sample's first step.

    It cannot know which of the steps that it gives ends a sample, so its `tlast` stays low.
    """
    count = spec.input.beats
    arriving, stored = Stream(s_axis.tdata), Stream(like(s_axis.tdata))
    noted, whole = Stream(tlast=s_axis.tlast), Stream(tlast=flag())  # a beat for each step
    results = Stream(like(m_axis.tdata))
    ends_input, ends_output, has_begun, goes_on = flag(), flag(), flag(), flag()

    @always_comb
    def store() -> None:
        s_axis.tready.next = arriving.tready and noted.tready
        arriving.tvalid.next = s_axis.tvalid and noted.tready
        noted.tvalid.next = s_axis.tvalid and arriving.tready and ends_input

    @always_comb
    def give() -> None:
        results.tvalid.next = not has_begun or (whole.tvalid and stored.tvalid)
        stored.tready.next = has_begun and whole.tvalid and results.tready
        whole.tready.next = has_begun and stored.tvalid and results.tready and ends_output
        goes_on.next = has_begun and not whole.tlast

    @always_seq(clk.posedge, reset=rst)
    def start() -> None:
        if results.tready and ends_output:
            has_begun.next = True

    return (
        [store, give, start],
        named("input", mark_last(clk, rst, arriving, count, ends_input)),
        named("values", queue(clk, rst, arriving, stored, STEPS_HELD * count - 1)),
        named("sample_ends", fifo(clk, rst, noted, whole, STEPS_HELD, wrapped_ram)),
        gate(goes_on, stored.tdata, results.tdata),
        named("output", mark_last(clk, rst, results, count, ends_output)),
        skid_buffer(clk, rst, results, m_axis.without("tlast")),
        tie(0, m_axis.tlast),
    )
