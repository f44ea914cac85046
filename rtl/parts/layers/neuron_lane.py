"""One lane of a neuron layer: the pipeline that its neurons take turns in."""

from collections.abc import Sequence
from typing import NamedTuple

from myhdl import block

from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest, wire_for
from snnrtl.rtl.parts.layers.constants import extent, wires_for
from snnrtl.rtl.parts.layers.neuron import Neuron
from snnrtl.rtl.parts.layers.spike_count import Stalling
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of
from snnrtl.rtl.parts.signals import Bundle, Instances, Reset, Wire, flag, named, reset, unsigned
from snnrtl.rtl.parts.wiring import connect, join
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import BIT


class Outline(NamedTuple):
    """The wires that leave a lane, all in its last stage; and the values worth watching in it."""

    latency: int
    result: Wire
    states: dict[str, Wire]
    clipped: list[Wire]
    restless: list[Wire]
    seen: dict[str, Value]


def _step(
    flow: Dataflow,
    spec: NeuronLayerSpec,
    value: Wire,
    table: Bundle,
    goes_on: Wire | None,
    stored: Bundle,
    stalling: Stalling | None,
    notes_clips: bool,
    thresholds: Sequence[int] = (),
) -> Outline:
    # Block RAM is slow to answer, so a register follows each memory that may be one.
    constants = {}
    for name, values in spec.varying.items():
        entry = flow.apply(name, connect, extent(values), Value(table[name], extent(values), 1))
        constants[name] = flow.held(entry, spec.has_large_table)
    neuron = Neuron(flow, spec, constants, notes_clips, stalling, thresholds)
    taken = flow.held(Value(value, spec.input_range, 0, "value"))
    old = {name: Value(stored[name], values, 1, name) for name, values in spec.stored.items()}
    is_kept = Value(flag() if goes_on is None else goes_on, BIT, 1, "goes_on")
    if spec.keeps_room:
        old = {name: flow.held(each._replace(name=f"old_{name}")) for name, each in old.items()}
        result, new = neuron.step_by_room(taken, flow.held(is_kept), old)
    else:
        old = {name: flow.held(flow.gate(f"old_{name}", is_kept, x)) for name, x in old.items()}
        result, new = neuron.step(taken, old)
    restless = neuron.restless(old, new) if spec.queues_restless else []
    result = flow.sized(result, spec.output.values)
    new = {name: flow.sized(new[name], values) for name, values in spec.stored.items()}
    latency = latest(result, *new.values(), *restless, *neuron.clipped, *neuron.seen.values())
    # A lane that reports no clips must keep step with the outline, which does.
    latency = latency if notes_clips else lane_outline(spec).latency
    assert latency
    return Outline(
        latency,
        flow.at(latency, result),
        {name: flow.at(latency, each) for name, each in new.items()},
        [flow.at(latency, each) for each in neuron.clipped],
        [flow.at(latency, each) for each in restless],
        neuron.seen,
    )


def lane_outline(spec: NeuronLayerSpec) -> Outline:
    """What a lane will be like, for those who must know beforehand. It builds no hardware."""
    table = wires_for({name: extent(values) for name, values in spec.varying.items()})
    wires = wire_for(spec.input_range), table, flag(), wires_for(spec.stored)
    return _step(Dataflow(flag(), flag()), spec, *wires, Stalling(reset(), flag(), flag()), True)


@block
def any_flag(flags: Sequence[Wire], found: Wire) -> Instances:
    """Tells whether any of the flags is high."""
    word = unsigned(len(flags))
    return join(flags, word), any_of(word, found)


@module
def neuron_lane(
    clk: Wire,
    rst: Reset | None,
    advance: Wire,
    offered: Wire | None,
    value: Wire,
    constant: Bundle,
    goes_on: Wire | None,
    stored: Bundle,
    new: Bundle,
    result: Wire,
    clips: Wire | None,
    restless: Wire | None,
    busy: Wire | None,
    spec: NeuronLayerSpec,
    thresholds: tuple[int, ...],
) -> Instances:
    """Takes one neuron in each cycle through a step: decay, integrate, fire and reset.

    Its `constant`s and `stored` states come a stage after its input `value`. So does `goes_on`,
    which is low if the states stand for zero. `clips` says that something saturated for this
    `result`, and `restless` that the neuron may change without input. A lane that subtracts
    repeatedly knows when a value is `offered`, and while it is `busy` must not `advance`. One that
    divides by a table is made for its own `thresholds`.
    """
    flow = Dataflow(clk, advance)
    stalling = (
        None if rst is None or offered is None or busy is None else Stalling(rst, offered, busy)
    )
    step = _step(
        flow, spec, value, constant, goes_on, stored, stalling, clips is not None, thresholds
    )
    return (
        named("", built(flow)),
        connect(step.result, result),
        [connect(wire, new[name]) for name, wire in step.states.items()],
        [] if clips is None else [named("clipped", any_flag(step.clipped, clips))],
        [] if restless is None else [named("stirs", any_flag(step.restless, restless))],
    )
