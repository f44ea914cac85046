"""The lanes of a layer of neurons, with their constants and the RAM of their states."""

from typing import NamedTuple

from myhdl import always, always_comb, block

from snnrtl.rtl.parts.dataflow import wire_for
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.constants import extent, looked_up, wires_for
from snnrtl.rtl.parts.layers.neuron_lane import any_flag, lane_outline, neuron_lane
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed, delayed_valid
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import cut, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.neuron_layer import NeuronLayerSpec


class Places(NamedTuple):
    """Where the words of the beat that is offered lie, and that of the result."""

    entry: Wire  # its low bits are the address in the table of constants
    read: Wire
    written: Wire
    goes_on: Wire  # low if the word that is read stands for zeros


@block
def _states(
    clk: Wire, advance: Wire, results: Stream, places: Places, depth: int, new: Wire, old: Wire
) -> Instances:
    """Reads a word as its beat enters, and writes it back as the result leaves."""
    left = flag()
    memory = wrapped_ram(clk, left, places.written, new, places.read, old, advance, depth)
    return handshake(results, left), memory


@block
def neuron_pipeline(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    results: Stream,
    places: Places,
    spec: NeuronLayerSpec,
    clips: Wire | None,
    restless: Wire | None = None,
    has_stalled: Wire | None = None,
) -> Instances:
    """Takes each beat's neurons through a step. No word may enter while it is still in here.

    `tlast` and `tuser` go along. With a result, `clips` says that a state or a count has saturated,
    `restless` that a neuron may change without input, and `has_stalled` that a lane has subtracted
    again since the pipeline last moved.
    """
    lanes, fields, outline, advance = (
        range(spec.lanes),
        spec.stored,
        lane_outline(spec),
        beats.tready,
    )
    stages, is_done, stalls, goes_on_d1 = (
        Stages(clk, advance, outline.latency),
        flag(),
        flag(),
        flag(),
    )
    values = [wire_for(spec.input_range) for _ in lanes]
    outputs = [wire_for(spec.output.values) for _ in lanes]
    extents = {name: extent(constants) for name, constants in spec.varying.items()}
    tables, old, new = ([wires_for(each) for _ in lanes] for each in (extents, fields, fields))
    clipped = [flag() for _ in lanes if outline.clipped and clips is not None]
    stirred = [flag() for _ in lanes if restless is not None]
    busy = [flag() for _ in lanes if spec.most_repeats]

    @always_comb
    def steer() -> None:
        advance.next = (results.tready or not is_done) and not stalls
        results.tvalid.next = is_done and not stalls

    pipelines = [
        neuron_lane(
            clk,
            rst if busy else None,
            advance,
            beats.tvalid if busy else None,
            values[n],
            tables[n],
            goes_on_d1 if fields else None,
            old[n],
            new[n],
            outputs[n],
            clipped[n] if clipped else None,
            stirred[n] if stirred else None,
            busy[n] if busy else None,
            spec,
            spec.thresholds_of(n) if spec.divides_by_table else (),
        )
        for n in lanes
    ]
    instances: list[Instances] = [
        steer,
        [named(f"lane{n}", pipelines[n]) for n in lanes],
        split(beats.tdata, values),
        named("valid", delayed_valid(stages, rst, beats.tvalid, is_done)),
        [
            named(name[1:], delayed(stages, wire, results.payload[name]))
            for name, wire in beats.without("tdata").payload.items()
        ],
        join(outputs, results.tdata),
        named("busy", any_flag(busy, stalls)) if busy else tie(0, stalls),
    ]
    if has_stalled is not None:

        @always(clk.posedge)
        def remember() -> None:
            has_stalled.next = stalls or (has_stalled and not advance)

        instances.append(remember)
    if restless is not None:
        instances.append(named("stirred", any_flag(stirred, restless)))
    if clips is not None and clipped:
        saturates = flag()

        @always_comb
        def report() -> None:
            clips.next = is_done and saturates

        instances += [report, named("clipped", any_flag(clipped, saturates))]
    elif clips is not None:
        instances.append(tie(0, clips))
    if extents:
        words = spec.table_words
        address = counter(words)
        table = looked_up(clk, advance, address, words, spec.varying, tables, spec.constants_in_ram)
        instances += [
            cut(places.entry, 0, address) if words > 1 else tie(0, address),
            named("table", table),
        ]
    if fields:
        old_word = unsigned(sum(len(own[name]) for own in old for name in fields))
        new_word = like(old_word)
        instances += [
            register(clk, advance, places.goes_on, goes_on_d1),
            named(
                "state",
                _states(clk, advance, results, places, spec.input.beats, new_word, old_word),
            ),
            split(old_word, [own[name] for own in old for name in fields]),
            join([own[name] for own in new for name in fields], new_word),
        ]
    return instances
