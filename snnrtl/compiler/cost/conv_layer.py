"""The cost of a `conv_layer`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from snnrtl.compiler.cost import dense_layer, lookup_conv
from snnrtl.compiler.cost.parts import line_buffer, mux, sample_ends
from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.shared.raster import Raster


def area(spec: ConvLayerSpec) -> Area:
    shell = line_buffer(spec.raster, spec.channels * spec.input.bits)
    shell += sample_ends(spec, 31, spec.raster.leaves_pixels)
    if dense := spec.on_events:
        beats = mux(dense.input_lanes * dense.input.bits, dense.input.beats)
        return shell + beats + dense_layer.sums_area(dense)
    return shell + lookup_conv.area(spec)


def _window_bits(inputs: Values, raster: Raster) -> Cycles:
    """The set bits of each window, as (samples, steps, rows, columns)."""
    bits = inputs.set_bits()
    total = bits.reshape(*bits.shape[:2], raster.rows.size, raster.columns.size, -1).sum(axis=4)
    total = np.pad(total, [(0, 0), (0, 0), *((axis.padding,) * 2 for axis in raster)])
    kernel = [axis.kernel for axis in raster]
    windows = np.lib.stride_tricks.sliding_window_view(total, kernel, (2, 3))
    return np.asarray(
        windows[:, :, :: raster.rows.stride, :: raster.columns.stride].sum(axis=(4, 5))
    )


def cycles(spec: ConvLayerSpec, traffic: Traffic) -> Cycles:
    if not (dense := spec.on_events):
        return lookup_conv.cycles(spec, traffic)
    raster, bits = spec.raster, traffic.input.derived(_window_bits, spec.raster)
    windows = dense_layer.summing_cycles(dense, bits + 2)
    return np.asarray(
        windows.sum(axis=3) + (raster.padded_pixels - raster.windows) / raster.shape[0]
    )


def options(layer: ConvLayerSpec, traffic: Traffic) -> Iterator[dict[str, Any]]:
    yield from ({"parallel": size} for size in dense_layer.sizes(layer.kernels))
    yield from lookup_conv.options(layer)
