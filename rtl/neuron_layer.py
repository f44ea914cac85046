"""Neurons that take turns in one pipeline for each lane. Their state lives in a RAM."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.layers.neuron_lane import lane_outline
from snnrtl.rtl.parts.layers.neuron_pipeline import Places, neuron_pipeline
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import inverse
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stream_gate
from snnrtl.rtl.parts.wiring import connect
from snnrtl.spec.neuron_layer import NeuronLayerSpec


@block
def interlock(
    clk: Wire, rst: Reset, entered: Wire, left: Wire, most: int, has_room: Wire
) -> Instances:
    """Keeps a neuron out of the pipeline while its last step is still in there."""
    in_flight = counter(most + 1)

    @always_comb
    def judge() -> None:
        has_room.next = in_flight != most

    @always_seq(clk.posedge, reset=rst)
    def count() -> None:
        if entered and not left:
            in_flight.next = in_flight + 1
        elif left and not entered:
            in_flight.next = in_flight - 1

    return judge, count


@block
def neurons(
    clk: Wire,
    rst: Reset,
    inputs: Stream,
    results: Stream,
    spec: NeuronLayerSpec,
    clips: Wire | None,
    steps_overlap: bool = True,
) -> Instances:
    """Steps each neuron in turn.

    Unless `steps_overlap`, no step may be offered before the last one's results have left.
    `clips` is high while a result is offered for which a state or a count has saturated.
    """
    count, beats = spec.input.beats, Stream(inputs.tdata, tlast=flag())
    taken, at_end, step_ends, first, goes_on = (flag() for _ in range(5))
    position, left, wraps, has_room = counter(count), flag(), flag(), flag()
    written, entry, table_ends = like(position), counter(spec.table_words), flag()

    @always_comb
    def decode() -> None:
        beats.tlast.next = inputs.tlast and at_end

    instances: list[Instances] = [
        decode,
        handshake(beats, taken),
        cycle(clk, rst, taken, count, position, at_end),
    ]
    if spec.table_words.bit_count() == 1 or spec.table_words == count:
        entry = position
    else:
        instances.append(cycle(clk, rst, taken, spec.table_words, entry, table_ends))
    places = Places(entry, position, written, goes_on)
    instances.append(named("", neuron_pipeline(clk, rst, beats, results, places, spec, clips)))
    if spec.states:

        @always_comb
        def finish() -> None:
            step_ends.next = taken and at_end

        instances += [
            finish,
            track_first(clk, rst, step_ends, inputs.tlast, first),
            inverse(first, goes_on),
            handshake(results, left),
            cycle(clk, rst, left, count, written, wraps),
        ]
    latency = lane_outline(spec).latency
    if spec.states and steps_overlap and count <= latency:
        guard = interlock(clk, rst, taken, left, count, has_room)
        return (
            instances,
            guard,
            stream_gate(has_room, inputs.without("tlast"), beats.without("tlast")),
        )
    return instances, connect(inputs.tvalid, beats.tvalid), connect(beats.tready, inputs.tready)


@module
def neuron_layer(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: NeuronLayerSpec,
    clips: Wire | None = None,
) -> Instances:
    """A layer of neurons: turns each step's currents into spikes, or into potentials."""
    results = m_axis.twin()
    return (
        named("datapath", neurons(clk, rst, s_axis, results, spec, clips)),
        skid_buffer(clk, rst, results, m_axis),
    )
