"""Each value as it was some steps ago; zero if that is before the sample's start."""

from collections.abc import Sequence

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.delay_layer import DelayLayerSpec


class Delays:
    """It keeps the latest steps between calls. The delays repeat over the values of a step."""

    def __init__(self, delays: Sequence[int]) -> None:
        self._delays = np.asarray(delays)
        self._past: list[Samples] = []

    def __call__(self, inputs: Samples) -> Samples:
        steps, size = inputs.shape[1:]
        known = np.concatenate([*self._past, inputs], axis=1)
        now = np.arange(known.shape[1] - steps, known.shape[1])
        then = now[:, None] - np.resize(self._delays, size)
        self._past = [known[:, max(0, known.shape[1] - self._delays.max()) :]]
        return np.where(then >= 0, known[:, then.clip(0), np.arange(size)], 0)


def model(spec: DelayLayerSpec) -> NodeModel:
    delays = Delays(spec.delays)
    return lambda inputs: delays(inputs.astype(np.int64))
