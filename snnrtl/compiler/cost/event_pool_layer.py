"""The cost of an `event_pool_layer`."""

import numpy as np

from snnrtl.compiler.cost.parts import beat_bits, bits_to_count, divisors, skid_buffer, with_lanes
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.event_pool_layer import EventPoolLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.shared.marks import tree_of


def marks(addresses: int, payload_bits: int) -> Area:
    """`events.marks`."""
    total, above, sizes = Area(), 0, tree_of(addresses)
    for bits in sizes:
        total += logic(6 + 2.5 * (1 << bits), payload_bits + sum(sizes) + 4)
        total += ram(1 << bits, 1 << above, False, True) if above else logic(0, 1 << bits)
        above += bits
    return total


def _numbering(spec: EventPoolLayerSpec) -> Area:
    """A division or a product costs nothing for the constant's factors of two."""
    rows, columns = spec.raster
    divisions = (
        (spec.input.beats, spec.pixel_beats),
        (rows.size * columns.size, columns.size),
        (rows.size, rows.kernel),
        (columns.size, columns.kernel),
    )
    products = (spec.row_words, spec.pixel_beats), (spec.output.beats, spec.row_words)
    divided, multiplied = (
        sum(bits_to_count(n // (by & -by)) for n, by in pairs if by < n and by.bit_count() > 1)
        for pairs in (divisions, products)
    )
    carried = logic(1, 1) * (beat_bits(spec.input) * (divided > 0))
    return logic(3, 6) * divided + logic(1.5, 3) * multiplied + carried


def area(spec: EventPoolLayerSpec) -> Area:
    word, values = spec.word_bits, spec.lanes * spec.input.bits
    address, row = bits_to_count(spec.row_words), bits_to_count(spec.raster.rows.windows)
    control = logic(42 + 2 * row + address, beat_bits(spec.input) + 3 * (row + address) + 14)
    merging = 3.5 if spec.mode == "max" and spec.input.bits > 1 else 2
    store = logic(merging * word, 2 * (word + values)) + ram(word, spec.row_words)
    shell = skid_buffer(beat_bits(spec.output) + 1)
    return control + _numbering(spec) + marks(spec.row_words, values + row + 1) + store + shell


def _beats_by_row(stream: Values, lanes: int, starts: range) -> Cycles:
    """Of events, from each of these numbers up to the next."""
    sent = stream.nonzero(lanes)
    counts = np.add.reduceat(sent, starts, axis=2, dtype=np.int32)
    counts[..., -1] += ~sent[..., -1]
    return counts


def _walks(stream: Values, lanes: int, row_words: int) -> Cycles:
    """For each row of windows: a cycle for each word, and for each bitmap that has one."""
    touched = stream.nonzero(lanes).copy()
    touched[..., -1] = True
    touched = touched.reshape(*touched.shape[:2], -1, row_words)
    starts = range(0, row_words, 1 << tree_of(row_words)[-1])
    bitmaps = np.logical_or.reduceat(touched, starts, axis=3)
    return np.asarray(touched.sum(axis=3) + bitmaps.sum(axis=3))


def cycles(spec: EventPoolLayerSpec, traffic: Traffic) -> Cycles:
    band = spec.kernel[0] * spec.width * spec.pixel_beats
    starts = range(0, band * spec.raster.rows.windows, band)
    taking = traffic.input.derived(_beats_by_row, spec.lanes, starts)
    return np.asarray(taking + traffic.output.derived(_walks, spec.lanes, spec.row_words))


def options(layer: PoolLayerSpec, traffic: Traffic) -> list[dict[str, int]]:
    return with_lanes(divisors(layer.channels))
