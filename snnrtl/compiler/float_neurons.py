"""A layer of float neurons: its rules and constants, and its step as the framework takes it."""

from typing import NamedTuple

import numpy as np

from snnrtl.compiler.nodes import Floats
from snnrtl.models.execution import Samples


class Cells(NamedTuple):
    """The fields of `neuron_layer`, in floats, with a value for each neuron.

    The input, with its bias, is multiplied by `gain`. The true potential is `offset` higher.
    """

    fire: str
    reset: str
    floor: Floats | None
    max_count: int
    gain: Floats
    threshold: Floats
    decay: Floats
    synapse_decay: Floats | None
    rest: Floats
    reset_value: Floats
    offset: Floats
    cap_is_natural: bool = False
    emits: str = "spikes"
    adaptation_step: Floats | None = None
    adaptation_decay: Floats | None = None
    current_is_late: bool = False

    @classmethod
    def passing(cls, size: int) -> "Cells":
        """Neurons that have no state and never fire: they give their input."""
        zeros = np.zeros(size)
        return cls("never", "none", None, 1, zeros + 1, zeros, zeros, None, zeros, zeros, zeros)

    @property
    def gives_spikes(self) -> bool:
        """Or else its potentials."""
        return self.fire != "never" and self.emits == "spikes"


class FloatNeurons:
    """The state of a layer for some samples. Each call takes their next steps."""

    def __init__(self, cells: Cells, samples: int) -> None:
        self.cells = cells
        self.margins = np.full(samples, np.inf)  # each sample's closest call, in thresholds
        self._potential = self._current = self._spikes = np.zeros((samples, len(cells.gain)))
        self._adaptation = np.zeros(len(cells.gain))
        self._unit = np.where(cells.threshold, np.abs(cells.threshold), 1)

    def __call__(self, drives: Samples) -> Samples:
        outputs = np.empty(drives.shape)
        for step in range(drives.shape[1]):
            outputs[:, step] = self._step(drives[:, step] * self.cells.gain)
        return outputs

    def _step(self, drive: Floats) -> Floats:
        cells, threshold = self.cells, self.cells.threshold + self._adaptation
        is_over = np.greater if cells.fire == "above" else np.greater_equal
        if cells.synapse_decay is not None:
            before, self._current = self._current, cells.synapse_decay * self._current + drive
            drive = before if cells.current_is_late else self._current
        owes = cells.reset in ("delayed", "subtract")
        owed = is_over(self._potential, threshold) * threshold if owes else 0
        potential = cells.decay * self._potential + drive + (cells.rest - owed)
        if cells.reset == "late":
            potential = np.where(self._spikes, cells.reset_value, potential)
        if cells.fire == "never":
            self._potential = potential
            return potential + cells.offset
        if cells.fire == "multi":
            levels = np.maximum(potential / threshold, 0.5)
            spikes = np.minimum(np.floor(levels), cells.max_count)
            distance = np.abs(levels - np.rint(levels))
        else:
            spikes = is_over(potential, threshold).astype(float)
            distance = np.abs(potential - threshold) / self._unit
        # An exact tie comes out the same at any precision.
        closest = distance.min(axis=1, where=distance > 0, initial=np.inf)
        self.margins = np.minimum(self.margins, closest)
        if cells.adaptation_step is not None and cells.adaptation_decay is not None:
            faded = cells.adaptation_decay * self._adaptation
            self._adaptation = faded + spikes * cells.adaptation_step
        peak = potential
        if cells.reset == "value":
            potential = np.where(spikes, cells.reset_value, potential)
        elif cells.reset in ("soft", "subtract"):
            potential = potential - spikes * threshold + owed
        if cells.floor is not None:
            potential = np.maximum(potential, cells.floor)
        self._potential, self._spikes = potential, spikes
        if cells.gives_spikes:
            return self._spikes
        return (peak if cells.emits == "peaks" else potential) + cells.offset
