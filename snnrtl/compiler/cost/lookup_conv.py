"""The cost of a `conv_layer` on lookup units, between its line buffer and its shell."""

from collections.abc import Iterator
from math import log2
from typing import Any

import numpy as np

from snnrtl.compiler.cost.parts import counter, divisors, mux, register, skid_buffer
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.conv_layer import RADIXES, ConvLayerSpec
from snnrtl.spec.shared.arrangement import AUTO_GROUP_TAPS
from snnrtl.spec.shared.raster import Raster

_LEAST_KERNELS_FOR_RAM = 4  # that share their taps; fewer fill too little of a word


def _adders(terms: float, bits: float, packed: bool) -> Area:
    """One kernel's tree, with its registers. `bits` are those of a term."""
    if packed:
        return logic((terms - 1) / 2 * (bits + 2.5) + 1, terms / 2 * (bits + 2.5) + bits / 2)
    total = (terms - 1) * (bits + 2)
    return logic(total - (terms - 1) * 0.7, max(total, bits), total * 1.2)


def _in_luts(spec: ConvLayerSpec) -> Area:
    sizes, planes = np.abs(spec.rows[spec.rows != 0]), spec.digits.bits
    taps = max(len(sizes), 1) * planes / spec.kernels
    tables = -(-taps // AUTO_GROUP_TAPS)
    bits = np.frexp(sizes)[1].sum() / max(len(sizes), 1) + log2(1 + taps / tables)
    entries = tables * bits * (taps > 1)
    # Packed, a LUT gives two bits. Plain, every other table lies in its adder's own LUTs.
    logic_of_tables = logic(entries * 0.45, 0, entries * 2)
    return spec.kernels * (logic_of_tables + _adders(tables, bits, spec.packed))


def _in_ram(spec: ConvLayerSpec) -> Area:
    memories, entries, terms, planes = Area(), 0, 0, spec.digits.bits
    for taps, weights in spec.row_tables:
        rows = np.array(list(weights.values()))
        largest = np.maximum(rows.clip(0).sum(axis=1), (-rows).clip(0).sum(axis=1) - 1)
        width = int(np.frexp(largest)[1].sum()) + len(rows)
        memories += rom(width, 1 << len(taps))
        entries, terms = entries + width, terms + len(rows)
    trees = spec.kernels * _adders(terms * planes / spec.kernels, entries / terms, spec.packed)
    return planes * (memories + register(entries * (not spec.packed))) + trees


def _digit_by_digit(spec: ConvLayerSpec) -> Area:
    """`window_digits`, the buffer behind it, and the accumulators."""
    digits, (rows, columns) = spec.digits, spec.raster
    column, plane = rows.kernel * spec.channels * spec.input.bits, spec.window_size * digits.bits
    judging = spec.channels * spec.input.bits / 5 + 4 * digits.places
    ahead = logic(judging, column + columns.kernel * digits.places)
    ahead += ram((digits.places - 1) * (rows.kernel - 1), columns.padded_size, False, True)
    picking = (
        mux(plane, digits.places + 1) + counter(digits.places) + logic(plane / 2, 2 * plane, 0)
    )
    sums = spec.kernels * spec.output.bits
    return ahead + picking + skid_buffer(1) + logic(sums, sums, 2 * sums)


def area(spec: ConvLayerSpec) -> Area:
    total = _in_ram(spec) if spec.tables == "ram" else _in_luts(spec)
    beats, takes_turns = spec.kernels // spec.output.lanes, spec.digits.places > 1
    total += mux(spec.output.lanes * spec.output.bits, beats) + counter(beats)
    total += register(spec.lookup_stages * (1 + takes_turns))
    if takes_turns:
        leaving = (spec.kernels + spec.output.lanes) * spec.output.bits * (beats > 1)
        total += _digit_by_digit(spec) + register(leaving)
    return total


def _count_bits(inputs: Values, raster: Raster) -> Cycles:
    """The bits of each window's largest count, as (samples, steps, rows, columns)."""
    maps = inputs.values.reshape(
        *inputs.values.shape[:2], raster.rows.size, raster.columns.size, -1
    )
    padding = [(0, 0), (0, 0), *((axis.padding,) * 2 for axis in raster)]
    bits = np.pad(np.frexp(maps.max(axis=4))[1].astype(np.int8), padding)
    for place, axis in enumerate(raster, 2):
        starts = np.arange(axis.windows) * axis.stride
        bits = np.maximum.reduce([bits.take(starts + tap, place) for tap in range(axis.kernel)])
    return np.asarray(bits)


def cycles(spec: ConvLayerSpec, traffic: Traffic) -> Cycles:
    """Of each row of windows. A window's sums leave while the next is weighed."""
    raster, beats = spec.raster, spec.kernels // spec.output.lanes
    digits = -(-traffic.input.derived(_count_bits, raster).astype(int) // spec.digits.bits)
    between = (raster.padded_pixels - raster.windows) / raster.shape[0]
    weighing = np.maximum(digits, 1).sum(axis=3) + between
    return np.asarray(np.maximum(weighing, np.maximum(digits, beats).sum(axis=3)))


def options(layer: ConvLayerSpec) -> Iterator[dict[str, Any]]:
    """The least radix for each number of digits; beats that leave in about as many cycles."""
    radixes = {layer.digits_at(radix).places: radix for radix in reversed(RADIXES)}
    shares_words = layer.kernels // layer.groups >= _LEAST_KERNELS_FOR_RAM
    for places, radix in reversed(radixes.items()):
        widths = divisors(layer.kernels, layer.kernels)
        enough = next(n for n, lanes in enumerate(widths) if lanes * places >= layer.kernels)
        for lanes in dict.fromkeys([*widths[max(enough - 2, 0) : enough + 2], layer.kernels]):
            for tables in ("luts", "ram")[: 1 + shares_words]:
                yield {"parallel": None, "radix": radix, "tables": tables, "output_lanes": lanes}
