"""The sum, or the largest value, of each channel of a whole map."""

from functools import partial

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec


def pool_channels(spec: GlobalPoolLayerSpec, inputs: Samples) -> Samples:
    maps = inputs.reshape(*inputs.shape[:-1], spec.pixels, spec.channels)
    pooled: Samples = maps.sum(axis=-2, dtype=np.int64) if spec.mode == "sum" else maps.max(axis=-2)
    return pooled.astype(np.int64)


def model(spec: GlobalPoolLayerSpec) -> NodeModel:
    return partial(pool_channels, spec)
