"""Splits a stage that is too large for one core by its outputs: by neurons, or a map by rows.

Only a chain is split. Layers that treat each value alone are split along with what feeds them.
"""

from collections.abc import Callable, Sequence
from math import gcd
from typing import Any, NamedTuple

from snnrtl.spec.delay_layer import DelayLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.scale_layer import ScaleLayerSpec
from snnrtl.spec.shared.graph import chain
from snnrtl.spec.shared.kinds import ELEMENTWISE, build_layer, kind_of
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.spec.shared.map_layer import MapLayerSpec

_BY_VALUE = ELEMENTWISE | RepeatLayerSpec | ReadoutLayerSpec


class Share(NamedTuple):
    """What one core has of a stage. Inputs past either end of the stage's are padding."""

    changes: list[dict[str, Any]]  # to each layer; none for the whole stage
    inputs: range
    outputs: range
    neurons: int


def count_neurons(layers: Sequence[LayerSpec]) -> int:
    return sum(layer.neurons for layer in layers if isinstance(layer, NeuronLayerSpec))


class Splitter:
    def __init__(self, stage: NetworkSpec) -> None:
        self._stage = stage
        self.units, self._cut, self.obstacle = _way_to_split(stage)
        self.unit = stage.output.size // self.units  # outputs that stay together

    def share(self, units: range) -> Share:
        stage = self._stage
        if len(units) < self.units:
            return self._cut(stage.layers, units)
        whole = range(stage.input.size), range(stage.output.size)
        return Share([], *whole, count_neurons(stage.layers))

    def network(self, share: Share) -> NetworkSpec:
        if not share.changes:
            return self._stage
        layers: list[LayerSpec] = []
        for layer, changes in zip(self._stage.layers, share.changes, strict=True):
            settings = {each.name: getattr(layer, each.name) for each in layer.parameters()}
            before = [each.output for each in layers[-1:]]
            layers.append(build_layer(kind_of(layer), settings | changes, before))
        return NetworkSpec(layers=tuple(layers))


def _way_to_split(stage: NetworkSpec) -> tuple[int, Callable[..., Share], str]:
    """Into how many pieces at most; what cuts one out; and why it cannot be split, if so."""
    layers = stage.layers
    others = [layer for layer in layers if not isinstance(layer, _BY_VALUE)]
    maps = [layer for layer in others if isinstance(layer, MapLayerSpec)]
    if stage.graph.sources != chain(len(layers)) or stage.graph.feedbacks:
        obstacle = "its branches or its loop must stay on one core"
    elif any(isinstance(layer, RecurrentLayerSpec) for layer in layers):
        obstacle = "it is recurrent"
    elif not others or isinstance(others[-1], DenseLayerSpec):
        return stage.output.size, _some_neurons, ""
    elif maps != others:
        obstacle = "it has no weights or rows to split by"
    elif any(map(_pads_rows, layers[1:])) or _pads_with_nothing(layers[0]):
        # The receiver gives zeros for the first layer's padding. Nothing gives any other.
        obstacle = "a map in it is padded"
    else:
        return maps[-1].raster.rows.windows, _some_rows, ""
    return 1, _some_neurons, obstacle


def _pads_rows(layer: LayerSpec) -> bool:
    return isinstance(layer, MapLayerSpec) and layer.padding[0] > 0


def _pads_with_nothing(layer: LayerSpec) -> bool:
    """A zero in the place of its padding could be the largest value of a window."""
    is_max = isinstance(layer, PoolLayerSpec) and layer.mode == "max"
    return is_max and _pads_rows(layer) and layer.input.values[0] < 0


def _of_values(layer: LayerSpec, some: range) -> dict[str, Any]:
    """The changes that leave an elementwise layer with some of its values."""

    def own(values: Sequence[int]) -> Sequence[int]:
        repeats = some.start % len(values) == len(some) % len(values) == 0
        return values if repeats else [values[n % len(values)] for n in some]

    lanes = {"lanes": gcd(layer.input.lanes, len(some))}
    if isinstance(layer, ScaleLayerSpec):
        return lanes | {"size": len(some), "factors": own(layer.factors)}
    if isinstance(layer, DelayLayerSpec):
        return lanes | {"size": len(some), "delays": own(layer.delays)}
    if not isinstance(layer, NeuronLayerSpec):
        return lanes | {"size": len(some)}
    constants = {name: own(values) for name, values in layer.constants.items()}
    return lanes | constants | {"neurons": len(some)}


def _some_neurons(layers: Sequence[LayerSpec], some: range) -> Share:
    """Each core has the whole of what comes before the last dense layer."""
    changes: list[dict[str, Any]] = []
    inputs, neurons = some, 0
    for n, layer in reversed(list(enumerate(layers))):
        if isinstance(layer, DenseLayerSpec):
            own = {"outputs": len(some), "weights": layer.rows[some.start : some.stop]}
            own["output_lanes"] = gcd(layer.output_lanes, len(some))
            changes += [own | {"parallel": min(layer.accumulators, len(some))}, *[{}] * n]
            inputs, neurons = range(layers[0].input.size), neurons + count_neurons(layers[:n])
            break
        changes.append(_of_values(layer, some))
        neurons += len(some) * isinstance(layer, NeuronLayerSpec)
    return Share(changes[::-1], inputs, some, neurons)


def _some_rows(layers: Sequence[LayerSpec], rows: range) -> Share:
    def values_of(size: int, height: int) -> range:
        return range(rows.start * (size // height), rows.stop * (size // height))

    height = [layer for layer in layers if isinstance(layer, MapLayerSpec)][-1].raster.rows.windows
    outputs, changes, neurons = values_of(layers[-1].output.size, height), [], 0
    for layer in reversed(layers):
        if isinstance(layer, MapLayerSpec):
            height, kernel, stride, padding = layer.raster.rows
            rows = range(rows.start * stride - padding, rows[-1] * stride - padding + kernel)
            changes.append({"height": len(rows), "padding": (0, layer.padding[1])})
        else:
            changes.append(_of_values(layer, some := values_of(layer.input.size, height)))
            neurons += len(some) * isinstance(layer, NeuronLayerSpec)
    return Share(changes[::-1], values_of(layers[0].input.size, height), outputs, neurons)
