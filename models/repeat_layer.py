"""Each step, several times over."""

import numpy as np

from snnrtl.models.execution import NodeModel
from snnrtl.spec.repeat_layer import RepeatLayerSpec


def model(spec: RepeatLayerSpec) -> NodeModel:
    return lambda inputs: np.repeat(inputs.astype(np.int64), spec.steps, axis=1)
