"""One step for each whole sample: the sum, or the maximum, over some of its steps."""

from functools import partial

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.readout_layer import ReadoutLayerSpec


def read_out(spec: ReadoutLayerSpec, inputs: Samples) -> Samples:
    """Zeros, if the samples end before the first step that counts."""
    counted = inputs[:, spec.first : spec.stop].astype(np.int64)
    over_steps = counted.max if spec.mode == "max" and counted.shape[1] else counted.sum
    result: Samples = over_steps(axis=1, keepdims=True)
    return result


def model(spec: ReadoutLayerSpec) -> NodeModel:
    return partial(read_out, spec)
