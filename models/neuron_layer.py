"""Integer neurons. Each step: update the current, decay and integrate, fire, reset."""

import numpy as np

from snnrtl.models.execution import Samples
from snnrtl.spec.neuron_layer import NeuronLayerSpec


class Neurons:
    """A layer at the start of its samples. Each call goes on from the last."""

    def __init__(self, spec: NeuronLayerSpec) -> None:
        self.spec = spec
        self.saturations = 0
        self._constants = {
            name: np.tile(np.array(values, np.int64), spec.neurons // len(values))
            for name, values in spec.constants.items()
        }
        self._potential = self._current = np.zeros(spec.neurons, np.int64)

    def __call__(self, inputs: Samples) -> Samples:
        outputs = np.empty(inputs.shape, np.int64)
        for step in range(inputs.shape[1]):
            outputs[:, step] = self.step(inputs[:, step])
        return outputs

    def step(self, inputs: Samples) -> Samples:
        """The spikes; or the potentials, of neurons that never fire."""
        spec, each = self.spec, self._constants
        threshold = each["threshold"]
        drive = (inputs.astype(np.int64) << spec.fraction_bits) + each["bias"]
        if spec.synapse_decay:
            drive = self._saturated(self._decayed(self._current, each["synapse_decay"]) + drive)
            self._current = drive
        potential = self._decayed(self._potential, each["decay"]) + drive + each["rest"]
        if spec.reset in ("delayed", "subtract"):
            was_over = self._is_over(self._potential)
            potential -= was_over * threshold
        elif spec.reset == "late":
            potential = np.where(self._is_over(self._potential), each["reset_value"], potential)
        potential = self._saturated(potential)
        if spec.fire == "never":
            self._potential = potential
            return potential

        if spec.fire == "multi":
            spikes = np.zeros_like(potential)
            np.floor_divide(potential, threshold, out=spikes, where=potential >= threshold)
        else:
            spikes = self._is_over(potential).astype(np.int64)
        if spec.reset == "value":
            potential = np.where(spikes, each["reset_value"], potential)
        elif spec.reset == "soft":
            potential -= spikes * threshold
        elif spec.reset == "subtract":
            potential -= (spikes - was_over) * threshold
        if spikes.max(initial=0) > spec.max_count:
            too_many = spikes > spec.max_count
            self.saturations += 0 if spec.cap_is_natural else int(too_many.sum())
            spikes[too_many] = spec.max_count
            if spec.reset == "soft":
                potential[too_many] = 0
        self._potential = np.maximum(potential, each["floor"]) if spec.floor else potential
        return spikes

    def _is_over(self, potential: Samples) -> Samples:
        threshold = self._constants["threshold"]
        compare = np.greater_equal if self.spec.fire == "at" else np.greater
        over: Samples = compare(potential, threshold)
        return over

    def _decayed(self, state: Samples, factor: Samples) -> Samples:
        """Rounded to the nearest, and a half up."""
        bits = self.spec.decay_bits
        decayed: Samples = state * factor + (1 << bits >> 1) >> bits
        return decayed

    def _saturated(self, state: Samples) -> Samples:
        low, high = self.spec.state_range[0], self.spec.state_range[-1]
        if state.min(initial=0) >= low and state.max(initial=0) <= high:
            return state
        clipped: Samples = state.clip(low, high)
        self.saturations += int((clipped != state).sum())
        return clipped


def model(spec: NeuronLayerSpec) -> Neurons:
    return Neurons(spec)


def fire(spec: NeuronLayerSpec, inputs: Samples) -> tuple[Samples, int]:
    """The outputs, and how often a state or a count saturated."""
    neurons = model(spec)
    return neurons(inputs), neurons.saturations
