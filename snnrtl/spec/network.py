"""A graph of layers with one input and one output. By default it is a chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Pin, Port
from snnrtl.spec.rules import Choice, Whole
from snnrtl.spec.shared import chain_cycles
from snnrtl.spec.shared.graph import (
    PORT,
    ByInput,
    Graph,
    chain,
    check_graph,
    check_sources,
    identifier,
    label,
)
from snnrtl.spec.shared.graph_rules import MOST_LAYERS as MOST_LAYERS
from snnrtl.spec.shared.graph_rules import Layers as Layers
from snnrtl.spec.shared.graph_rules import Names, Table
from snnrtl.spec.shared.kinds import LAYER_TYPES as LAYER_TYPES
from snnrtl.spec.shared.kinds import build_layer as build_layer
from snnrtl.spec.shared.kinds import kind_of as kind_of
from snnrtl.spec.shared.layer import MOST_LANES, LayerSpec, SteppedSpec, Steps
from snnrtl.spec.shared.queue_sizes import Branch, branches, queue_depths

MOST_QUEUED_BEATS = (1 << 28) - 1
SATURATED, FRAMING, RANGE = "status_saturated", "status_framing", "status_range"
FLAGS = {
    SATURATED: Pin(1, "since the reset, a state or a spike count has been clipped"),
    FRAMING: Pin(
        1, "since the reset, `s_axis_tlast` has come in mid-step, or an event out of order"
    ),
    RANGE: Pin(1, "since the reset, an input has been out of range"),
}
STREAM_FORMS = ("dense", "events")
_SOURCES = Table(PORT, MOST_LAYERS - 1)


@cache
def _example() -> tuple[LayerSpec, ...]:
    return Layers().accept(
        "layers",
        [
            ("dense_layer", {"inputs": 8, "outputs": 4, "weight_bits": 5}),
            ("neuron_layer", {"neurons": 4, "threshold": "12,20", "bias": "7,5,27,13"}),
        ],
    )


@dataclass(frozen=True, kw_only=True)
class NetworkSpec(SteppedSpec):
    layers: tuple[LayerSpec, ...] = parameter(_example, Layers(), "from the input on")
    sources: tuple[tuple[int, ...], ...] | None = parameter(
        None, _SOURCES, "for each layer, the layers that feed it, -1 for the input; else a chain"
    )
    names: tuple[str, ...] | None = parameter(
        None, Names(), "of the layers, for messages and for the Verilog"
    )
    queues: tuple[tuple[int, ...], ...] | None = parameter(
        None,
        Table(0, MOST_QUEUED_BEATS),
        "for each source of each layer, the beats queued on the way; else what is needed",
    )
    input_stream: str | None = parameter(
        None, Choice(STREAM_FORMS), "the form of the input port; else that of the first layer"
    )
    input_lanes: int | None = parameter(
        None, Whole(1, MOST_LANES), "values in an input beat; else those of the first layer"
    )

    def __post_init__(self) -> None:
        """A layer takes its input ranges from its sources, so those are read first."""
        if self.sources is not None:
            sources = _SOURCES.accept("sources", self.sources)
            object.__setattr__(self, "layers", Layers().accept("layers", self.layers, sources))
        super().__post_init__()

    def check(self) -> None:
        for name in ("sources", "names", "queues"):
            if (entries := getattr(self, name)) and len(entries) != len(self.layers):
                raise InputError(
                    f"{name} has {len(entries)} entries; it needs one for each of the "
                    f"{len(self.layers)} layers"
                )
        check_sources(self.layers, self.sources or chain(len(self.layers)), self.names)
        if self.input.size % self.input.lanes:
            raise InputError(
                f"input_lanes is {self.input.lanes}; allowed: a divisor of the input's "
                f"{self.input.size} values"
            )
        check_graph(self.graph, self.names)
        if self.queues:
            self._check_queues(self.queues)

    def _check_queues(self, queues: Sequence[Sequence[int]]) -> None:
        for n, (depths, own) in enumerate(zip(queues, self.graph.sources, strict=True)):
            if len(depths) != len(own):
                raise InputError(
                    f"{self.label(n)} has {len(depths)} queues; list one for each of its sources"
                )
        for edges, safe_steps, place, depth in self.branches:
            beats = [(queues[e.taker][e.place], self.graph.stream(e.source).beats) for e in edges]
            if sum(Fraction(*each) for each in beats) < safe_steps:
                raise InputError(
                    f"the queue from {self.label(place.source)} to {self.label(place.taker)} holds "
                    f"{queues[place.taker][place.place]} beats, so the network could deadlock; "
                    f"give it {depth}, or leave out queues"
                )

    @cached_property
    def graph(self) -> Graph:
        sources = self.sources or chain(len(self.layers))
        first = next(n for n, own in enumerate(sources) if PORT in own)
        port = self.layers[first].input_streams[sources[first].index(PORT)]
        sparse = self.input_stream == "events" if self.input_stream else port.sparse
        port = port._replace(lanes=self.input_lanes or port.lanes, sparse=sparse)
        return Graph(port, self.layers, sources)

    @cached_property
    def branches(self) -> list[Branch]:
        return list(branches(self.graph))

    @cached_property
    def queue_depths(self) -> ByInput:
        return self.queues or queue_depths(self.graph)

    def label(self, n: int) -> str:
        """A layer's number and name, for a message."""
        return label(n, self.names)

    @property
    def identifiers(self) -> list[str]:
        """Each layer's name in the Verilog."""
        return [identifier(n, self.names) for n in range(len(self.layers))]

    @property
    def input(self) -> Steps:
        return self.graph.port

    @property
    def output(self) -> Steps:
        """It is dense, whatever the last layer gives."""
        return self.layers[-1].output._replace(sparse=False)

    def list_ports(self) -> list[Port]:
        """Its input has a meaning for all that the wires can carry."""
        anything = self.input._replace(values=self.input.on_the_wires)
        counts = "only in mid-step, as each step is a sample" if self.repeats else "on any beat"
        return [anything.port(DATA_IN, counts, any_number=True), self.output.port(DATA_OUT)]

    @property
    def pins(self) -> dict[str, Pin]:
        return dict(FLAGS)

    @cached_property
    def inner_streams(self) -> dict[int, str]:
        """The wires of the layers' outputs that a bench can check, by the layer's number.

        A layer that feedback alone feeds runs a step ahead of the input, so it is not among them.
        """
        names = enumerate(self.identifiers[:-1])
        return {n: f"{name}_{DATA_OUT}" for n, name in names if n not in self.graph.ahead}

    @property
    def inner_ports(self) -> list[Port]:
        return [self.layers[n].output.port(name) for n, name in self.inner_streams.items()]

    @property
    def repeats(self) -> int | None:
        """The steps of its `repeat_layer`s. With any, each input step is a whole sample."""
        return self.graph.repeats

    @cached_property
    def keeps_state(self) -> bool:
        """From one input step to the next. Without any, as in count mode, it needs no `tlast`."""
        return not self.repeats and any(layer.keeps_state for layer in self.layers)

    @cached_property
    def step_cycles(self) -> int:
        """The most from one input step to the next, in the long run; with `repeats`, a sample's.

        If a queue is too short for full speed, steps may have to pass one by one.
        """
        depths = self.queue_depths
        if any(depths[each.place.taker][each.place.place] < each.depth for each in self.branches):
            return self.latency
        return chain_cycles.step_cycles(self.graph, self.input)

    @cached_property
    def latency(self) -> int:
        """The most cycles from a lone one-step sample's first input beat to its last output."""
        return chain_cycles.latency(self.graph, self.input)

    @property
    def longest_silence(self) -> int:
        return self.latency
