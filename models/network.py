"""The integer model of a network: its layers' models, in the order of its graph."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

import numpy as np

from snnrtl.models.execution import NodeModel, Samples, Sources, execute
from snnrtl.models.feedback_layer import closing_model
from snnrtl.spec.feedback_layer import FeedbackLayerSpec
from snnrtl.spec.network import kind_of
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.shared.graph import chain
from snnrtl.spec.shared.layer import LayerSpec, Steps

_VALUES_AT_ONCE = 1 << 22
_OF_WHOLE_SAMPLES = FeedbackLayerSpec | ReadoutLayerSpec | RepeatLayerSpec


class LayerOutput(NamedTuple):
    values: Samples
    saturations: int = 0


class Admitted(NamedTuple):
    samples: Samples
    was_misframed: bool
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


def admit_events(steps: Steps, numbers: Samples, values: Samples) -> Admitted:
    """What the layers get of one sample's events: a number and a row of values for each.

    An event counts only if its number lies in the step, above that of the event before it.
    """
    last = steps.beats - 1
    step = np.cumsum(numbers == last) - (numbers == last)
    places = np.where(numbers <= last, step * steps.beats + numbers, -1)
    counts = places > np.maximum.accumulate(np.concatenate([[-1], places[:-1]]))
    dense = np.zeros(((step[-1] + 1) * steps.beats, steps.lanes), values.dtype)
    clamped = admit(steps._replace(size=steps.lanes), values)
    dense[places[counts]] = clamped.samples[counts, 0]
    was_misframed = bool(numbers[-1] != last or not counts.all())
    return Admitted(dense.reshape(1, -1, steps.size), was_misframed, clamped.was_out_of_range)


def layer_model(spec: LayerSpec) -> NodeModel:
    """A layer at the start of its samples. Its model is in the file of its kind's name."""
    model: NodeModel = import_module(f"snnrtl.models.{kind_of(spec)}").model(spec)
    return model


def _output(model: NodeModel, values: Samples) -> LayerOutput:
    return LayerOutput(values, getattr(model, "saturations", 0))


def layer_output(spec: LayerSpec, *inputs: Samples) -> LayerOutput:
    """From whole samples of each of its sources."""
    model = layer_model(spec)
    return _output(model, model(*inputs))


def trace(
    layers: Sequence[LayerSpec], inputs: Samples, sources: Sources | None = None
) -> Iterator[LayerOutput]:
    """The output of each layer in turn. Without `sources`, they form a chain."""
    sources = sources or chain(len(layers))
    models = _models(layers, sources, len(inputs))
    return map(_output, models, execute(sources, models, inputs))


def trace_in_spans(
    layers: Sequence[LayerSpec], inputs: Samples, sources: Sources | None = None
) -> Iterator[tuple[slice, Iterator[LayerOutput]]]:
    """As `trace`, for so few steps at a time that memory does not grow with a sample's length.

    Saturations count from the samples' start. A loop, a readout or a repeat needs all steps.
    """
    sources = sources or chain(len(layers))
    models, steps = _models(layers, sources, len(inputs)), inputs.shape[1]
    widest = max(inputs.shape[2], *(layer.output.size for layer in layers))
    is_whole = any(isinstance(layer, _OF_WHOLE_SAMPLES) for layer in layers)
    for span in [slice(0, steps)] if is_whole else in_parts(steps, len(inputs) * widest):
        yield span, map(_output, models, execute(sources, models, inputs[:, span]))


def _models(layers: Sequence[LayerSpec], sources: Sources, samples: int) -> list[NodeModel]:
    return [
        closing_model(layer, samples)
        if isinstance(layer, FeedbackLayerSpec) and sources[n][0] >= n
        else layer_model(layer)
        for n, layer in enumerate(layers)
    ]


def in_parts(samples: int, values_a_sample: int) -> Iterator[slice]:
    """So few samples at a time that memory does not grow with their number."""
    some = max(1, _VALUES_AT_ONCE // values_a_sample)
    return (slice(first, first + some) for first in range(0, samples, some))
