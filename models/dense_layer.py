"""Every input, times its weight, into every output."""

from functools import cache

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec


class Weighing:
    """Floats multiply far faster than integers, and are exact while every sum fits them."""

    def __init__(self, spec: DenseLayerSpec | ConvLayerSpec) -> None:
        sums = spec.output.values
        self._gain = -(-max(-sums[0], sums[-1]) // spec.max_input)
        self._rows = cache(spec.rows.astype)

    def rows_for(self, inputs: Samples) -> Samples:
        largest = self._gain * int(inputs.max(initial=0))
        rows: Samples = self._rows(np.float32 if largest < 1 << 24 else np.float64)
        return rows


def model(spec: DenseLayerSpec) -> NodeModel:
    weighing = Weighing(spec)

    def sums_of(inputs: Samples) -> Samples:
        rows = weighing.rows_for(inputs)
        sums: Samples = inputs.reshape(-1, spec.inputs).astype(rows.dtype) @ rows.T
        return sums.astype(np.int64).reshape(*inputs.shape[:-1], spec.outputs)

    return sums_of


def weigh(spec: DenseLayerSpec, inputs: Samples) -> Samples:
    return model(spec)(inputs)
