"""Convolution of maps of counts. The model multiplies; it knows no planes and no tables."""

import numpy as np

from snnrtl.models.dense_layer import Weighing
from snnrtl.models.execution import NodeModel, Samples
from snnrtl.models.pool_layer import taps
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.shared.raster import Raster

_VALUES_AT_ONCE = 1 << 19  # the windows of so many stay in the processor's cache


def window_products(raster: Raster, groups: int, kernels: Samples, steps: Samples) -> Samples:
    """`kernels` has a row for each output channel: by row, column and channel of its group."""
    maps = steps.reshape(-1, steps.shape[-1])
    sums = np.empty((len(maps), raster.windows * len(kernels)), kernels.dtype)
    by_group = kernels.reshape(groups, -1, kernels.shape[1]).transpose(0, 2, 1)
    some = max(1, _VALUES_AT_ONCE // (raster.windows * groups * kernels.shape[1]))
    for first in range(0, len(maps), some):
        part = maps[first : first + some].astype(kernels.dtype)
        windows = np.stack(list(taps(raster, part)), axis=3)
        windows = windows.reshape(len(part) * raster.windows, raster.taps, groups, -1)
        products = windows.transpose(2, 0, 1, 3).reshape(groups, len(windows), -1) @ by_group
        sums[first : first + some] = products.transpose(1, 0, 2).reshape(len(part), -1)
    return sums.reshape(*steps.shape[:-1], sums.shape[1])


def model(spec: ConvLayerSpec) -> NodeModel:
    weighing = Weighing(spec)

    def sums_of(inputs: Samples) -> Samples:
        kernels = weighing.rows_for(inputs)
        return window_products(spec.raster, spec.groups, kernels, inputs).astype(np.int64)

    return sums_of


def convolve_maps(spec: ConvLayerSpec, inputs: Samples) -> Samples:
    return model(spec)(inputs)
