"""The most cycles that a graph of layers takes, when neither port waits.

A dense layer holds a whole step, so what comes before it and what comes after work at once. Between
dense layers, one that pauses holds up all that are connected to it, so there the pauses add up. In
a loop nothing works at once, so there the whole way through each layer counts as a pause.

With a `repeat_layer`, a step of the port is a whole sample. Its first stretches run once, while the
later ones run all the steps of the sample before.
"""

from dataclasses import dataclass, field
from functools import reduce
from math import gcd
from operator import or_

from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import CYCLES_AROUND_A_PASS, DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.shared.graph import PORT, Graph, Phase
from snnrtl.spec.shared.layer import LayerSpec, Steps

CYCLES_THROUGH_A_LAYER = 24


@dataclass
class _Stretch:
    """Connected streams, from the input or the sums of dense layers to the next dense layers."""

    phase: Phase = Phase.CONSTANT  # the latest among its streams
    port_beats: int = 0  # that enter it in a step, other than from dense layers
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
    if not all(below[n] >> n & 1 for n in feedbacks):
        return set(range(count))
    return {n for n in graph.spanned if above[n] and below[n]}


def _stretches(graph: Graph, offered: Steps, looped: set[int]) -> list[_Stretch]:
    layers = dict(enumerate(graph.layers))
    heads = {n: x for n, x in layers.items() if type(x) is DenseLayerSpec and n not in looped}
    kinds = (RepeatLayerSpec, ReadoutLayerSpec) if graph.repeats else ()
    cuts = heads.keys() | {n for n, layer in layers.items() if isinstance(layer, kinds)}
    stretches, of_stream = list[_Stretch](), dict[int, _Stretch]()
    for start in (PORT, *layers):
        if start not in of_stream:
            stretches.append(_Stretch())
            reached = [start]
            while reached:
                if (n := reached.pop()) not in of_stream:
                    of_stream[n] = stretches[-1]
                    reached += [edge.taker for edge in graph.out_of[n] if edge.taker not in cuts]
                    reached += () if n == PORT or n in cuts else graph.sources[n]

    of_stream[PORT].port_beats = converted_beats(offered, graph.port.lanes)
    for edge in graph.edges:
        stream = graph.stream(edge.source)
        converting = converted_beats(stream, graph.taken(edge).lanes) - stream.beats
        # A dense layer takes a cycle to change buffers.
        changing = isinstance(layers[edge.taker], DenseLayerSpec)
        # A converter learns that a beat is complete only from the next event.
        lag = (stream.sparse or graph.taken(edge).sparse) * (stream != graph.taken(edge))
        of_stream[edge.source].pauses += converting + changing + lag * CYCLES_THROUGH_A_LAYER
    for n, layer in layers.items():
        stretch = of_stream[n]
        spare = layer.step_cycles - min(steps.beats for steps in layer.input_streams)
        stretch.phase = max(stretch.phase, graph.phases[n])
        stretch.pauses += _depth(layer) * (n in looped)
        if n in heads:
            stretch.heads.append(heads[n])
        elif n in cuts:
            stretch.port_beats += layer.output.beats
        elif layer.follows_events:
            stretch.pauses += layer.step_cycles
        elif isinstance(layer, DenseLayerSpec):
            stretch.pauses += _summing(layer)
        elif type(layer) is NeuronLayerSpec:
            stretch.waits += spare * (n not in looped)
        else:
            stretch.pauses += spare
    return stretches


def _slowest(stretches: list[_Stretch], phase: Phase) -> int:
    return max((each.step for each in stretches if each.phase == phase), default=0)


def step_cycles(graph: Graph, offered: Steps) -> int:
    """From one input step to the next, in the long run. `offered` may differ in its lanes."""
    stretches = _stretches(graph, offered, _in_loops(graph))
    if not graph.repeats:
        return max(stretch.step for stretch in stretches)
    phases = graph.phases
    if sum(phases[edge.source] == Phase.CONSTANT != phases[edge.taker] for edge in graph.edges) > 1:
        # The quickest of these ways may be full of samples, and hold up the next one.
        return latency(graph, offered)
    stepping = graph.repeats * _slowest(stretches, Phase.STEPPING)
    reading_out = sum(each.latency for each in stretches if each.phase == Phase.READ_OUT)
    return max(_slowest(stretches, Phase.CONSTANT), stepping) + reading_out


def latency(graph: Graph, offered: Steps) -> int:
    """From the first input beat of a lone sample of one step to its last output beat."""
    looped = _in_loops(graph)
    stretches = _stretches(graph, offered, looped)
    depths = (_depth(layer) for n, layer in enumerate(graph.layers) if n not in looped)
    later_steps = ((graph.repeats or 1) - 1) * _slowest(stretches, Phase.STEPPING)
    return sum(each.latency for each in stretches) + sum(depths) + later_steps


def _depth(layer: LayerSpec) -> int:
    if layer.follows_events:
        return 2 * CYCLES_THROUGH_A_LAYER + layer.longest_silence
    if isinstance(layer, NeuronLayerSpec):
        return layer.longest_silence
    if isinstance(layer, ConvLayerSpec) and layer.window_layer:
        return CYCLES_THROUGH_A_LAYER + 2 * layer.window_layer.step_cycles
    return CYCLES_THROUGH_A_LAYER
