"""The cost of `weighted_sums`, which dense, convolution and recurrent layers share."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.cost.parts import bits_to_count, counter, divisors
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Cycles, Values
from snnrtl.spec.dense_layer import MOST_INPUT_LANES, DenseLayerSpec
from snnrtl.spec.shared.banks import BLOCK_RAM_ROWS, Adders

_PASSES = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 32, 64)
_BANKS = (1, 2, 4, 6, 8)  # two rows share an adder
_BANKS_OF_A_LARGE_LAYER = range(1, 9)  # an odd number may fill its block RAMs better
_LARGE_LAYER = 1 << 18  # weights
_TABLE_INPUTS = (2, 4, 8)
_GAIN_OF_A_TABLE = 1.2  # in reads, over the next smaller, to be worth trying
_ACCUMULATORS_A_BANK = 10  # with fewer, more of them cost less than its scanner
_ROWS_IN_LOGIC = range(17, 256)  # synthesis would choose logic, and block RAM may be better
_VALUES_TO_COUNT = 1 << 18
_STEPS_TO_COUNT = range(8, 257)
_BINS = 8


def bank_area(
    depths: Sequence[int],
    weight_bits: int,
    accumulators: int,
    lanes: int,
    bits: int,
    doubles: bool = False,
    packed: bool = False,
    block_ram: bool = False,
) -> Area:
    """`accumulator_bank`."""
    adders = Adders(len(depths), (1 << weight_bits) - 1, bits, doubles, packed)
    each = logic(0, 2 * bits + weight_bits * adders.banks * (not packed))
    for node, inputs in enumerate(adders.tree, adders.banks):
        held = adders.bits_of(node)
        each += logic(_adder_luts(adders, inputs), held, held)
    roots = _adder_luts(adders, adders.roots, with_total=True)
    each += logic(bits if doubles else roots, 0, bits * (1 + doubles))
    total = each * (accumulators + 1) + _reading_area(accumulators // lanes, bits, packed) * lanes
    for depth in depths:
        total += rom(weight_bits * accumulators + 1, max(depth, BLOCK_RAM_ROWS * block_ram))
    return total + logic(12, 8 + 2 * adders.stages + bits) + counter(accumulators // lanes)


def _adder_luts(adders: Adders, inputs: range, with_total: bool = False) -> int:
    """One for each column that has two bits."""
    widths = sorted([*map(adders.bits_of, inputs), *[adders.bits] * with_total])
    return min(adders.bits, widths[-2] + (len(widths) > 2 and widths[-1] > widths[-2]))


def _reading_area(beats: int, bits: int, packed: bool) -> Area:
    """Of one lane."""
    total, level = logic(bits, bits, bits), 0
    while beats > 1:
        level, ways, beats = level + 1, beats, -(-beats // 4)
        is_held = level % (1 + packed) == 0 or (beats == 1 and level > 1)
        total += logic(beats, beats * is_held, ways * 0.75) * bits
    return total


def _scan_area(spec: DenseLayerSpec, lanes: int) -> Area:
    """Of a bank with so many lanes."""
    planes, size, number = spec.input.bits, spec.table_inputs, bits_to_count(spec.input.beats)
    groups, row = lanes // size, bits_to_count(spec.bank_depths[0])
    total = logic(22 + 4 * number + lanes * planes / 5, 12 + 7 * number + lanes * planes)
    total += ram(lanes * planes + number, max(4, 2 * spec.input.beats))
    total += logic(3.5 * groups, groups + bits_to_count(groups))
    terms = groups.bit_count() * (number > 0) - 1
    terms += (groups * spec.input.beats).bit_count() * (spec.passes > 1)
    total += logic(terms * row / 2, row * (2 + terms)) + counter(spec.passes) * 2
    if size > 1:
        total += logic(lanes / 2, lanes + 2 * size)
    if planes > 1:
        total += logic(8 + 2 * planes + lanes * planes / 3, 12 + planes + lanes)
    return total


def sums_area(spec: DenseLayerSpec) -> Area:
    sizes = spec.accumulators, spec.output_lanes, spec.output.bits
    forms = spec.input.bits > 1, spec.packed, spec.block_ram
    bits = spec.weight_bits + bits_to_count(spec.table_inputs)
    scans = (_scan_area(spec, len(lanes)) for lanes in spec.lanes_of_banks)
    return sum(scans, bank_area(spec.bank_depths, bits, *sizes, *forms))


class Work(NamedTuple):
    """The steps of a dense layer, or the windows of a convolution."""

    set_bits: Cycles  # of each
    some: Values  # a few in full, from the quietest to the busiest, as (1, steps, values)

    @staticmethod
    def picks(set_bits: Cycles, size: int) -> tuple[Cycles, ...]:
        """The places of `some`, if each has so many values."""
        count = np.clip(_VALUES_TO_COUNT // size, _STEPS_TO_COUNT[0], _STEPS_TO_COUNT[-1])
        order = np.argsort(set_bits, axis=None, kind="stable")
        middles = (2 * np.arange(count) + 1) * len(order) // (2 * count)
        return np.unravel_index(order[middles], set_bits.shape)


def _in_planes(steps: Values, size: int) -> list[Cycles]:
    """For each plane, the groups of so many values that have a bit in it."""
    groups = np.bitwise_or.reduce(steps.values.reshape(steps.values.shape[1], -1, size), axis=2)
    planes = max(1, int(groups.max()).bit_length())
    return [(groups >> plane & 1).astype(np.float32) for plane in range(planes)]


def _reads(steps: Values, lanes: int, banks: int, size: int, rotations: tuple[int, ...]) -> Cycles:
    """The cycles of one pass over each step, whose beats are rotated by so many groups."""
    groups, count = lanes // size, steps.values.shape[1]
    places = (np.arange(groups) - np.array(rotations)[:, None]) % groups
    dealt = (places[..., None] % banks == np.arange(banks)).astype(np.float32)
    planes = (p.reshape(count, -1, groups).swapaxes(0, 1) for p in steps.derived(_in_planes, size))
    counts = np.array([plane @ dealt for plane in planes]).swapaxes(1, 2)
    is_stored = counts.max(axis=0) > 0
    is_stored[:, -1] = True
    in_use = np.logical_or.accumulate(counts.max(axis=(2, 3))[::-1] > 0)[::-1]
    in_use[0] = True
    return np.asarray((np.maximum(counts, is_stored).sum(axis=2).max(axis=2) * in_use).sum(axis=0))


def _set_bits(steps: Values) -> Cycles:
    return np.asarray(steps.set_bits().sum(axis=2)[0])


def _binned(amounts: Cycles) -> Cycles:
    starts = np.arange(_BINS) * len(amounts) // _BINS
    return np.asarray(np.add.reduceat(amounts, starts) / np.diff([*starts, len(amounts)]))


def summing_cycles(
    spec: DenseLayerSpec, work: Work, rotations: tuple[int, ...] = (0,), overlapped: bool = True
) -> Cycles:
    """They are counted on a few steps, and the others follow by their set bits.

    Unless `overlapped`, they are those from a step's last input to its last pass's first output.
    """
    reads = work.some.derived(_reads, spec.input_lanes, spec.banks, spec.table_inputs, rotations)
    reading = spec.accumulators // spec.output_lanes + 1
    if overlapped:
        cycles = np.maximum(spec.input.beats + 1, spec.passes * np.maximum(reads, reading))
    else:
        cycles = reads + (spec.passes - 1) * np.maximum(reads, reading)
    bits = work.some.derived(_set_bits)
    follow = np.interp(work.set_bits, _binned(bits), _binned(cycles))
    return np.asarray(
        follow * cycles.mean() / np.interp(bits, _binned(bits), _binned(cycles)).mean()
    )


def _engines(work: Work, outputs: int, lanes: Sequence[int]) -> Iterator[tuple[int, int, float]]:
    """Banks and table inputs, with about the cycles of a pass."""
    least, is_large = np.inf, work.some.values.shape[2] * outputs > _LARGE_LAYER
    banks = _BANKS_OF_A_LARGE_LAYER if is_large else _BANKS
    for size in (1, *_TABLE_INPUTS):
        if any(each % size == 0 for each in lanes):
            reads = sum(plane.sum() for plane in work.some.derived(_in_planes, size))
            if (reads := float(reads) / work.some.values.shape[1] + 1) * _GAIN_OF_A_TABLE < least:
                least = reads
                yield from ((n, size, reads / n) for n in banks if n == 1 or reads > 3 * n)


def _just_enough(choices: Sequence[int], *needs: float) -> list[int]:
    return sorted({next((n for n in choices if n >= need), choices[-1]) for need in needs})


def _input_lanes(choices: Sequence[int], banks: int, size: int) -> list[int]:
    """Those that give the banks about equal shares."""
    groups = [lanes // size for lanes in choices if lanes % size == 0]
    return [n * size for n in groups if n % banks == 0 or n > 2.5 * banks]


def forms(
    work: Work, outputs: int, input_lanes: Sequence[int], output_lanes: Sequence[int] | None = None
) -> Iterator[dict[str, Any]]:
    """The parameters that are worth trying, with lanes on both sides that just keep up."""
    inputs, has_planes = work.some.values.shape[2], len(work.some.derived(_in_planes, 1)) > 1
    output_lanes = output_lanes or divisors(outputs)
    sizes = {-(-outputs // passes) for passes in _PASSES}
    for banks, size, reads in _engines(work, outputs, input_lanes):
        choices = _input_lanes(input_lanes, banks, size)
        least = min(outputs, _ACCUMULATORS_A_BANK * banks * size) if banks * size > 1 else 1
        for share in sorted(each for each in sizes if each >= least and choices):
            passes = -(-outputs // share)
            filling = inputs / (passes * reads)
            # In a narrow beat, many planes are empty.
            needs = filling, 2 * filling, *[6 * banks * size] * has_planes
            rows = -(-inputs * passes // (banks * size)) << size * (size > 1)
            for lanes in _just_enough(output_lanes, share / reads, 1.5 * share / reads):
                form = {"banks": banks, "table_inputs": size, "output_lanes": lanes}
                form["parallel"] = -(-share // lanes) * lanes
                for block_ram in (False, True)[: 1 + (rows in _ROWS_IN_LOGIC and share > 8)]:
                    for each in _just_enough(choices, *needs):
                        yield form | {"input_lanes": each, "block_ram": block_ram}


def scanned_lanes(values: int) -> list[int]:
    return divisors(values, MOST_INPUT_LANES)
