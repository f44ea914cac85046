"""How the layers of a network are connected, and what makes those connections valid."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, TypeAlias

from snnrtl.errors import InputError
from snnrtl.spec.feedback_layer import FeedbackLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.shared.layer import LayerSpec, Steps
from snnrtl.spec.values import describe

# For each layer, a number for each of its inputs.
ByInput: TypeAlias = tuple[tuple[int, ...], ...]

PORT = -1  # as a source: the network's input
MOST_NAME_LETTERS = 40


class Edge(NamedTuple):
    """A stream from a source to one input of a layer."""

    source: int
    taker: int
    place: int  # among the taker's inputs


class Phase(IntEnum):
    """How often a stream has a step. A `repeat_layer` leads to the next, as does a readout."""

    CONSTANT = 0  # once a sample
    STEPPING = 1
    READ_OUT = 2  # once a sample


def chain(count: int) -> ByInput:
    return tuple((n - 1,) for n in range(count))


def label(n: int, names: Sequence[str] | None) -> str:
    """A layer as a message names it."""
    if n == PORT:
        return "the input"
    name = names[n] if names and n < len(names) else ""
    return f"layer {n} ({reprlib.repr(name)})" if name else f"layer {n}"


def identifier(n: int, names: Sequence[str] | None) -> str:
    """A layer's name in the Verilog. Its number makes it unique, and never a keyword."""
    words = re.findall("[A-Za-z0-9]+", names[n][:MOST_NAME_LETTERS] if names else "")
    return "_".join([f"layer{n}", *words])


@dataclass(frozen=True)
class Graph:
    """Layers in topological order, fed by one port. The last is the output."""

    port: Steps
    layers: tuple[LayerSpec, ...]
    sources: ByInput

    def stream(self, source: int) -> Steps:
        return self.port if source == PORT else self.layers[source].output

    def taken(self, edge: Edge) -> Steps:
        return self.layers[edge.taker].input_streams[edge.place]

    def into(self, n: int) -> list[Edge]:
        return [Edge(source, n, place) for place, source in enumerate(self.sources[n])]

    @property
    def edges(self) -> Iterator[Edge]:
        return (edge for n in range(len(self.layers)) for edge in self.into(n))

    @cached_property
    def out_of(self) -> dict[int, list[Edge]]:
        edges: dict[int, list[Edge]] = {n: [] for n in range(PORT, len(self.layers))}
        for edge in self.edges:
            edges[edge.source].append(edge)
        return edges

    def forks(self, source: int) -> bool:
        """Whether its stream goes more than one way."""
        return len(self.out_of[source]) + (source == len(self.layers) - 1) > 1

    @cached_property
    def feedbacks(self) -> list[int]:
        return [n for n, layer in enumerate(self.layers) if isinstance(layer, FeedbackLayerSpec)]

    @cached_property
    def ahead(self) -> frozenset[int]:
        """The layers that feedback alone feeds.

        They give a step before it has arrived, so their `tlast` cannot say that it ends a sample.
        """
        found = set(self.feedbacks)
        for n, own in enumerate(self.sources):
            if found.issuperset(own):
                found.add(n)
        return frozenset(found)

    @cached_property
    def spanned(self) -> dict[int, int]:
        """The layers that lie, in order, from a feedback layer to its later source.

        Each has the first layer of its run of such loops that overlap.
        """
        firsts, first, reach = dict[int, int](), 0, -1
        for n, own in enumerate(self.sources):
            first, reach = n if reach < n else first, max(reach, *own)
            if reach >= n:
                firsts[n] = first
        return firsts

    @cached_property
    def repeats(self) -> int | None:
        """With a `repeat_layer`, each step of the port is a sample, of so many steps inside."""
        return next((x.steps for x in self.layers if isinstance(x, RepeatLayerSpec)), None)

    @cached_property
    def phases(self) -> dict[int, Phase]:
        """Of each source's output."""
        phases = {PORT: Phase.CONSTANT if self.repeats else Phase.STEPPING}
        for n in sorted(range(len(self.layers)), key=self.ahead.__contains__):
            known = (phases[source] for source in self.sources[n] if source in phases)
            phases[n] = max(known, default=Phase.STEPPING)
            if isinstance(self.layers[n], RepeatLayerSpec):
                phases[n] = Phase.STEPPING
            elif isinstance(self.layers[n], ReadoutLayerSpec):
                phases[n] = Phase.READ_OUT
        return phases

    def steps_given(self, source: int) -> int:
        """The most for each step of the port."""
        return self.repeats if self.repeats and self.phases[source] == Phase.STEPPING else 1

    def upstream(self, through_feedback: bool) -> set[int]:
        """The sources that the output depends on: in any step, or else within one step."""
        found, reached = set[int](), [len(self.layers) - 1]
        while reached:
            if (n := reached.pop()) not in found:
                found.add(n)
                if n != PORT and (
                    through_feedback or not isinstance(self.layers[n], FeedbackLayerSpec)
                ):
                    reached += self.sources[n]
        return found

    @cached_property
    def side_loops(self) -> list[int]:
        """The feedback layers whose source a step's output does not wait for."""
        awaited = self.upstream(through_feedback=False)
        return [n for n in self.feedbacks if self.sources[n][0] not in awaited]


