"""The sum of each window, channel by channel."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from snnrtl.models.execution import Samples
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.shared.raster import Raster


def taps(raster: Raster, steps: Samples) -> Iterator[Samples]:
    """For each place in the window, the pixel there in every window: (maps, y, x, channels)."""
    rows, columns = raster
    channels = steps.shape[-1] // (rows.size * columns.size)
    border = (0, 0), (rows.padding,) * 2, (columns.padding,) * 2, (0, 0)
    maps = np.pad(steps.reshape(-1, rows.size, columns.size, channels), border)
    for y, x in product(range(rows.kernel), range(columns.kernel)):
        yield maps[:, y :: rows.stride, x :: columns.stride][:, : rows.windows, : columns.windows]


def window_sums(raster: Raster, steps: Samples) -> Samples:
    first, *others = taps(raster, steps)
    sums: Samples = sum(others, first)
    return sums.reshape(*steps.shape[:-1], sums[0].size)


def pool_maps(spec: PoolLayerSpec, inputs: Samples) -> Samples:
    return window_sums(spec.raster, inputs.astype(np.int64))
