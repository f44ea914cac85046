"""Neurons that also take their own spikes of the step before, through a dense layer."""

import numpy as np

from snnrtl.models.dense_layer import weigh
from snnrtl.models.execution import Samples
from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec


def recur(spec: RecurrentLayerSpec, inputs: Samples) -> tuple[Samples, int]:
    """The spikes, and how often a state or a count saturated."""
    neurons, outputs = Neurons(spec.cells, len(inputs)), np.empty(inputs.shape, np.int64)
    spikes = np.zeros((len(inputs), spec.neurons), np.int64)
    for step in range(inputs.shape[1]):
        spikes = outputs[:, step] = neurons.step(inputs[:, step] + weigh(spec.feedback, spikes))
    return outputs, neurons.saturations
