"""Neurons that take turns in one pipeline for each lane. Their state lives in a RAM."""

from collections.abc import Sequence
from math import lcm

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, wire_for
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.layers.neuron import Neuron, State, state_ranges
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
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, skid_buffer, stream_gate
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.rtl.parts.wrapped_memory import as_word, file_rom, wrapped_ram
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import BIT, span


def _varying(spec: NeuronLayerSpec) -> dict[str, range]:
    """The constants that the neurons use and do not share."""
    unused = {
        "reset_value": spec.reset not in ("value", "late") or not spec.keeps_potential,
        "floor": not spec.keeps_potential,
        "threshold": spec.fire == "never",
    }
    return {
        name: span(min(values), max(values))
        for name, values in spec.constants.items()
        if len(set(values)) > 1 and not unused.get(name)
    }


@block
def constant_table(
    clk: Wire, rst: Reset, beats: Stream, spec: NeuronLayerSpec, lanes: list[dict[str, Wire]]
) -> Instances:
    """Each lane's constants, a cycle after its beat was taken."""
    period = lcm(spec.lanes, *(len(spec.constants[name]) for name in lanes[0]))
    fields = [(lane, name, wire) for lane, own in enumerate(lanes) for name, wire in own.items()]
    words = []
    for first in range(0, period, spec.lanes):
        word = 0
        for lane, name, wire in reversed(fields):
            values = spec.constants[name]
            word = word << len(wire) | as_word([values[(first + lane) % len(values)]], len(wire))
        words.append(word)
    constants = unsigned(sum(len(wire) for *_, wire in fields))
    address, taken, at_end = counter(len(words)), flag(), flag()
    return (
        handshake(beats, taken),
        cycle(clk, rst, taken, len(words), address, at_end),
        file_rom(clk, beats.tready, address, words, constants),
        split(constants, [wire for *_, wire in fields]),
    )


@block
def interlock(
    clk: Wire, rst: Reset, entered: Wire, left: Wire, most: int, has_room: Wire
) -> Instances:
    """No neuron enters the pipeline while its last step is still in there."""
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
    """Unless `steps_overlap`, no step may be offered before the last one's results have left.

    `clips` is high while a result is offered for which a state or a count has saturated.
    """
    count, lanes = spec.input.beats, range(spec.lanes)
    beats = inputs.branch()
    taken, at_end, step_ends, last = flag(), flag(), flag(), flag()
    position, flow = counter(count), Dataflow(clk, beats.tready)
    values = [wire_for(spec.input_range) for _ in lanes]
    tables = [{name: wire_for(each) for name, each in _varying(spec).items()} for _ in lanes]
    kept = state_ranges(spec)
    stored = [[wire_for(each) if each else None for each in kept] for _ in lanes]
    first = Value(flag(), BIT, 0)
    goes_on = flow.held(flow.test("goes_on", inverse, first)) if any(kept) else first

    outputs, states, clipped = [], list[Value](), list[Value]()
    for n in lanes:
        flow.prefix = f"lane{n}_"
        # Block RAM is slow to answer, so a register follows each memory.
        constants = {k: flow.held(Value(tables[n][k], v, 1)) for k, v in _varying(spec).items()}
        old = [
            None
            if wire is None or each is None
            else flow.held(flow.gate("old", goes_on, Value(wire, each, 1)))
            for wire, each in zip(stored[n], kept, strict=True)
        ]
        value = flow.held(Value(values[n], spec.input_range, 0))
        neuron = Neuron(flow, spec, constants, notes_clips=clips is not None)
        output, new = neuron.step(value, State(*old))
        clipped += neuron.clipped
        outputs.append(flow.sized(output, spec.output.values))
        states += [flow.sized(v, each) for v, each in zip(new, kept, strict=True) if v and each]
    flow.prefix = ""
    latency, (ends_sample, *wires) = flow.aligned(Value(last, BIT, 0), *outputs, *states)
    assert latency
    late_clips = [flow.at(latency, each) for each in clipped]

    @always_comb
    def decode() -> None:
        last.next = inputs.tlast and at_end

    instances: list[Instances] = [
        decode,
        handshake(beats, taken),
        cycle(clk, rst, taken, count, position, at_end),
        split(inputs.tdata, values),
        named("pipe", built(flow)),
        conveyor(clk, rst, beats, results, latency),
        join(wires[: spec.lanes], results.tdata),
        connect(ends_sample, results.tlast),
    ]
    if clips is not None:
        instances.append(_any_while_valid(results.tvalid, late_clips, clips))
    if tables[0]:
        instances.append(named("table", constant_table(clk, rst, beats, spec, tables)))

    left, written, wraps, has_room = flag(), like(position), flag(), flag()
    if states:
        old_word = unsigned(sum(len(each.wire) for each in states))
        new_word = like(old_word)

        @always_comb
        def finish() -> None:
            step_ends.next = taken and at_end

        instances += [
            finish,
            track_first(clk, rst, step_ends, inputs.tlast, first.wire),
            handshake(results, left),
            cycle(clk, rst, left, count, written, wraps),
            wrapped_ram(clk, left, written, new_word, position, old_word, beats.tready, count),
            split(old_word, [wire for own in stored for wire in own if wire is not None]),
            join(wires[spec.lanes :], new_word),
        ]
    if states and steps_overlap and count <= latency:
        guard = interlock(clk, rst, taken, left, count, has_room)
        return instances, guard, stream_gate(has_room, inputs, beats)
    return instances, connect(inputs.tvalid, beats.tvalid), connect(beats.tready, inputs.tready)


@block
def neuron_layer(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: NeuronLayerSpec,
    clips: Wire | None = None,
) -> Instances:
    results = m_axis.twin()
    return (
        named("datapath", neurons(clk, rst, s_axis, results, spec, clips)),
        skid_buffer(clk, rst, results, m_axis),
    )
