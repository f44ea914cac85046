"""The ways to build each layer and each link of a network, with what each would cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.cost import costs_of, layer_area, layer_cycles
from snnrtl.compiler.cost.links import converters_area, exit_area, intake_area, link_cycles
from snnrtl.compiler.cost.mesh import packet_areas, sending_cycles
from snnrtl.compiler.cost.parts import divisors
from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.traffic import Traffic
from snnrtl.compiler.cost.workload import Workload
from snnrtl.compiler.place import place
from snnrtl.compiler.plan.goal import Amounts, Goal
from snnrtl.errors import InputError
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.graph import PORT, Edge
from snnrtl.spec.shared.kinds import EVENT_TYPES, LAYER_TYPES, as_plain, on_events, plain_kind
from snnrtl.spec.shared.layer import LayerSpec, Steps

_WIDEST_PORT = 128  # bits, unless the first layer itself takes more


class Choices(NamedTuple):
    """Of one layer, or of the port. Each array has a row for each."""

    layers: Sequence[LayerSpec]  # none for the port
    outputs: Sequence[Steps]
    resources: Amounts
    cycles: Amounts  # the mean for a step, if it never had to wait


class Link(NamedTuple):
    """The converters of one edge, by the format that is offered and the one that is taken."""

    offered: NDArray[np.intp]  # the row, for each choice of the source
    taken: NDArray[np.intp]  # the column, for each choice of the taker
    resources: Amounts
    cycles: Amounts


def ways_to_build(layer: LayerSpec, traffic: Traffic, goal: Goal) -> Iterator[LayerSpec]:
    """All that the cost modules offer and the specs allow."""
    kind = plain_kind(layer)
    blocks = {kind: as_plain}
    blocks |= {f"event_{kind}": on_events} if kind in EVENT_TYPES else {}
    for block, build in blocks.items():
        packs = any(each.name == "packing" for each in LAYER_TYPES[block].parameters())
        for hardware in costs_of(block).options(layer, traffic):
            with suppress(InputError):
                yield build(layer, **hardware, **({"packing": goal.packing} if packs else {}))


@cache
def _converters(offered: Steps, taken: Steps, family: str) -> tuple[float, ...]:
    return converters_area(offered, taken).on(family)


def _distinct(formats: Sequence[Steps]) -> tuple[list[Steps], NDArray[np.intp]]:
    places = {each: n for n, each in enumerate(dict.fromkeys(formats))}
    return list(places), np.array([places[each] for each in formats])


class Menu:
    def __init__(self, network: NetworkSpec, workload: Workload, goal: Goal) -> None:
        self.network, self.workload, self.goal = network, workload, goal
        self._known_beats: dict[tuple[int, int, bool], Amounts] = {}
        self.choices = {n: self._of_layer(n) for n in range(len(network.layers))}
        self.choices[PORT] = self._of_port()
        self.links = {edge: self._link(edge) for edge in network.graph.edges}
        # What a mesh adds hardly depends on the choices.
        self.mesh = None if goal.mesh is None else place(network, goal.mesh)
        added = sum(packet_areas(self.mesh), Area()) if self.mesh else Area()
        self.overhead: Amounts = np.array(added.on(goal.family), float)
        self._sending = sending_cycles(self.mesh, workload) if self.mesh else 0

    @cached_property
    def fewest_cycles(self) -> float:
        """That any design can have."""
        return float(max(self._sending, *(each.cycles.min() for each in self.choices.values())))

    def with_event_port(self) -> "Menu":
        other = copy(self)
        vars(other).pop("fewest_cycles", None)
        other.goal = self.goal._replace(input_stream="events")
        other.choices = self.choices | {PORT: other._of_port()}
        other.links = self.links | {e: other._link(e) for e in self.network.graph.out_of[PORT]}
        return other

    def _beats(self, source: int, stream: Steps) -> Amounts:
        if (key := (source, stream.lanes, stream.sparse)) not in self._known_beats:
            beats = self.workload.streams[source].beats(stream)
            self._known_beats[key] = np.array(self.workload.a_step(beats))
        return self._known_beats[key]

    def _of_layer(self, n: int) -> Choices:
        graph, family = self.network.graph, self.goal.family
        traffic = self.workload.traffic(graph.sources[n][0], n)
        layers = list(ways_to_build(graph.layers[n], traffic, self.goal)) or [graph.layers[n]]
        areas = list(map(layer_area, layers))
        cycles = [self.workload.a_step(layer_cycles(layer, traffic)) for layer in layers]
        outputs = [layer.output for layer in layers]
        if n == len(graph.layers) - 1:
            areas = [area + exit_area(each) for area, each in zip(areas, outputs, strict=True)]
            leaving = [float(self._beats(n, each._replace(sparse=False))) for each in outputs]
            cycles = list(map(max, cycles, leaving))
        resources = np.array([area.on(family) for area in areas], float)
        return Choices(layers, outputs, resources, np.array(cycles))

    def _of_port(self) -> Choices:
        """It has the lanes that a first layer takes; or, to feed it events, any up to a width."""
        graph, sparse = self.network.graph, self.goal.input_stream == "events"
        taken = [each for edge in graph.out_of[PORT] for each in self._taken(edge)]
        lanes = {each.lanes for each in taken}
        if sparse or any(each.sparse for each in taken):
            lanes |= set(divisors(graph.port.size, max(1, _WIDEST_PORT // graph.port.bits)))
        ports = [graph.port._replace(lanes=each, sparse=sparse) for each in sorted(lanes)]
        resources = np.array([intake_area(port).on(self.goal.family) for port in ports], float)
        return Choices((), ports, resources, np.array([self._beats(PORT, port) for port in ports]))

    def _taken(self, edge: Edge) -> list[Steps]:
        return [layer.input_streams[edge.place] for layer in self.choices[edge.taker].layers]

    def _link(self, edge: Edge) -> Link:
        offered, rows = _distinct(self.choices[edge.source].outputs)
        taken, columns = _distinct(self._taken(edge))
        resources = [[_converters(a, b, self.goal.family) for b in taken] for a in offered]
        beats = partial(self._beats, edge.source)
        cycles = [[link_cycles(a, b, beats) for b in taken] for a in offered]
        return Link(rows, columns, np.array(resources, float), np.array(cycles))
