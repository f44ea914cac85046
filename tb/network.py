from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from random import Random

import numpy as np

from snnrtl.models.network import trace_in_spans
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.network import LAYER_TYPES, NetworkSpec, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_OUT, Beat, Port
from snnrtl.spec.shared.graph import PORT
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import NeuronSite
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.families.networks import NetworkBench
from snnrtl.tb.families.random_networks import draw_chain, draw_graph


class Bench(NetworkBench[NetworkSpec]):
    """It also checks the output of each layer, so that a failure names the first that is wrong."""

    spec_type = NetworkSpec

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self._port_names = spec.inner_streams | {len(spec.layers) - 1: DATA_OUT}
        self._layer_of = {name: n for n, name in self._port_names.items()}

    @property
    def inner_ports(self) -> Sequence[Port]:
        return self.spec.inner_ports

    def traced(self, samples: Array) -> tuple[Mapping[str, Array], int]:
        watched = dict[str, list[Array]]()
        for _, outputs in trace_in_spans(self.spec.layers, samples, self.spec.sources):
            saturations = 0
            for n, output in enumerate(outputs):
                if self._port_names.get(n) in self.ports:
                    watched.setdefault(self._port_names[n], []).append(output.values)
                saturations += output.saturations
        return {port: np.concatenate(spans, axis=1) for port, spans in watched.items()}, saturations

    def step_size(self, port: str) -> int:
        return self.spec.layers[self._layer_of[port]].output.size

    def locate(self, port: str, place: int, expected: Beat, actual: Beat) -> str:
        where = super().locate(port, place, expected, actual)
        return f"{self.layer_name(self._layer_of[port])}, {where}"

    @property
    def neuron_sites(self) -> Sequence[NeuronSite]:
        layers, names = (
            enumerate(() if self.is_format_1 else self.spec.layers),
            self.spec.identifiers,
        )
        return [
            NeuronSite(f"{names[n]}.", layer, n)
            for n, layer in layers
            if isinstance(layer, NeuronLayerSpec)
        ]

    def origin(self, port: str) -> tuple[int, int]:
        return self._layer_of[port], 0

    def plan(self) -> list[Point]:
        spec, graph, last = self.spec, self.spec.graph, self.spec.input.beats - 1

        def has_event(is_wanted: Callable[[int, int], bool]) -> Callable[[Seen], bool]:
            """By its number, and that of the event before it."""
            return lambda seen: (
                spec.input.sparse
                and any(
                    is_wanted(beat["number"], before["number"])
                    for before, beat in pairwise(seen.beats)
                )
            )

        kinds = {kind_of(layer) for layer in spec.layers}
        links = [(graph.stream(edge.source), graph.taken(edge)) for edge in graph.edges]
        joins = [layer for layer in spec.layers if isinstance(layer, JoinLayerSpec)]
        found = {kind: kind in kinds for kind in LAYER_TYPES} | {
            "narrowing": any(a.lanes > b.lanes for a, b in links),
            "widening": any(a.lanes < b.lanes for a, b in links),
            "to_events": any(a.sparse < b.sparse for a, b in links),
            "from_events": any(a.sparse > b.sparse for a, b in links),
            "narrowing_events": any(a.sparse and a.lanes > b.lanes for a, b in links),
            "widening_events": any(a.sparse and a.lanes < b.lanes for a, b in links),
            "event_port": spec.input.sparse,
            "events_at_the_end": spec.layers[-1].follows_events,
            "more_bits": any(a.bits < b.bits for a, b in links),
            "queue": any(map(any, spec.queue_depths)),
            "skip_queue": any(branch.depth for branch in spec.branches),
            "input_forks": graph.forks(PORT),
            "side_loop": bool(graph.side_loops),
            "sum": any(join.mode == "sum" and any(join.source_shifts) for join in joins),
            "concat_in_turn": any(join.takes_turns for join in joins),
            "concat_by_pixel": any(j.mode == "concat" and not j.takes_turns for j in joins),
        }
        return [
            *super().plan(),
            *(parameter_point(name, is_found, True) for name, is_found in found.items()),
            point(
                "event",
                "faults",
                repeated=has_event(lambda number, before: number == before < last),
                late=has_event(lambda number, before: number < before < last),
                beyond_the_step=has_event(lambda number, before: number > last),
            ),
            point(
                "feedback",
                "corners",
                arrives=lambda seen: any(each[:, :-1].any() for each in self._fed_back(seen)),
                is_dropped=lambda seen: any(each[:, -1].any() for each in self._fed_back(seen)),
            ),
        ]

    def _fed_back(self, seen: Seen) -> list[Array]:
        """What each feedback layer takes in a sample. Its last step must not reach the next one."""
        graph = self.spec.graph
        streams = self.streams_in(seen.beats) if graph.feedbacks else {}
        return [streams[graph.sources[n][0]] for n in graph.feedbacks]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return draw_chain(rng) if rng.random() < 0.35 else draw_graph(rng)
