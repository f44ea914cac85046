"""The most cycles that a graph of layers takes, when neither port waits.

A dense layer holds a whole step, so what comes before it and what comes after work at once. Between
dense layers, one that pauses holds up all that are connected to it, so there the pauses add up. In
a loop nothing works at once, so there the whole way through each layer counts as a pause.
"""

from dataclasses import dataclass, field
from functools import reduce
from math import gcd
from operator import or_

from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import CYCLES_AROUND_A_PASS, DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.graph import PORT, Graph
from snnrtl.spec.shared.layer import LayerSpec, Steps

CYCLES_THROUGH_A_LAYER = 24


@dataclass
class _Stretch:
    """Connected streams, from the input or the sums of dense layers to the next dense layers."""

    port_beats: int = 0  # that enter it from the input in a step
    heads: list[DenseLayerSpec] = field(default_factory=list)
    pauses: int = 0  # the cycles of a step in which it takes none
    waits: int = 0  # and those in which so few neurons wait for their own last step

    @property
    def step(self) -> int:
        heads = self.heads
        flowing = self._flowing + self.waits + sum(head.output.beats for head in heads)
        last_passes = self._flowing + sum(_reading(head) + CYCLES_AROUND_A_PASS for head in heads)
        earlier = sum((head.passes - 1) * head.pass_cycles for head in heads)
        last = max([last_passes, *(head.pass_cycles for head in heads)])
        return max(flowing, earlier + last, *(head.step_cycles for head in heads))

    @property
    def latency(self) -> int:
        return self._flowing + sum(map(_summing, self.heads))

    @property
    def _flowing(self) -> int:
        return self.port_beats + self.pauses


def _reading(dense: DenseLayerSpec) -> int:
    """Of one pass."""
    return dense.accumulators // dense.output_lanes


def _summing(dense: DenseLayerSpec) -> int:
    """From a lone step's last input to its last output."""
    return dense.passes * dense.pass_cycles + _reading(dense)


def converted_beats(steps: Steps, lanes: int) -> int:
    """Beats change their width by way of a common part."""
    return steps.size // gcd(steps.lanes, lanes)


def _in_loops(graph: Graph) -> set[int]:
    """Feedback that closes no loop of its own can hold up any layer, so then all count."""
    count, feedbacks = len(graph.layers), set(graph.feedbacks)
    # For each layer, a bit for each feedback layer that reaches it, and for each that it reaches.
    above, below = dict.fromkeys(range(PORT, count), 0), dict.fromkeys(range(PORT, count), 0)
    for n, own in enumerate(graph.sources):
        above[n] = 1 << n if n in feedbacks else reduce(or_, map(above.__getitem__, own))
    for n in reversed(range(count)):
        for edge in graph.out_of[n]:
            below[n] |= 1 << edge.taker if edge.taker in feedbacks else below[edge.taker]
    looped = {n for n in range(count) if above[n] and below[n]}
    if not all(above[n] & below[n] for n in looped) or not feedbacks <= looped:
        return set(range(count))
    return looped


def _stretches(graph: Graph, offered: Steps, looped: set[int]) -> list[_Stretch]:
    layers = dict(enumerate(graph.layers))
    heads = {n: x for n, x in layers.items() if isinstance(x, DenseLayerSpec) and n not in looped}
    stretches, of_stream = list[_Stretch](), dict[int, _Stretch]()
    for start in (PORT, *layers):
        if start not in of_stream:
            stretches.append(_Stretch())
            reached = [start]
            while reached:
                if (n := reached.pop()) not in of_stream:
                    of_stream[n] = stretches[-1]
                    reached += [edge.taker for edge in graph.out_of[n] if edge.taker not in heads]
                    reached += () if n == PORT or n in heads else graph.sources[n]

    of_stream[PORT].port_beats = converted_beats(offered, graph.port.lanes)
    for edge in graph.edges:
        stream = graph.stream(edge.source)
        converting = converted_beats(stream, graph.taken(edge).lanes) - stream.beats
        # A dense layer takes a cycle to change buffers.
        changing = isinstance(layers[edge.taker], DenseLayerSpec)
        of_stream[edge.source].pauses += converting + changing
    for n, layer in layers.items():
        stretch = of_stream[n]
        spare = layer.step_cycles - min(steps.beats for steps in layer.input_streams)
        stretch.pauses += _depth(layer) * (n in looped)
        if n in heads:
            stretch.heads.append(heads[n])
        elif isinstance(layer, DenseLayerSpec):
            stretch.pauses += _summing(layer)
        elif type(layer) is NeuronLayerSpec:
            stretch.waits += spare * (n not in looped)
        else:
            stretch.pauses += spare
    return stretches


def step_cycles(graph: Graph, offered: Steps) -> int:
    """From one step to the next, in the long run. `offered` may have other lanes than the port."""
    return max(stretch.step for stretch in _stretches(graph, offered, _in_loops(graph)))


def latency(graph: Graph, offered: Steps) -> int:
    """From a lone step's first input beat to its last output beat."""
    looped = _in_loops(graph)
    depths = (_depth(layer) for n, layer in enumerate(graph.layers) if n not in looped)
    return sum(each.latency for each in _stretches(graph, offered, looped)) + sum(depths)


def _depth(layer: LayerSpec) -> int:
    if isinstance(layer, NeuronLayerSpec):
        return layer.longest_silence
    if isinstance(layer, ConvLayerSpec) and layer.on_events:
        return CYCLES_THROUGH_A_LAYER + 2 * layer.on_events.step_cycles
    return CYCLES_THROUGH_A_LAYER
