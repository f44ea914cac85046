"""Neurons that also take their own spikes of the step before, through a dense layer."""

import numpy as np

from snnrtl.models import dense_layer
from snnrtl.models.execution import Samples
from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec


class RecurrentNeurons(Neurons):
    def __init__(self, spec: RecurrentLayerSpec) -> None:
        super().__init__(spec.cells)
        self._weighted = dense_layer.model(spec.feedback)
        self._spikes = np.zeros(spec.neurons, np.int64)

    def step(self, inputs: Samples) -> Samples:
        self._spikes = super().step(inputs + self._weighted(self._spikes))
        return self._spikes


def model(spec: RecurrentLayerSpec) -> RecurrentNeurons:
    return RecurrentNeurons(spec)
