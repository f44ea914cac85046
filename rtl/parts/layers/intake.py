"""A network's input port. Whatever arrives, its layers get whole steps of values in range."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import reaches
from snnrtl.rtl.parts.dataflow import wire_for
from snnrtl.rtl.parts.events.numbering import mark_step_ends
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.selection import any_of, choose, inverse
from snnrtl.rtl.parts.signals import (
    Bundle,
    Instances,
    Reset,
    Wire,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.sticky import sticky
from snnrtl.rtl.parts.stream import Stream, handshake, mark_last, pass_through, stage
from snnrtl.rtl.parts.wiring import ignore, join, resize, split
from snnrtl.spec.shared.layer import Steps


@block
def _limited(value: Wire, end: int, is_top: bool, beyond: Wire, result: Wire) -> Instances:
    """Holds a value at one end of its range, and says when it was `beyond` that."""
    wide, limit, enough = signed(len(value) + 1), like(value), beyond if is_top else flag()
    return (
        resize(value, wide),
        reaches(wide, end + is_top, enough),
        [] if is_top else [inverse(enough, beyond)],
        tie(end, limit),
        choose(beyond, value, limit, result),
    )


@block
def _clamped(beats: Stream, word: Wire, is_outside: Wire, steps: Steps) -> Instances:
    """Brings each value of a beat into range: one beyond it becomes the nearest end."""
    ends = [end for end in (0, -1) if steps.values[end] != steps.on_the_wires[end]]
    lanes = [[wire_for(steps.values) for _ in range(len(ends) + 1)] for _ in range(steps.lanes)]
    beyond = [[flag() for _ in ends] for _ in lanes]
    all_beyond, any_beyond = unsigned(len(ends) * len(lanes)), flag()

    @always_comb
    def judge() -> None:
        is_outside.next = beats.tvalid and beats.tready and any_beyond

    return (
        judge,
        split(beats.tdata, [lane[0] for lane in lanes]),
        [
            named(
                f"lane{n}_{'top' if end else 'bottom'}",
                _limited(lane[k], steps.values[end], bool(end), beyond[n][k], lane[k + 1]),
            )
            for n, lane in enumerate(lanes)
            for k, end in enumerate(ends)
        ],
        join([lane[-1] for lane in lanes], word),
        join([each for lane in beyond for each in lane], all_beyond),
        any_of(all_beyond, any_beyond),
    )


@block
def _padded(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, padding: Wire, beats: int
) -> Instances:
    """Completes a step with zeros after a `tlast` in mid-step, while the source waits."""
    at_end = flag()

    @always_comb
    def steer() -> None:
        source.tready.next = sink.tready and not padding
        sink.tvalid.next = source.tvalid or padding
        sink.tlast.next = padding or source.tlast
        sink.tdata.next = 0 if padding else source.tdata

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if sink.tvalid and sink.tready:
            padding.next = sink.tlast and not at_end

    return steer, follow, mark_last(clk, rst, sink, beats, at_end)


@block
def _in_order(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, is_misframed: Wire, beats: int
) -> Instances:
    """Drops an event whose number does not rise, or lies beyond the step.

    After a `tlast` in mid-step, it sends the step's last beat while the source waits.
    """
    ordered, least, last = sink.twin(), like(source.tuser), beats - 1
    padding, fits, at_end, taken = flag(), flag(), flag(), flag()
    number, is_beyond = signed(len(least) + 2), flag()

    @always_comb
    def judge() -> None:
        fits.next = source.tuser >= least and not is_beyond
        at_end.next = source.tuser == last

    @always_comb
    def steer() -> None:
        source.tready.next = ordered.tready and not padding
        ordered.tvalid.next = padding or (source.tvalid and fits)
        ordered.tdata.next = 0 if padding else source.tdata
        ordered.tuser.next = last if padding else source.tuser
        ordered.tlast.next = padding or (source.tlast and at_end)
        is_misframed.next = padding or (taken and not fits)

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if ordered.tready:
            padding.next = taken and source.tlast and not at_end
        if padding or (taken and at_end):
            least.next = 0
        elif taken and fits:
            least.next = source.tuser + 1

    return (
        (judge, steer, follow),
        handshake(source, taken),
        resize(source.tuser, number),
        reaches(number, beats, is_beyond),
        stage(clk, rst, ordered, sink),
    )


@block
def intake(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, status: Bundle, steps: Steps
) -> Instances:
    """Makes whole steps of values in range from any input, and flags `framing` and `range` if not.

    A fault that cannot happen has no logic.
    """
    instances: list[Instances] = []
    outside = [flag()] if steps.values != steps.on_the_wires else []
    misframed = [flag()] if steps.beats > 1 or steps.sparse else []
    sideband = source.without("tdata").payload
    beats = source.carrying(like(source.tdata), **sideband) if outside else source
    if outside:
        instances.append(_clamped(source, beats.tdata, outside[0], steps))
    if misframed:
        framing = _in_order if steps.sparse else _padded
        instances.append(framing(clk, rst, beats, sink, misframed[0], steps.beats))
    else:
        instances.append(pass_through(beats, sink))
    return (
        instances,
        named("range", sticky(clk, rst, outside, status["range"])),
        named("framing", sticky(clk, rst, misframed, status["framing"])),
    )


@block
def one_step_intake(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, status: Bundle, steps: Steps
) -> Instances:
    """As `intake`, for samples of one step: it ends each, whether the source does or not."""
    admitted = sink.carrying(**sink.payload | {"tlast": flag()})
    return (
        named("", intake(clk, rst, source, admitted, status, steps)),
        ignore([admitted.tlast]),
        mark_step_ends(clk, rst, sink, steps, sink.tlast),
    )
