"""Where a network can be cut between cores: wherever a single stream crosses.

So a residual block or a loop lies within one stage. A layer that feedback alone feeds has no place
of its own in the order; it goes with the first layer that takes it.
"""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.graph import PORT
from snnrtl.spec.shared.kinds import build_layer
from snnrtl.spec.shared.layer import LayerSpec, SignedLayerSpec, Steps


class Stage(NamedTuple):
    """The layers between two cuts."""

    numbers: tuple[int, ...]  # in the whole network
    source: int  # the layer whose output it takes
    result: int  # and the one whose output it gives
    network: NetworkSpec


class Cuts:
    def __init__(self, spec: NetworkSpec) -> None:
        self._spec, graph = spec, spec.graph
        self._places = {n: n for n in range(PORT, len(spec.layers))}
        self.members: dict[int, list[int]] = {}  # by the layers that have a place, in order
        for n in sorted(graph.ahead, reverse=True):
            self._places[n] = min(self._places[edge.taker] for edge in graph.out_of[n])
        for n in sorted(range(len(spec.layers)), key=self._places.__getitem__):
            self.members.setdefault(self._places[n], []).append(n)

    @cached_property
    def crossing(self) -> dict[int, int]:
        """For each layer that can begin a stage, the source of the one stream that enters it."""
        graph, end = self._spec.graph, len(self._spec.layers)
        # What changes at each place: how many streams cross, and the sum of their sources.
        counts, sums = [0] * (end + 1), [0] * (end + 1)
        for source, edges in graph.out_of.items():
            own = self._places[source]
            places = [own, *(self._places[edge.taker] for edge in edges)]
            # Neither a stream that runs ahead nor one that goes back may ever cross.
            onward = (own, max(places), 1 + (source in graph.ahead))
            for first, last, weight in (onward, (min(places), own, 2)):
                for place, sign in ((first + 1, 1), (last + 1, -1)):
                    counts[place] += sign * weight
                    sums[place] += sign * source
        totals = enumerate(zip(accumulate(counts), accumulate(sums), strict=True))
        return {n: source for n, (count, source) in totals if count == 1 and n in self.members}

    def stage(self, start: int, stop: int) -> Stage:
        """From one cut up to the next, or up to the number of layers."""
        spec, graph = self._spec, self._spec.graph
        numbers = sorted(n for place in range(start, stop) for n in self.members.get(place, ()))
        source, result = self.crossing[start], self.crossing.get(stop, len(spec.layers) - 1)
        own = {source: PORT} | {n: place for place, n in enumerate(numbers)}
        layers = [spec.layers[n] for n in numbers]
        sources = [[own[each] for each in graph.sources[n]] for n in numbers]
        takers = graph.out_of[source]
        takers = [edge for edge in takers if edge.taker in own and edge.taker != source]
        if len({graph.taken(edge).values for edge in takers}) > 1:
            for _, taker, place in takers:
                layers[own[taker]] = _narrowed(layers[own[taker]], place, graph.stream(source))
        if result != numbers[-1]:
            # A network's output is its last layer.
            steps = graph.stream(result)
            whole = {"size": steps.size, "outputs": steps.size, "lanes": steps.lanes}
            layers.append(build_layer("slice_layer", whole, [steps]))
            sources.append([own[result]])
        network = NetworkSpec.from_settings({"layers": layers, "sources": sources})
        if spec.queues:
            queues = [list(depths) for depths in network.queue_depths]
            least = {branch.place: branch.depth for branch in network.branches}
            for edge in network.graph.edges:
                if edge.source != PORT and edge.taker < len(numbers):
                    stored = spec.queues[numbers[edge.taker]][edge.place]
                    queues[edge.taker][edge.place] = max(stored, least.get(edge, 0))
            network = replace(network, queues=tuple(map(tuple, queues)))
        return Stage(tuple(numbers), source, result, network)


def _narrowed(layer: LayerSpec, place: int, steps: Steps) -> LayerSpec:
    """With the range of its source at one input, since all that take a port must agree."""
    low, high = steps.values[0], max(steps.values[-1], 1)
    if isinstance(layer, JoinLayerSpec):
        lows, highs = ([values[end] for values in layer.input_ranges] for end in (0, -1))
        lows[place], highs[place] = low, high
        return replace(layer, min_inputs=tuple(lows), max_inputs=tuple(highs))
    if isinstance(layer, SignedLayerSpec):
        return replace(layer, min_input=low, max_input=high)
    return replace(layer, max_input=high)
