"""What the framework gave on the check data, and how far a float network is from it."""

from typing import NamedTuple

import numpy as np

from snnrtl.compiler.nodes import Floats
from snnrtl.models.execution import Samples

POTENTIAL_TOLERANCE = 1e-3  # of that output's largest
_NOISE = 1e-6  # of the largest output of all


class Recording(NamedTuple):
    """What the framework gave at one node, for the first samples or for all, in NIR's order."""

    name: str  # of the user's array
    node: int
    values: Samples  # (samples, steps, values); or (samples, values), summed over the steps
    are_spikes: bool  # or else values that rounding may change, such as potentials

    @property
    def is_summed(self) -> bool:
        return self.values.ndim == 2

    def alike(self, steps: Samples) -> Samples:
        """Our (..., samples, steps, values), in the form that was recorded."""
        return steps.sum(axis=-2) if self.is_summed else steps

    def compare(self, steps: Samples, samples: Samples) -> tuple[Samples, Floats]:
        """For each choice and sample of `steps`: how many values differ, and by how much in all."""
        sizes = np.abs(self.alike(steps) - self.values[samples])
        axes = tuple(range(2, sizes.ndim))
        differences = (~(sizes <= self.allowed(steps))).sum(axes)
        return differences, np.where(np.isnan(sizes), np.inf, sizes).sum(axes)

    def allowed(self, steps: Samples) -> Floats | float:
        """The error that the framework's own rounding may explain, in each of its values."""
        if self.are_spikes:
            return 0
        sizes: Floats = np.abs(self.values).reshape(-1, self.values.shape[-1]).max(axis=0)
        if self.is_summed:  # a sum of potentials may cancel, and its rounding errors do not
            ours = np.abs(steps).sum(axis=-2).max(axis=-2, keepdims=True, initial=0)
            sizes = np.maximum(sizes, np.nan_to_num(ours, posinf=0))
        sizes += _NOISE * sizes.max(axis=-1, keepdims=True)
        return POTENTIAL_TOLERANCE * sizes
