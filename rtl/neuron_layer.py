"""Neurons that take turns in one pipeline for each lane. Their state lives in a RAM."""

from collections.abc import Sequence

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import wire_for
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.layers.constants import constant_table, extent, wires_for
from snnrtl.rtl.parts.layers.neuron_lane import lane_outline, neuron_lane
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import inverse
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, skid_buffer, stream_gate
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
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
def _any_while_valid(valid: Wire, bits: Sequence[Wire], found: Wire) -> Instances:
    """Gathers the lanes' flags, which mean nothing while no result is offered."""
    if not bits:
        return tie(0, found)
    word = unsigned(len(bits))

    @always_comb
    def drive() -> None:
        found.next = valid and word != 0

    return drive, join(bits, word)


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
    """Steps each neuron: feeds the lanes their inputs, constants and states, and stores the states.

    Unless `steps_overlap`, no step may be offered before the last one's results have left.
    `clips` is high while a result is offered for which a state or a count has saturated.
    """
    count, lanes, states = spec.input.beats, range(spec.lanes), spec.states
    beats, outline = inputs.branch(), lane_outline(spec)
    latency = outline.latency
    taken, at_end, step_ends, last = flag(), flag(), flag(), flag()
    position, first, goes_on, goes_on_d1 = counter(count), flag(), flag(), flag()
    values = [wire_for(spec.input_range) for _ in lanes]
    outputs = [wire_for(spec.output.values) for _ in lanes]
    extents = {name: extent(constants) for name, constants in spec.varying.items()}
    tables, old, new = ([wires_for(each) for _ in lanes] for each in (extents, states, states))
    clipped = [flag() for _ in lanes if outline.clipped and clips is not None]

    @always_comb
    def decode() -> None:
        last.next = inputs.tlast and at_end

    pipelines = [
        neuron_lane(
            clk,
            beats.tready,
            values[n],
            tables[n],
            goes_on_d1 if states else None,
            old[n],
            new[n],
            outputs[n],
            clipped[n] if clipped else None,
            spec,
        )
        for n in lanes
    ]
    instances: list[Instances] = [
        decode,
        [named(f"lane{n}", pipelines[n]) for n in lanes],
        handshake(beats, taken),
        cycle(clk, rst, taken, count, position, at_end),
        split(inputs.tdata, values),
        conveyor(clk, rst, beats, results, latency),
        named("last", delayed(Stages(clk, beats.tready, latency), last, results.tlast)),
        join(outputs, results.tdata),
    ]
    if clips is not None:
        instances.append(_any_while_valid(results.tvalid, clipped, clips))
    if extents:
        instances.append(named("table", constant_table(clk, rst, beats, spec.varying, tables)))

    left, written, wraps, has_room = flag(), like(position), flag(), flag()
    if states:
        old_word = unsigned(sum(len(own[name]) for own in old for name in states))
        new_word = like(old_word)

        @always_comb
        def finish() -> None:
            step_ends.next = taken and at_end

        instances += [
            finish,
            track_first(clk, rst, step_ends, inputs.tlast, first),
            inverse(first, goes_on),
            register(clk, beats.tready, goes_on, goes_on_d1),
            handshake(results, left),
            cycle(clk, rst, left, count, written, wraps),
            wrapped_ram(clk, left, written, new_word, position, old_word, beats.tready, count),
            split(old_word, [own[name] for own in old for name in states]),
            join([own[name] for own in new for name in states], new_word),
        ]
    if states and steps_overlap and count <= latency:
        guard = interlock(clk, rst, taken, left, count, has_room)
        return instances, guard, stream_gate(has_room, inputs, beats)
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
