"""The sum, or the largest value, of each window, channel by channel."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import product

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.shared.raster import Raster


def taps(raster: Raster, steps: Samples, outside: float = 0) -> Iterator[Samples]:
    """For each place in the window, the pixel there in every window: (maps, y, x, channels)."""
    rows, columns = raster
    channels = steps.shape[-1] // (rows.size * columns.size)
    border = (0, 0), (rows.padding,) * 2, (columns.padding,) * 2, (0, 0)
    maps = steps.reshape(-1, rows.size, columns.size, channels)
    maps = np.pad(maps, border, constant_values=outside)
    for y, x in product(range(rows.kernel), range(columns.kernel)):
        yield maps[:, y :: rows.stride, x :: columns.stride][:, : rows.windows, : columns.windows]


def window_sums(raster: Raster, steps: Samples) -> Samples:
    first, *others = taps(raster, steps)
    sums: Samples = sum(others, first)
    return sums.reshape(*steps.shape[:-1], sums[0].size)


def window_maxima(raster: Raster, steps: Samples) -> Samples:
    """Padding never wins."""
    maxima: Samples = reduce(np.maximum, taps(raster, steps, steps.min(initial=0)))
    return maxima.reshape(*steps.shape[:-1], maxima[0].size)


def pool_maps(spec: PoolLayerSpec, inputs: Samples) -> Samples:
    pooled = window_sums if spec.mode == "sum" else window_maxima
    return pooled(spec.raster, inputs.astype(np.int64))


def model(spec: PoolLayerSpec) -> NodeModel:
    return partial(pool_maps, spec)
