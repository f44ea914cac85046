"""Neurons on streams of events. A step visits the words with input, and those that are restless."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.events.live_marks import live_marks
from snnrtl.rtl.parts.events.numbering import is_step_end, without_zero_beats
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.layers.link import queue
from snnrtl.rtl.parts.layers.neuron_pipeline import Places, neuron_pipeline
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, gate, inverse
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, reset
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stage, stream_gate
from snnrtl.spec.event_neuron_layer import EventNeuronLayerSpec


@block
def _merged(
    clk: Wire, rst: Reset, events: Stream, due: Stream, none_due: Wire, visits: Stream
) -> Instances:
    """Merges the numbers that are `due` into the events, as beats of zeros.

    Both rise, and both end each step with its last number; unless there are `none_due` in it.
    """
    offer = Stream(like(events.tdata), tuser=like(events.tuser), tlast=events.tlast)
    has_event, has_due, moves = flag(), flag(), flag()

    @always_comb
    def compare() -> None:
        has_event.next = none_due or events.tuser <= due.tuser
        has_due.next = not none_due and due.tuser <= events.tuser
        offer.tvalid.next = events.tvalid and (none_due or due.tvalid)

    @always_comb
    def take() -> None:
        events.tready.next = moves and has_event
        due.tready.next = moves and has_due

    return (
        [compare, take, handshake(offer, moves)],
        gate(has_event, events.tdata, offer.tdata),
        choose(has_event, due.tuser, events.tuser, offer.tuser),
        stage(clk, rst, offer, visits),
    )


@block
def _one_step_at_a_time(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, beats: int, step_left: Wire
) -> Instances:
    """Holds a step back until the one before has left. `sink` is `source.branch()`."""
    is_open, at_end = flag(True), flag()

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        is_open.next = step_left or (is_open and not (sink.tvalid and sink.tready and at_end))

    return follow, is_step_end(source.tuser, beats, at_end), stream_gate(is_open, source, sink)


@block
def _every_word(clk: Wire, rst: Reset, events: Stream, visits: Stream, beats: int) -> Instances:
    """Visits all words in each step."""
    offer = Stream(like(events.tdata), tuser=like(events.tuser), tlast=events.tlast)
    has_event, moves, at_end = flag(), flag(), flag()

    @always_comb
    def compare() -> None:
        has_event.next = events.tuser == offer.tuser
        offer.tvalid.next = events.tvalid

    return (
        [compare, handshake(offer, moves), gate(moves, has_event, events.tready)],
        cycle(clk, rst, moves, beats, offer.tuser, at_end),
        gate(has_event, events.tdata, offer.tdata),
        stage(clk, rst, offer, visits),
    )


@block
def _restless_words(
    clk: Wire, forget: Reset, results: Stream, restless: Wire, beats: int, due: Stream
) -> Instances:
    """Queues the numbers for the next step. No word is in there twice, so there is always room."""
    noted, at_end = Stream(tuser=results.tuser), flag()
    queued = noted.twin()

    @always_comb
    def note() -> None:
        noted.tvalid.next = results.tvalid and results.tready and (restless or at_end)

    return (
        [note, is_step_end(results.tuser, beats, at_end)],
        named("queue", queue(clk, forget, noted, queued, max(2, beats - 1), can_fill=False)),
        skid_buffer(clk, forget, queued, due),
    )


@block
def _visited_neurons(
    clk: Wire,
    rst: Reset,
    inputs: Stream,
    results: Stream,
    spec: EventNeuronLayerSpec,
    clips: Wire | None,
    has_stalled: Wire | None,
) -> Instances:
    """Gives a result for each word that it visits, in rising order."""
    count, merges = spec.input.beats, spec.visits_without_input
    # The merge decides `tready` by the numbers, so it must not see the port's.
    held = inputs.twin() if merges else inputs
    events = held.branch() if spec.states else held
    visits = inputs.twin() if merges else events
    stepped = results.carrying(results.tdata, tuser=results.tuser, tlast=flag())
    at_end, step_left, first, goes_on, forget = flag(), flag(), flag(), flag(), reset()
    restless = flag() if spec.queues_restless else None

    @always_comb
    def decode() -> None:
        results.tlast.next = stepped.tlast and at_end

    places = Places(visits.tuser, visits.tuser, results.tuser, goes_on)
    lanes = neuron_pipeline(clk, rst, visits, stepped, places, spec, clips, restless, has_stalled)
    instances: list[Instances] = [
        decode,
        is_step_end(results.tuser, count, at_end),
        named("", lanes),
    ]
    if merges:
        instances.append(named("input", stage(clk, rst, inputs, held)))
    if merges and spec.sweeps:
        instances.append(named("sweep", _every_word(clk, rst, events, visits, count)))
    if not spec.states:
        return instances

    @always_comb
    def finish() -> None:
        step_left.next = results.tvalid and results.tready and at_end

    instances += [
        finish,
        named("steps", _one_step_at_a_time(clk, rst, held, events, count, step_left)),
    ]
    if spec.marks_words:

        @always_comb
        def end_sample() -> None:
            forget.next = rst or (step_left and stepped.tlast)

        instances += [end_sample, named("live", live_marks(clk, forget, visits, count, goes_on))]
    else:
        instances.append(inverse(first, goes_on))
    if restless is not None or not spec.marks_words:
        instances.append(track_first(clk, rst, step_left, stepped.tlast, first))
    if restless is not None:
        due = Stream(tuser=like(inputs.tuser))
        instances += [
            named("due", _restless_words(clk, forget, results, restless, count, due)),
            named("merge", _merged(clk, rst, events, due, first, visits)),
        ]
    return instances


@block
def _slow_exit(
    clk: Wire, rst: Reset, results: Stream, has_spikes: Wire, beats: int, kept: Stream, sink: Stream
) -> Instances:
    """Drops the beats without spikes. The others took two cycles or more, so one register will do.

    `kept` is `results.branch()`.
    """
    at_end = flag()

    @always_comb
    def steer() -> None:
        kept.tvalid.next = results.tvalid and (has_spikes or at_end)
        kept.tready.next = not sink.tvalid
        results.tready.next = not (sink.tvalid and (has_spikes or at_end))

    @always_seq(clk.posedge, reset=rst)
    def fill() -> None:
        sink.tvalid.next = not sink.tready if sink.tvalid else kept.tvalid

    registers = [
        named(name, register(clk, kept.tready, wire, sink.payload[name]))
        for name, wire in kept.payload.items()
    ]
    return steer, fill, is_step_end(results.tuser, beats, at_end), registers


@module
def event_neuron_layer(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: EventNeuronLayerSpec,
    clips: Wire | None = None,
) -> Instances:
    """A layer of neurons on events: it visits only those that can change."""
    results, beats = m_axis.twin(), spec.output.beats
    kept, has_stalled = results.branch(), flag() if spec.keeps_room else None
    datapath = named(
        "datapath", _visited_neurons(clk, rst, s_axis, results, spec, clips, has_stalled)
    )
    if has_stalled is not None:
        return datapath, _slow_exit(clk, rst, results, has_stalled, beats, kept, m_axis)
    return datapath, without_zero_beats(results, kept, beats), skid_buffer(clk, rst, kept, m_axis)
