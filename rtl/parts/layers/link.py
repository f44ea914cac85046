"""What lies between two layers: a queue, converters, and wires that extend each value."""

from functools import partial

from myhdl import block

from snnrtl.rtl.parts.dataflow import wire_for
from snnrtl.rtl.parts.events.converters import event_width_converter, from_events, to_events
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, fifo, handshake, pass_through
from snnrtl.rtl.parts.width_converter import width_converter
from snnrtl.rtl.parts.wiring import connect, join, resize, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.shared.layer import Steps


@block
def queue(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, depth: int, can_fill: bool = True
) -> Instances:
    """Holds more than `depth` beats, in a memory that is read as block RAM is."""
    words = source.carrying(unsigned(sum(map(len, source.payload.values()))))
    queued, is_read = Stream(like(words.tdata)), flag()
    return (
        join(list(source.payload.values()), words.tdata),
        fifo(clk, rst, words, queued, depth, partial(wrapped_ram, read=is_read), can_fill),
        handshake(queued, is_read),
        conveyor(clk, rst, queued, sink, 1),
        split(queued.tdata, list(sink.payload.values())),
    )


@block
def extended(word: Wire, steps: Steps, result: Wire) -> Instances:
    """Gives each value of a beat the bits that `result` has for it, with its sign."""
    if len(word) == len(result):
        return connect(word, result)
    values = [wire_for(steps.values) for _ in range(steps.lanes)]
    wide = [like(value, len(result) // steps.lanes) for value in values]
    return (
        split(word, values),
        [resize(values[n], wide[n]) for n in range(len(wide))],
        join(wide, result),
    )


def needs_link(offered: Steps, wanted: Steps, depth: int) -> bool:
    return (
        depth > 0 or len({(each.lanes, each.bits, each.sparse) for each in (offered, wanted)}) > 1
    )


@block
def link(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, offered: Steps, wanted: Steps, depth: int
) -> Instances:
    """Brings a stream to a layer in the format that it wants, through a queue of `depth` beats.

    If either end has events, the queue and the change of width work on events.
    """
    instances, streams = list[Instances](), [source]
    carried = offered._replace(sparse=offered.sparse or wanted.sparse)
    regrouped = carried._replace(lanes=wanted.lanes)
    if carried != offered:
        streams.append(Stream.of(carried.port(DATA_IN)))
        instances.append(named("events", to_events(clk, rst, source, streams[-1], carried.beats)))
    if depth:
        streams.append(streams[-1].twin())
        instances.append(named("queue", queue(clk, rst, streams[-2], streams[-1], depth)))
    if regrouped != carried:
        streams.append(Stream.of(regrouped.port(DATA_IN)))
        instances.append(
            event_width_converter(clk, rst, streams[-2], streams[-1], carried, wanted.lanes)
            if carried.sparse
            else width_converter(clk, rst, streams[-2], streams[-1])
        )
    if carried.sparse != wanted.sparse:
        streams.append(Stream.of(regrouped._replace(sparse=False).port(DATA_IN)))
        dense = from_events(clk, rst, streams[-2], streams[-1], wanted.beats)
        instances.append(named("dense", dense))
    return (
        instances,
        extended(streams[-1].tdata, regrouped, sink.tdata),
        pass_through(streams[-1].without("tdata"), sink.without("tdata")),
    )
