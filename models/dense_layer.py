"""Every input, times its weight, into every output."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snnrtl.models.execution import Samples
from snnrtl.spec.dense_layer import DenseLayerSpec


@lru_cache(maxsize=64)
def weight_matrix(spec: Any) -> NDArray[np.int64]:
    """A row for each output."""
    return np.array(spec.rows, np.int64)


def exact_type(inputs: Samples, weights: NDArray[np.int64]) -> type:
    """Floats multiply far faster than integers, and are exact while every sum fits them."""
    largest = int(inputs.max(initial=0)) * int(np.abs(weights).sum(axis=1).max())
    return np.float32 if largest < 1 << 24 else np.float64


def weigh(spec: DenseLayerSpec, inputs: Samples) -> Samples:
    weights = weight_matrix(spec)
    number = exact_type(inputs, weights)
    sums: Samples = inputs.reshape(-1, spec.inputs).astype(number) @ weights.T.astype(number)
    return sums.astype(np.int64).reshape(*inputs.shape[:-1], spec.outputs)
