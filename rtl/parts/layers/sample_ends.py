"""The shell of a layer whose datapath knows steps, and nothing of samples."""

from myhdl import always_comb, block

from snnrtl.rtl.parts.events.numbering import mark_step_ends, without_zero_beats
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, constant_flag, flag, named
from snnrtl.rtl.parts.stream import Stream, fifo, skid_buffer, stage
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.layer import LayerSpec


@block
def pass_sample_ends(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    beats: Stream,
    results: Stream,
    m_axis: Stream,
    spec: LayerSpec,
    steps_in_flight: int,
    finishes_early: bool = False,
    finishes_late: bool = False,
) -> Instances:
    """Each step's `tlast` goes round the datapath, which lies between `beats` and `results`.

    A window may leave pixels over, so a datapath `finishes_early`: its last result then waits in
    a register of its own for the step's last input. Of results that are events, those that are all
    zeros are dropped here.

    If it `finishes_late`, two cycles or more after the last input, no result ever waits for its
    `tlast`. `results.tready` is then a register.
    """
    noted, queued, due = Stream(tlast=s_axis.tlast), Stream(tlast=flag()), Stream(tlast=flag())
    waiting = results.twin() if finishes_early else results
    marked, ends_input, ends_output = Stream(**waiting.payload, tlast=flag()), flag(), flag()
    kept = marked.branch() if spec.output.sparse else marked

    @always_comb
    def note() -> None:
        beats.tvalid.next = s_axis.tvalid and noted.tready
        s_axis.tready.next = beats.tready and noted.tready
        noted.tvalid.next = s_axis.tvalid and beats.tready and ends_input

    is_free, never_waits = flag(), constant_flag(finishes_late)

    @always_comb
    def wait() -> None:
        is_free.next = never_waits or due.tvalid or not ends_output

    @always_comb
    def mark() -> None:
        marked.tvalid.next = waiting.tvalid and is_free
        waiting.tready.next = marked.tready and is_free
        marked.tlast.next = ends_output and due.tlast
        due.tready.next = waiting.tvalid and marked.tready and ends_output

    return (
        note,
        wait,
        mark,
        named("input", mark_step_ends(clk, rst, beats, spec.input, ends_input)),
        fifo(clk, rst, noted, queued, steps_in_flight, wrapped_ram),
        named("due", stage(clk, rst, queued, due)),
        [stage(clk, rst, results, waiting)] if finishes_early else [],
        named("output", mark_step_ends(clk, rst, waiting, spec.output, ends_output)),
        [] if kept is marked else [without_zero_beats(marked, kept, spec.output.beats)],
        skid_buffer(clk, rst, kept, m_axis),
    )