def check_sources(
    layers: Sequence[LayerSpec], sources: ByInput, names: Sequence[str] | None
) -> None:
    """What must hold before a `Graph` can be made of them."""
    for n, (layer, own) in enumerate(zip(layers, sources, strict=True)):
        if len(own) != (count := len(layer.input_streams)):
            raise InputError(
                f"{label(n, names)} has {len(own)} sources; list {count} in sources, one for each "
                "of its inputs"
            )
        last = len(layers) - 1 if isinstance(layer, FeedbackLayerSpec) else n - 1
        if wrong := [source for source in own if not PORT <= source <= last]:
            raise InputError(
                f"{label(n, names)} has the source {wrong[0]}; allowed: {PORT} for the input, up "
                f"to {last}. Only a feedback_layer takes a later layer"
            )
    if not any(PORT in own for own in sources):
        raise InputError(f"no layer takes the input; give one the source {PORT}")


def check_graph(graph: Graph, names: Sequence[str] | None) -> None:
    for edge in graph.edges:
        _check_edge(graph, edge, names)
    if idle := set(range(len(graph.layers))) - graph.upstream(through_feedback=True):
        raise InputError(
            f"{label(max(idle), names)} does not lead to the output, the last layer; remove it, or "
            "make it a source"
        )
    remedy = "put a join_layer before it, with a source that comes from the input"
    for n in sorted(graph.ahead):
        if isinstance(graph.layers[n], FeedbackLayerSpec):
            needs_ends = graph.sources[n][0] in graph.ahead
        else:
            needs_ends = graph.layers[n].keeps_state or isinstance(graph.layers[n], RepeatLayerSpec)
        if needs_ends or n == len(graph.layers) - 1:
            raise InputError(
                f"{label(n, names)} must know where a sample ends, and only feedback reaches "
                f"it; {remedy}"
            )
    for n in range(len(graph.layers)):
        if fault := _phase_fault(graph, n):
            raise InputError(f"{label(n, names)} {fault}")


def _phase_fault(graph: Graph, n: int) -> str | None:
    layer, phase = graph.layers[n], graph.phases[n]
    taken = {graph.phases[source] for source in graph.sources[n]}
    if isinstance(layer, RepeatLayerSpec) and taken != {Phase.CONSTANT}:
        return "repeats what has passed a repeat_layer or a readout_layer already; remove one"
    if isinstance(layer, RepeatLayerSpec) and layer.steps != graph.repeats:
        return f"has {layer.steps} steps, and an earlier one {graph.repeats}; make them equal"
    if isinstance(layer, ReadoutLayerSpec) and taken != {Phase.STEPPING}:
        return "reads out what has only one step in a sample; remove it"
    if Phase.STEPPING in taken and len(taken) > 1:
        return (
            "joins a source that has every step with one that has one step in a sample; give the "
            "one a readout_layer, or the other a repeat_layer"
        )
    changes_phase = isinstance(layer, RepeatLayerSpec | ReadoutLayerSpec)
    if n in graph.spanned and (changes_phase or phase != graph.phases[graph.spanned[n]]):
        return (
            "lies between a feedback_layer and its source, and has other steps than they have; "
            "list it before that loop, or after it"
        )
    return None


def _check_edge(graph: Graph, edge: Edge, names: Sequence[str] | None) -> None:
    offered, taken = graph.stream(edge.source), graph.taken(edge)
    if edge.source == PORT:
        fits, remedy = offered.values == taken.values, "all that take the input must agree"
    else:
        fits = offered.values[0] in taken.values and offered.values[-1] in taken.values
        remedy = "make the sizes equal, and let its range cover its source's"
    if offered.size != taken.size or not fits:
        raise InputError(
            f"{label(edge.taker, names)} takes {taken.size} values from {describe(taken.values)}, "
            f"and {label(edge.source, names)} gives {offered.size} from "
            f"{describe(offered.values)}; {remedy}"
        )
