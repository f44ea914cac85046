"""Cuts a network into parts that each fit a core.

A stage is a layer of neurons, with what leads to it and the pooling behind it. One that is too
large is split by its outputs: a dense one by neurons, and a map by rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import pairwise
from math import gcd
from typing import Any, NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.network import following, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.spec.shared.map_layer import MapLayerSpec


class Part(NamedTuple):
    """Its inputs and outputs, among those of its stage. Inputs past either end are padding."""

    layers: tuple[LayerSpec, ...]
    inputs: range
    outputs: range


class Stage(NamedTuple):
    numbers: range  # of its layers
    parts: list[Part]


class _Cut(NamedTuple):
    """What changes in each layer of a part."""

    changes: list[dict[str, Any]]
    inputs: range
    outputs: range
    neurons: int


def split_into_stages(layers: Sequence[LayerSpec], axons: int, neurons: int) -> list[Stage]:
    starts, has_neurons = [0], False
    for n, layer in enumerate(layers):
        if has_neurons and not isinstance(layer, PoolLayerSpec):
            starts.append(n)
            has_neurons = False
        has_neurons |= isinstance(layer, NeuronLayerSpec)
    numbers = [range(*ends) for ends in pairwise([*starts, len(layers)])]
    return [Stage(each, _parts(layers, each, axons, neurons)) for each in numbers]


def _parts(network: Sequence[LayerSpec], numbers: range, axons: int, neurons: int) -> list[Part]:
    layers = [network[n] for n in numbers]
    size = sum(layer.neurons for layer in layers if isinstance(layer, NeuronLayerSpec))
    whole = Part(tuple(layers), range(layers[0].input.size), range(layers[-1].output.size))
    needs = len(whole.inputs), size
    if needs[0] <= axons and needs[1] <= neurons:
        return [whole]
    units, cut = _ways_to_cut(layers)
    for share in sorted({-(-units // parts) for parts in range(2, units + 1)}, reverse=True):
        first = cut(layers, range(share))
        needs = len(first.inputs), first.neurons
        if needs[0] <= axons and needs[1] <= neurons:
            shares = (range(start, min(start + share, units)) for start in range(0, units, share))
            return [_built(layers, cut(layers, each)) for each in shares]
    how = "however it is split"
    if units == 1:
        how = "and it cannot be split, as it is recurrent or has no weights or rows to split by"
    raise InputError(
        f"layer {numbers[0]} needs {needs[0]:,} axons and {needs[1]:,} neurons on one core, {how}; "
        f"a core has {axons:,} axons and {neurons:,} neurons. Raise --core-axons or --core-neurons"
    )


def _ways_to_cut(layers: Sequence[LayerSpec]) -> tuple[int, Any]:
    """Into how many pieces at most, and the function that cuts one out."""
    others = [layer for layer in layers if not isinstance(layer, NeuronLayerSpec)]
    maps = [layer for layer in others if isinstance(layer, MapLayerSpec)]
    if not any(isinstance(layer, RecurrentLayerSpec) for layer in layers):
        if len(others) == 1 and isinstance(layers[0], DenseLayerSpec):
            return layers[0].outputs, _some_neurons
        # Zeros between two layers would have to come from nowhere.
        if maps == others != [] and not any(m.padding[0] for m in maps if m is not layers[0]):
            return maps[-1].raster.rows.windows, _some_rows
    return 1, None


def _of_neurons(layer: NeuronLayerSpec, some: range) -> dict[str, Any]:
    def repeats(values: Sequence[int]) -> bool:
        return some.start % len(values) == len(some) % len(values) == 0

    constants = {
        name: values if repeats(values) else [values[n % len(values)] for n in some]
        for name, values in layer.constants.items()
    }
    return constants | {"neurons": len(some), "lanes": gcd(layer.lanes, len(some))}


def _some_neurons(layers: Sequence[LayerSpec], some: range) -> _Cut:
    dense, *rest = layers
    assert isinstance(dense, DenseLayerSpec)
    changes = {
        "outputs": len(some),
        "weights": [weight for n in some for weight in dense.rows[n]],
        "output_lanes": gcd(dense.output_lanes, len(some)),
        "parallel": min(dense.accumulators, len(some)),
    }
    cells = [_of_neurons(layer, some) for layer in rest if isinstance(layer, NeuronLayerSpec)]
    return _Cut([changes, *cells], range(dense.inputs), some, len(some) * len(cells))


def _some_rows(layers: Sequence[LayerSpec], rows: range) -> _Cut:
    def values_of(size: int, height: int) -> range:
        return range(rows.start * (size // height), rows.stop * (size // height))

    height = [layer for layer in layers if isinstance(layer, MapLayerSpec)][-1].raster.rows.windows
    outputs, changes, neurons = values_of(layers[-1].output.size, height), [], 0
    for layer in reversed(layers):
        if isinstance(layer, MapLayerSpec):
            height, kernel, stride, padding = layer.raster.rows
            rows = range(rows.start * stride - padding, rows[-1] * stride - padding + kernel)
            changes.append({"height": len(rows), "padding": (0, layer.padding[1])})
        elif isinstance(layer, NeuronLayerSpec):
            changes.append(_of_neurons(layer, some := values_of(layer.neurons, height)))
            neurons += len(some)
    return _Cut(changes[::-1], values_of(layers[0].input.size, height), outputs, neurons)


def _built(layers: Sequence[LayerSpec], cut: _Cut) -> Part:
    def chained() -> Iterator[LayerSpec]:
        before = None
        for layer, changes in zip(layers, cut.changes, strict=True):
            settings = {item.name: getattr(layer, item.name) for item in fields(layer)}
            yield (before := following(before, kind_of(layer), settings | changes))

    return Part(tuple(chained()), cut.inputs, cut.outputs)
