"""The integer model of a network: its layers' models, one after another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from snnrtl.models.conv_layer import convolve_maps
from snnrtl.models.dense_layer import Samples, weigh
from snnrtl.models.neuron_layer import fire
from snnrtl.models.pool_layer import pool_maps
from snnrtl.models.recurrent_layer import recur
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.layer import LayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec

_VALUES_AT_ONCE = 1 << 22


class LayerOutput(NamedTuple):
    values: Samples
    saturations: int = 0


def layer_output(spec: LayerSpec, inputs: Samples) -> LayerOutput:
    match spec:
        case ConvLayerSpec():
            return LayerOutput(convolve_maps(spec, inputs))
        case DenseLayerSpec():
            return LayerOutput(weigh(spec, inputs))
        case PoolLayerSpec():
            return LayerOutput(pool_maps(spec, inputs))
        case RecurrentLayerSpec():
            return LayerOutput(*recur(spec, inputs))
        case NeuronLayerSpec():
            return LayerOutput(*fire(spec, inputs))
    raise TypeError(f"{type(spec).__name__} has no model")


def trace(layers: Sequence[LayerSpec], inputs: Samples) -> Iterator[LayerOutput]:
    """The output of each layer in turn."""
    for layer in layers:
        output = layer_output(layer, inputs)
        inputs = output.values
        yield output


def in_parts(samples: int, values_a_sample: int) -> Iterator[slice]:
    """So few samples at a time that memory does not grow with their number."""
    some = max(1, _VALUES_AT_ONCE // values_a_sample)
    return (slice(first, first + some) for first in range(0, samples, some))
