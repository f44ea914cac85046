"""Integer neurons. Each step: update the current, decay and integrate, fire, reset."""

import numpy as np

from snnrtl.models.execution import Samples
from snnrtl.spec.neuron_layer import STATES, NeuronLayerSpec


class Neurons:
    """A layer at the start of its samples. Each call goes on from the last.

    `seen` has what decided the latest step's outputs, for the report of a failure.
    """

    def __init__(self, spec: NeuronLayerSpec) -> None:
        self.spec = spec
        self.saturations = 0
        self._constants = {
            name: np.tile(np.array(values, np.int64), spec.neurons // len(values))
            for name, values in spec.constants.items()
        }
        self.state = dict.fromkeys(STATES, np.zeros(spec.neurons, np.int64))
        self.seen: dict[str, Samples] = {}

    def __call__(self, inputs: Samples) -> Samples:
        outputs = np.empty(inputs.shape, np.int64)
        for step in range(inputs.shape[1]):
            outputs[:, step] = self.step(inputs[:, step])
        return outputs

    def step(self, inputs: Samples) -> Samples:
        """The spikes, or the potentials."""
        spec, each, state = self.spec, self._constants, self.state
        threshold, self.seen = each["threshold"], {"input": inputs}
        drive = (inputs.astype(np.int64) << spec.fraction_bits) + each["bias"]
        if spec.synapse_decay:
            current = self._decayed(state["current"], each["synapse_decay"]) + drive
            before, state["current"] = state["current"], self._saturated(current)
            drive = self.seen["current"] = before if spec.current_is_late else state["current"]
        potential = self._decayed(state["potential"], each["decay"]) + drive + each["rest"]
        if spec.reset in ("delayed", "subtract"):
            was_over = self._is_over(state["potential"], threshold)
            potential = potential - was_over * threshold
        elif spec.reset == "late":
            was_over = self._is_over(state["potential"], threshold)
            potential = np.where(was_over, each["reset_value"], potential)
        potential = state["potential"] = self.seen["potential"] = self._saturated(potential)
        if spec.fire == "never":
            return potential

        if spec.adaptation_step:
            threshold = threshold + state["adaptation"]
            self.seen["adaptation"] = state["adaptation"]
        self.seen["threshold"] = threshold
        if spec.fire == "multi":
            spikes = np.zeros_like(potential)
            np.floor_divide(potential, threshold, out=spikes, where=potential >= threshold)
        else:
            spikes = self._is_over(potential, threshold).astype(np.int64)
        if spec.adaptation_step:
            faded = self._decayed(state["adaptation"], each["adaptation_decay"])
            state["adaptation"] = faded + spikes * each["adaptation_step"]
        if spec.reset == "value":
            potential = np.where(spikes, each["reset_value"], potential)
        elif spec.reset == "soft":
            potential = potential - spikes * threshold
        elif spec.reset == "subtract":
            potential = potential - (spikes - was_over) * threshold
        if spikes.max(initial=0) > spec.max_count:
            too_many = spikes > spec.max_count
            self.saturations += 0 if spec.cap_is_natural else int(too_many.sum())
            spikes[too_many] = spec.max_count
            if spec.reset == "soft":
                potential[too_many] = 0
        state["potential"] = np.maximum(potential, each["floor"]) if spec.floor else potential
        outputs = {"potentials": state["potential"], "peaks": self.seen["potential"]}
        return outputs.get(spec.emits, spikes)

    def _is_over(self, potential: Samples, threshold: Samples) -> Samples:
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
