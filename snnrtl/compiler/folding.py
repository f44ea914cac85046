"""The pass that gives each layer just the parallelism that lets it keep up with the slowest."""

from collections.abc import Sequence
from dataclasses import replace
from math import gcd

from snnrtl.compiler.pace import (
    Goal,
    accumulators_for,
    budgets,
    cheapest,
    divisors,
    lane_options,
    one_lane_cycles,
    radixes,
)
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import MOST_INPUT_LANES, DenseLayerSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.shared.graph import PORT
from snnrtl.spec.shared.layer import LayerSpec

LANES_FOR_PLANES = 16  # in narrower beats, too many planes are empty


def fold(network: NetworkSpec, goal: Goal) -> NetworkSpec:
    """From the input on, so that each layer's lanes can suit those that it is offered."""
    own = budgets(network, goal)
    layers: list[LayerSpec] = []
    lanes_of: dict[int, int] = {}
    for n, (layer, sources) in enumerate(zip(network.layers, network.graph.sources, strict=True)):
        offered = gcd(*(lanes_of[source] for source in sources if source in lanes_of))
        layers.append(folded := _folded(layer, own[n].goal, own[n].pace, offered))
        lanes_of[n] = folded.output.lanes
        if PORT in sources:
            lanes_of.setdefault(PORT, folded.input_streams[sources.index(PORT)].lanes)
    return replace(network, layers=tuple(layers), queues=None)


def _folded(layer: LayerSpec, goal: Goal, pace: float, offered: int) -> LayerSpec:
    """`offered` is 0 where the layer is free to choose its lanes."""
    match layer:
        case DenseLayerSpec():
            lanes = _lanes(divisors(layer.outputs), layer.outputs, pace)
            return replace(
                layer,
                input_lanes=_scanned_lanes(layer, pace, offered),
                output_lanes=lanes,
                parallel=accumulators_for(layer, goal, lanes, pace),
            )
        case ConvLayerSpec(on_events=DenseLayerSpec() as dense):
            size = accumulators_for(dense, goal, 1, pace / layer.raster.windows)
            return replace(layer, parallel=size)
        case ConvLayerSpec():
            cycles = {r: layer.scan_cycles(layer.digits_at(r).places) for r in radixes(layer)}
            return replace(layer, radix=cheapest(list(cycles), cycles.__getitem__, pace))
        case RecurrentLayerSpec():
            lanes = _lanes(divisors(layer.neurons), layer.neurons, pace, offered)
            size = accumulators_for(layer.feedback, goal, lanes, pace - layer.neurons // lanes)
            return replace(layer, lanes=lanes, parallel=size)
        case NeuronLayerSpec():
            lanes = _lanes(divisors(layer.neurons), layer.neurons, pace, offered)
            return replace(layer, lanes=lanes)
    if options := lane_options(layer):
        lanes = _lanes(options, one_lane_cycles(layer), pace, offered)
        return layer.from_settings(layer.values(hardware=False) | {"lanes": lanes})
    return layer


def _lanes(options: Sequence[int], work: int, pace: float, offered: int = 0) -> int:
    """A divisor of the offered lanes needs no register to gather a beat, so it comes first."""
    fitting = [lanes for lanes in options if offered % lanes == 0]
    options = fitting if work / fitting[-1] <= pace else options
    return cheapest(options, lambda lanes: work / lanes, pace)


def _scanned_lanes(dense: DenseLayerSpec, pace: float, offered: int) -> int:
    options = divisors(dense.inputs, MOST_INPUT_LANES)
    options = [n for n in options if n % (offered or 1) == 0] or options
    # An input port leaves time to spare, so that a quiet step is a short one.
    lanes = cheapest(options, dense.filling_cycles, pace if offered else pace / 2)
    # A power of two makes a weight's address without an adder.
    lanes = next((n for n in options if lanes <= n < 2 * lanes and n.bit_count() == 1), lanes)
    if dense.input.bits > 1:
        return max([lanes, *(n for n in options if n <= LANES_FOR_PLANES)])
    return lanes
