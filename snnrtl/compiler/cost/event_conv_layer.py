"""The cost of an `event_conv_layer`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snnrtl.compiler.cost.gathering import forms, reads_of, sums_area
from snnrtl.compiler.cost.parts import bits_to_count, queue
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.event_conv_layer import CYCLES_A_COLUMN, EventConvLayerSpec
from snnrtl.spec.shared.gathering import CYCLES_A_STEP
from snnrtl.spec.shared.raster import Raster

_MOST_PASSES = 2  # where a beat has several lanes
_BACKLOG = 31
_OVERLAP = 6  # the stages work at once, so a step takes this norm of their cycles


def _division(most: int, divisor: int) -> Area:
    """`divided`. A power of two is free."""
    odd = bits_to_count(most // (divisor & -divisor)) * (divisor.bit_count() > 1)
    return logic(6 * odd, 6 * odd) * (most > divisor)


def area(spec: EventConvLayerSpec) -> Area:
    shape, (rows, columns), line = spec.gathering, spec.kernel, spec.width * spec.channels
    pixel, length = sum(spec.pixel_bits), spec.channels.bit_length()
    total = sums_area(spec) + _division(spec.input.size, line) + _division(line, spec.channels)
    total += logic(pixel / 3 + length, 3 * pixel + 2 * length + 3)
    total += queue(pixel + length + 1, spec.backlog)
    if rows > 1:
        kept = length * (rows - 1)
        total += logic(3 * pixel + kept, 2 * (pixel + kept)) + queue(pixel + kept, spec.width)
    total += logic(
        10 + 1.5 * pixel + rows * length * (1 + columns / 5), rows * length * (columns + 3)
    )
    total += logic(shape.number_bits, 20 + 2 * (pixel + shape.place_bits + shape.number_bits))
    for places, stride in zip(spec.swept, spec.stride, strict=True):
        total += _division(places, stride)
    return total


def _by_pixel(values: Cycles, raster: Raster) -> Cycles:
    """Sums over the channels, as (samples and steps, rows, columns)."""
    shape = -1, raster.rows.size, raster.columns.size
    return np.asarray(values.reshape(*shape, values.shape[2] // (shape[1] * shape[2])).sum(axis=3))


def _spread(marks: Cycles, axis: int, reach: int) -> Cycles:
    """The places from which one of the last `reach` along an axis is marked."""
    padded = np.pad(marks, [(reach - 1,) * 2 if n == axis else (0, 0) for n in range(3)])
    return np.asarray(np.logical_or.reduce(sliding_window_view(padded, reach, axis), axis=3))


def _search(inputs: Values, raster: Raster, mask: int, phase: int) -> Cycles:
    """The cycles of each step's sweep, if no window held it up."""
    columns = _spread(_by_pixel(inputs.nonzero(), raster) > 0, 1, raster.rows.kernel)
    places = _spread(columns, 2, raster.columns.kernel).sum(axis=2)
    count, has_windows = columns.sum(axis=2), np.arange(columns.shape[1]) & mask == phase
    shifts = np.where(has_windows, places, count + (raster.columns.kernel - 1) * (count > 0))
    return np.asarray(np.maximum(shifts, CYCLES_A_COLUMN * count).sum(axis=1) + CYCLES_A_STEP)


def _runs(amounts: Cycles, raster: Raster) -> Cycles:
    """The sum under each row of each window, as (samples and steps, windows, rows)."""
    padded = np.pad(_by_pixel(amounts, raster), [(0, 0), *((axis.padding,) * 2 for axis in raster)])
    rows, columns = raster
    span = (columns.windows - 1) * columns.stride + 1
    runs = sum(padded[:, :, n : n + span : columns.stride] for n in range(columns.kernel))
    windows = sliding_window_view(runs, rows.kernel, 1)[:, :: rows.stride]
    return np.asarray(windows.reshape(len(padded), -1, rows.kernel))


class _Windows(NamedTuple):
    """Those that have spikes."""

    places: tuple[Cycles, ...]  # the step of each, and its number in that
    spikes: Cycles  # under each of its rows


def _windows(inputs: Values, raster: Raster) -> _Windows:
    spikes = _runs(inputs.nonzero(), raster)
    places = np.nonzero(spikes.any(axis=2))
    return _Windows(places, spikes[places])


def _repeats(inputs: Values, raster: Raster, multiples: int) -> Cycles:
    """The reads of each window beyond one for each spike."""
    further = reads_of(inputs.values, multiples) - inputs.nonzero()
    if not further.any():
        return np.zeros(1)
    return np.asarray(_runs(further, raster)[inputs.derived(_windows, raster).places].sum(axis=1))


def _pass(inputs: Values, raster: Raster, banks: int, multiples: int) -> tuple[Cycles, Cycles]:
    """The reads and the rounds of a pass over each window."""
    spikes = inputs.derived(_windows, raster).spikes
    dealt = np.pad(spikes, ((0, 0), (0, -spikes.shape[1] % banks)))
    dealt = dealt.reshape(len(spikes), dealt.shape[1] // banks, banks)
    in_turn = np.take_along_axis(dealt, np.argsort(dealt == 0, axis=1, kind="stable"), axis=1)
    rounds, repeats = in_turn.max(axis=2), inputs.derived(_repeats, raster, multiples)
    reads = rounds.sum(axis=1)
    # Banks that repeat in the same cycle share their wait.
    shared = repeats / (1 + repeats / spikes.sum(axis=1) * (1 - reads / spikes.sum(axis=1)))
    return reads + shared, np.count_nonzero(rounds, axis=1)


def _summing(inputs: Values, raster: Raster, banks: int, multiples: int, least: int) -> Cycles:
    """For each step: its windows, their rounds, and the cycles of a pass over all."""
    steps, count = inputs.derived(_windows, raster).places[0], np.prod(inputs.values.shape[:2])
    reads, rounds = inputs.derived(_pass, raster, banks, multiples)
    amounts = None, rounds, np.maximum(reads, least)
    return np.array([np.bincount(steps, each, count) for each in amounts])


def cycles(spec: EventConvLayerSpec, traffic: Traffic) -> Cycles:
    shape, inputs = spec.gathering, traffic.input
    form = spec.raster, shape.banks, shape.multiples, shape.pass_cycles
    windows, rounds, summing = inputs.derived(_summing, *form)
    search = (
        inputs.derived(_search, spec.raster, *spec.rows_with_windows)
        + shape.passes * rounds
        - windows
    )
    stages = np.array([inputs.events().ravel(), search, shape.passes * summing], float)
    return np.asarray(np.linalg.norm(stages, _OVERLAP, axis=0).reshape(inputs.values.shape[:2]))


def options(layer: ConvLayerSpec, traffic: Traffic) -> Iterator[dict[str, Any]]:
    """More banks only where each accumulator is there, or nearly."""
    rows = layer.kernel[0]
    for banks in sorted({1, min(2, rows), rows}):
        own = layer.window_size // rows * -(-rows // banks)
        for form in forms(traffic.input, layer.kernels, own, _MOST_PASSES):
            if banks == 1 or form["parallel"] * _MOST_PASSES >= layer.kernels:
                yield form | {"banks": banks, "backlog": _BACKLOG}
