"""Where branches meet. A step ends its sample if any source says so: feedback cannot know."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, wire_for
from snnrtl.rtl.parts.layers.link import extended
from snnrtl.rtl.parts.layers.span_of_beats import span_of_beats
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of, choose, inverse
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, mark_last, skid_buffer
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.values import BIT


@block
def _together(sources: Sequence[Stream], beats: Stream) -> Instances:
    """Takes a beat of every source at once. It drives all of `beats` but its `tdata`."""
    are_late, taken = [flag() for _ in sources], flag()
    late, lasts = unsigned(len(sources)), unsigned(len(sources))

    @always_comb
    def offer() -> None:
        beats.tvalid.next = late == 0

    return (
        offer,
        [inverse(sources[n].tvalid, are_late[n]) for n in range(len(sources))],
        join(are_late, late),
        handshake(beats, taken),
        [connect(taken, source.tready) for source in sources],
        join([source.tlast for source in sources], lasts),
        any_of(lasts, beats.tlast),
    )


@block
def _switch(has_turn: Wire, others: Stream, own: Stream, sink: Stream) -> Instances:
    """Connects `own` to the sink while it has its turn, and else the `others`."""

    @always_comb
    def steer() -> None:
        own.tready.next = sink.tready and has_turn
        others.tready.next = sink.tready and not has_turn

    return (
        steer,
        choose(has_turn, others.tvalid, own.tvalid, sink.tvalid),
        [choose(has_turn, others.payload[k], own.payload[k], x) for k, x in sink.payload.items()],
    )


@block
def _in_turn(
    clk: Wire, rst: Reset, sources: Sequence[Stream], beats: Stream, spec: JoinLayerSpec
) -> Instances:
    """Takes each source's share of a pixel in turn."""
    starts = [values // spec.lanes for values in accumulate(spec.shares)]
    position, taken, ends_pixel = counter(starts[-1]), flag(), flag()
    so_far = [sources[0], *(beats.twin() for _ in sources[2:]), beats]
    turns = [flag() for _ in sources[1:]]
    return (
        handshake(beats, taken),
        cycle(clk, rst, taken, starts[-1], position, ends_pixel),
        [
            named(
                f"source{n + 1}",
                span_of_beats(clk, rst, taken, position, starts[-1], range(*ends), turns[n]),
            )
            for n, ends in enumerate(pairwise(starts))
        ],
        [_switch(turns[n], so_far[n], sources[n + 1], so_far[n + 1]) for n in range(len(turns))],
    )


@block
def _concatenated(
    clk: Wire, rst: Reset, sources: Sequence[Stream], beats: Stream, spec: JoinLayerSpec
) -> Instances:
    """Puts the sources' values one after another, all in the output's width."""
    streams = spec.input_streams
    words = [unsigned(steps.lanes * spec.output.bits) for steps in streams]
    wide = [each.carrying(words[n], tlast=each.tlast) for n, each in enumerate(sources)]
    wires = [extended(sources[n].tdata, streams[n], words[n]) for n in range(len(sources))]
    if spec.takes_turns:
        return wires, _in_turn(clk, rst, wide, beats, spec)
    return wires, _together(wide, beats), join(words, beats.tdata)


@block
def _summed(
    clk: Wire, rst: Reset, sources: Sequence[Stream], sums: Stream, spec: JoinLayerSpec
) -> Instances:
    """Adds the sources in a tree for each lane, with a register after each level."""
    beats, ranges = Stream(tlast=flag()), spec.input_ranges
    lanes = [[wire_for(values) for _ in range(spec.lanes)] for values in ranges]
    flow, totals = Dataflow(clk, beats.tready), []
    for n, wires in enumerate(zip(*lanes, strict=True)):
        values = [Value(wire, ranges[k], 0, f"source{k}") for k, wire in enumerate(wires)]
        total = flow.total(f"lane{n}", list(zip(values, spec.source_shifts, strict=True)))
        totals.append(flow.sized(total, spec.output.values).wire)
    last = flow.at(spec.stages, Value(beats.tlast, BIT, 0, "last"))
    return (
        _together(sources, beats),
        [split(sources[n].tdata, lanes[n]) for n in range(len(sources))],
        named("pipe", built(flow)),
        conveyor(clk, rst, beats, sums, spec.stages),
        join(totals, sums.tdata),
        connect(last, sums.tlast),
    )


@module
def join_layer(
    clk: Wire, rst: Reset, s_axis: Sequence[Stream], m_axis: Stream, spec: JoinLayerSpec
) -> Instances:
    """Adds the values of several streams, or concatenates them."""
    beats = m_axis.twin()
    results = beats.carrying(beats.tdata, tlast=like(beats.tlast))
    at_end, has_ended = flag(), flag()
    datapath = _summed if spec.mode == "sum" else _concatenated

    @always_comb
    def mark() -> None:
        results.tlast.next = at_end and (beats.tlast or has_ended)

    @always_seq(clk.posedge, reset=rst)
    def remember() -> None:
        if beats.tvalid and beats.tready:
            has_ended.next = not at_end and (beats.tlast or has_ended)

    return (
        [mark, remember],
        named("datapath", datapath(clk, rst, s_axis, beats, spec)),
        mark_last(clk, rst, beats, spec.output.beats, at_end),
        skid_buffer(clk, rst, results, m_axis),
    )
