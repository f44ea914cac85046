"""The cost of a `conv_layer`."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from snnrtl.compiler.cost import lookup_conv
from snnrtl.compiler.cost.banks import Work, forms, scanned_lanes, summing_cycles, sums_area
from snnrtl.compiler.cost.parts import (
    beat_bits,
    bits_to_count,
    counter,
    line_buffer,
    mux,
    sample_ends,
)
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.conv_layer import CYCLES_BETWEEN_ROWS, ConvLayerSpec
from snnrtl.spec.shared.banks import WindowStore
from snnrtl.spec.shared.raster import Raster

_LEAST_QUEUE = 0.25  # of a step
_BITS_TO_STORE = 8  # of a pixel; with fewer, registers hold a window for less
_CHANNELS_FOR_EVERY_PACE = 16  # with fewer, a window may need beats of several pixels


def area(spec: ConvLayerSpec) -> Area:
    shell = sample_ends(spec, 31, spec.raster.leaves_pixels)
    if spec.window_store and spec.window_layer:
        return (
            shell
            + _store_area(spec.window_store, beat_bits(spec.input))
            + sums_area(spec.window_layer)
        )
    shell += line_buffer(spec.raster, spec.channels * spec.input.bits)
    if dense := spec.window_layer:
        beats = mux(dense.input_lanes * dense.input.bits, dense.input.beats)
        return shell + beats + counter(dense.input.beats) + sums_area(dense)
    return shell + lookup_conv.area(spec)


def _store_area(store: WindowStore, bits: int) -> Area:
    address = bits_to_count(store.depth)
    sides = sum(bits_to_count(axis.padded_size) * (2 + bool(axis.padding)) for axis in store.raster)
    control = logic(50 + 4 * address + 2 * sides, 30 + 5 * address + sides)
    rotation = mux(bits, 1 << store.rotation_bits) + logic(4, bits + 2)
    return control + ram(bits, store.depth) + logic(0, bits) + rotation * bool(store.rotation_bits)


def _in_windows(values: Cycles, raster: Raster) -> Cycles:
    """A view as (samples, steps, rows, columns, channels, a window's rows, its columns)."""
    maps = values.reshape(*values.shape[:2], raster.rows.size, raster.columns.size, -1)
    maps = np.pad(maps, [(0, 0), (0, 0), *((axis.padding,) * 2 for axis in raster), (0, 0)])
    kernel = [axis.kernel for axis in raster]
    windows = np.lib.stride_tricks.sliding_window_view(maps, kernel, (2, 3))
    return windows[:, :, :: raster.rows.stride, :: raster.columns.stride]


def _windows(inputs: Values, raster: Raster) -> Work:
    pixels = raster.rows.size * raster.columns.size
    by_pixel = inputs.set_bits().reshape(*inputs.values.shape[:2], pixels, -1).sum(axis=3)
    set_bits = _in_windows(by_pixel, raster).sum(axis=(4, 5, 6))
    windows = _in_windows(inputs.values, raster)
    some = np.moveaxis(windows[Work.picks(set_bits, prod(windows.shape[4:]))], 1, -1)
    return Work(set_bits, Values(some.reshape(1, len(some), -1)))


def cycles(spec: ConvLayerSpec, traffic: Traffic) -> Cycles:
    if not (dense := spec.window_layer):
        return lookup_conv.cycles(spec, traffic)
    raster, store = spec.raster, spec.window_store
    work = traffic.input.derived(_windows, raster)
    rows = summing_cycles(dense, work, store.rotations if store else (0,)).sum(axis=3)
    # The scan goes on while a window is summed, and to the next row while the last two are.
    each = rows / raster.shape[1]
    spare, at_the_end = each - dense.input.beats, min(2, raster.shape[1]) * each - dense.input.beats
    if store:
        rows += np.maximum(0, CYCLES_BETWEEN_ROWS - spare)
        return np.asarray(np.maximum(rows, spec.input.beats / raster.shape[0]))
    within = (raster.columns.stride - 1) * (raster.shape[1] - 1)
    between = (raster.padded_pixels - raster.windows) / raster.shape[0] - within
    skips = np.maximum(0, raster.columns.stride - 1 - spare) * (raster.shape[1] - 1)
    rows += skips + np.maximum(0, between - at_the_end)
    scan = raster.padded_pixels / raster.shape[0] + raster.shape[1] * (dense.input.beats - 1)
    return np.asarray(np.maximum(rows, scan))


def queued_steps(spec: ConvLayerSpec) -> float:
    """The spare rows of a large window store."""
    if not (store := spec.window_store):
        return 0
    spare = store.depth / spec.input.beats - spec.kernel[0] / spec.height
    return spare if spare >= _LEAST_QUEUE else 0


def options(layer: ConvLayerSpec, traffic: Traffic) -> Iterator[dict[str, Any]]:
    work = traffic.input.derived(_windows, layer.raster)
    stored = scanned_lanes(layer.channels)
    if layer.channels * layer.input.bits >= _BITS_TO_STORE:
        yield from forms(work, layer.kernels, stored)
    if layer.channels < _CHANNELS_FOR_EVERY_PACE:
        held = forms(work, layer.kernels, scanned_lanes(layer.window_size)[-3:])
        distinct = {tuple((form | {"input_lanes": None}).items()): None for form in held}
        yield from map(dict, distinct)
    yield from lookup_conv.options(layer)
