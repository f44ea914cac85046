"""The integer model of a network: its layers' models, one after another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from snnrtl.models.conv_layer import convolve_maps
from snnrtl.models.dense_layer import weigh
from snnrtl.models.execution import Samples
from snnrtl.models.neuron_layer import fire
from snnrtl.models.pool_layer import pool_maps
from snnrtl.models.recurrent_layer import recur
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.shared.layer import LayerSpec, Steps

_VALUES_AT_ONCE = 1 << 22


class LayerOutput(NamedTuple):
    values: Samples
    saturations: int = 0


class Admitted(NamedTuple):
    samples: Samples
    was_cut: bool
    was_out_of_range: bool


def admit(steps: Steps, values: Samples) -> Admitted:
    """What the layers get of a row of `values` for each sample.

    Zeros complete the last step, and a value out of range counts as the end that is nearest.
    """
    low, high, missing = steps.values[0], steps.values[-1], -values.shape[1] % steps.size
    is_outside = bool(values.min(initial=0) < low or values.max(initial=0) > high)
    values = values.clip(low, high) if is_outside else values
    if missing:
        values = values.take(range(values.shape[1] + missing), axis=1, mode="clip")
        values[:, -missing:] = 0
    return Admitted(values.reshape(len(values), -1, steps.size), missing > 0, is_outside)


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
