"""One lane of a neuron layer: the pipeline that its neurons take turns in."""

from typing import NamedTuple

from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest, wire_for
from snnrtl.rtl.parts.layers.constants import extent, wires_for
from snnrtl.rtl.parts.layers.neuron import Neuron
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of
from snnrtl.rtl.parts.signals import Bundle, Instances, Wire, flag, named, unsigned
from snnrtl.rtl.parts.wiring import connect, join
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import BIT


class Outline(NamedTuple):
    """The wires that leave a lane, all in its last stage; and the values worth watching in it."""

    latency: int
    result: Wire
    states: dict[str, Wire]
    clipped: list[Wire]
    seen: dict[str, Value]


def _step(
    flow: Dataflow,
    spec: NeuronLayerSpec,
    value: Wire,
    table: Bundle,
    goes_on: Wire | None,
    stored: Bundle,
    notes_clips: bool,
) -> Outline:
    # Block RAM is slow to answer, so a register follows each memory.
    constants = {
        name: flow.held(Value(table[name], extent(values), 1, name))
        for name, values in spec.varying.items()
    }
    old = {}
    for name, values in spec.states.items():
        assert goes_on is not None
        kept = flow.gate(f"old_{name}", Value(goes_on, BIT, 1), Value(stored[name], values, 1))
        old[name] = flow.held(kept)
    neuron = Neuron(flow, spec, constants, notes_clips)
    result, new = neuron.step(flow.held(Value(value, spec.input_range, 0, "value")), old)
    result = flow.sized(result, spec.output.values)
    new = {name: flow.sized(new[name], values) for name, values in spec.states.items()}
    latency = latest(result, *new.values())
    assert latency
    return Outline(
        latency,
        flow.at(latency, result),
        {name: flow.at(latency, each) for name, each in new.items()},
        [flow.at(latency, each) for each in neuron.clipped],
        neuron.seen,
    )


def lane_outline(spec: NeuronLayerSpec) -> Outline:
    """What a lane will be like, for those who must know beforehand. It builds no hardware."""
    table = wires_for({name: extent(values) for name, values in spec.varying.items()})
    wires = wire_for(spec.input_range), table, flag(), wires_for(spec.states)
    return _step(Dataflow(flag(), None), spec, *wires, notes_clips=True)


@module
def neuron_lane(
    clk: Wire,
    advance: Wire,
    value: Wire,
    constant: Bundle,
    goes_on: Wire | None,
    stored: Bundle,
    new: Bundle,
    result: Wire,
    clips: Wire | None,
    spec: NeuronLayerSpec,
) -> Instances:
    """Takes one neuron in each cycle through a step: decay, integrate, fire and reset.

    Its `constant`s and `stored` states come a stage after its input `value`. So does `goes_on`,
    which is low in a sample's first step. `clips` says that something saturated for this `result`.
    """
    flow = Dataflow(clk, advance)
    step = _step(flow, spec, value, constant, goes_on, stored, clips is not None)
    instances: list[Instances] = [
        named("", built(flow)),
        connect(step.result, result),
        [connect(wire, new[name]) for name, wire in step.states.items()],
    ]
    if clips is not None:
        clipped = unsigned(len(step.clipped))
        instances += [join(step.clipped, clipped), any_of(clipped, clips)]
    return instances
