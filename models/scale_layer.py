"""Each value times its factor, rounded to the nearest with a half up, plus an offset."""

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.scale_layer import ScaleLayerSpec


def model(spec: ScaleLayerSpec) -> NodeModel:
    factors = np.tile(np.array(spec.factors, np.int64), spec.size // len(spec.factors))

    def scale(inputs: Samples) -> Samples:
        rounded: Samples = inputs.astype(np.int64) * factors + (1 << spec.shift >> 1) >> spec.shift
        return rounded + spec.offset

    return scale
