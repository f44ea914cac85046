"""Convolution of a map: the line buffer, then bit planes through lookup units.

Where those would be too large, each window is a step of a dense layer instead.
"""

from dataclasses import replace

import numpy as np
from myhdl import block

from snnrtl.rtl.dense_layer import weighted_sums
from snnrtl.rtl.line_buffer import sliding_window
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.layers.stored_windows import stored_windows
from snnrtl.rtl.parts.lookup.convolution import lookup_convolution
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.width_converter import width_converter
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.shared.banks import WindowStore
from snnrtl.spec.shared.weight_array import WeightArray

# In a layer whose maps are a single pixel, every stage may hold a step of its own.
STEPS_IN_FLIGHT = 31


@block
def _from_registers(
    clk: Wire, rst: Reset, windows: Stream, results: Stream, spec: DenseLayerSpec
) -> Instances:
    """Weighs each whole window as one step of a dense layer."""
    if spec.input.beats == 1:
        return weighted_sums(clk, rst, windows, results, spec)
    beats = Stream(unsigned(spec.input_lanes * spec.input.bits))
    return width_converter(clk, rst, windows, beats), weighted_sums(clk, rst, beats, results, spec)


def _rotated(spec: DenseLayerSpec, store: WindowStore) -> DenseLayerSpec:
    """With its weights in the order in which the store gives a window."""
    beats = np.arange(spec.inputs).reshape(-1, spec.input_lanes)
    amounts = (-amount * spec.table_inputs for amount in store.rotations)
    order = np.concatenate(list(map(np.roll, beats, amounts)))
    return replace(spec, weights=WeightArray(spec.rows[:, order]))


@block
def convolved_maps(
    clk: Wire, rst: Reset, pixels: Stream, results: Stream, spec: ConvLayerSpec
) -> Instances:
    """Turns pixels into windows, and those into sums. It knows nothing of samples."""
    if not spec.window_layer:
        return named("lookup", lookup_convolution(clk, rst, pixels, results, spec))
    if store := spec.window_store:
        beats = pixels.twin()
        reading = stored_windows(clk, rst, pixels, beats, store)
        summing = weighted_sums(clk, rst, beats, results, _rotated(spec.window_layer, store))
        return named("lines", reading), named("banks", summing)
    windows = Stream(unsigned(spec.raster.taps * len(pixels.tdata)))
    lines = named("lines", sliding_window(clk, rst, pixels, windows, spec.raster, wrapped_ram))
    return lines, named("banks", _from_registers(clk, rst, windows, results, spec.window_layer))


@module
def conv_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: ConvLayerSpec
) -> Instances:
    """Convolves each step's map of counts with fixed kernels."""
    pixels, results = Stream(s_axis.tdata), Stream(like(m_axis.tdata))
    early = spec.raster.leaves_pixels
    ending = STEPS_IN_FLIGHT, early, not (early or spec.parallel)
    return (
        named("datapath", convolved_maps(clk, rst, pixels, results, spec)),
        pass_sample_ends(clk, rst, s_axis, pixels, results, m_axis, spec, *ending),
    )
