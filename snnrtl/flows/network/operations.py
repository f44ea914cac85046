"""The work in a network's samples, as NeuroBench counts it. No engine changes these figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snnrtl.models.pool_layer import taps
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.tb.common.arrays import Array


class Operations(NamedTuple):
    """An operation is effective if neither its weight nor its input is zero. All are a sample's."""

    effective_acs: float  # in the steps in which all of a layer's inputs are 0 or 1
    effective_macs: float  # in the others
    dense_operations: float  # effective or not; padding and biases are none
    activation_sparsity: float | None  # the share of spiking neurons' outputs that are zero


class _Synapses(NamedTuple):
    layer: int
    source: int
    fan_outs: Array  # for each input, its weights that are not zero
    total: int


def _fan_outs(layer: DenseLayerSpec | ConvLayerSpec, counts: Array) -> Array:
    """For each input, how many of the weights that it meets count. `counts` is as the rows are."""
    if isinstance(layer, DenseLayerSpec):
        return np.asarray(counts.sum(axis=0))
    by_group = counts.reshape(layer.groups, layer.kernels // layer.groups, layer.raster.taps, -1)
    by_tap = by_group.sum(axis=1).swapaxes(0, 1).reshape(layer.raster.taps, layer.channels)
    padding = layer.input.size  # it has a place behind the inputs
    totals = np.zeros(padding + 1, np.int64)
    for places, own in zip(taps(layer.raster, np.arange(padding), padding), by_tap, strict=True):
        totals[places] += own
    return totals[:padding]


def _synapses(network: NetworkSpec) -> Iterator[_Synapses]:
    for n, layer in enumerate(network.layers):
        source = network.graph.sources[n][0]
        if isinstance(layer, RecurrentLayerSpec):
            layer, source = layer.feedback, n
        if isinstance(layer, DenseLayerSpec | ConvLayerSpec):
            is_set = np.asarray(layer.rows) != 0
            total = int(_fan_outs(layer, np.ones_like(is_set)).sum())
            yield _Synapses(n, source, _fan_outs(layer, is_set), total)


class OperationCounter:
    """It watches `run_integers`, for as many runs as there are."""

    def __init__(self, network: NetworkSpec) -> None:
        self._synapses = list(_synapses(network))
        self._spiking = {
            n
            for n, layer in enumerate(network.layers)
            if isinstance(layer, NeuronLayerSpec) and layer.gives_spikes
        }
        self._acs = self._macs = self._dense = self._activations = self._zeros = 0

    def __call__(self, source: int, values: Array, ends_samples: bool) -> None:
        if source in self._spiking:
            self._activations += values.size
            self._zeros += values.size - int(np.count_nonzero(values))
        for each in (each for each in self._synapses if each.source == source):
            # A recurrent layer's last spikes go nowhere.
            taken = values[:, :-1] if ends_samples and each.layer == source else values
            multiplies = taken.max(axis=2) > 1
            self._acs += int(np.count_nonzero(taken[~multiplies], 0) @ each.fan_outs)
            self._macs += int(np.count_nonzero(taken[multiplies], 0) @ each.fan_outs)
            self._dense += each.total * values.shape[0] * values.shape[1]

    def mean(self, samples: int) -> Operations:
        return Operations(
            self._acs / samples,
            self._macs / samples,
            self._dense / samples,
            self._zeros / self._activations if self._activations else None,
        )
