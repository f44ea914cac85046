"""The weights of all branches into one layer, as whole numbers whose sums have one unit.

No multiplier undoes a scale: the neuron's threshold and bias are in the same unit as its weights.
"""

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.fixed_point import HEADROOM, Precision
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.reach import built_up
from snnrtl.compiler.rounding import (
    best_scales,
    exact_scales,
    fit_as_they_are,
    full_scales,
    rounded,
)
from snnrtl.spec.shared.layer import MOST_VALUE_BITS
from snnrtl.spec.values import signed_range

_SHARED_SPREAD = 4  # a readout's rows share a scale, if none loses over two bits by it
# How far a neuron's constants may outweigh all its inputs before its weights give up bits.
_SLACK, _READOUT_SLACK = 4, 1 << 12


class Synapses(NamedTuple):
    """A neuron's input is `gain` times what the rows give, plus `bias`, plus any skip paths."""

    rows: Sequence[Floats]  # of each weighted branch; they repeat over the neurons
    largest_inputs: Sequence[int]
    gain: Floats  # above 0
    bias: Floats
    skipped: Floats  # the most that paths with no weights add


class WholeWeights(NamedTuple):
    rows: list[Floats]
    shifts: list[int]  # each branch's sums count 2 to the power of this
    units: Floats  # what 1 is worth, for each neuron
    is_exact: bool


def whole_weights(
    synapses: Synapses, cells: Cells, given: Precision, may_shift: bool, is_readout: bool
) -> WholeWeights:
    values, period = signed_range(given.weight_bits), gcd(*map(len, synapses.rows))
    # A row for each scale, with all the weights that share it.
    parts = [np.hstack(np.split(rows, len(rows) // period)) for rows in synapses.rows]
    shifts = [0] * len(parts)
    if may_shift and len(parts) > 1 and exact_scales(np.hstack(parts), values) is None:
        shifts = _shifts(parts, values)
    rows = np.hstack([part / 2**shift for part, shift in zip(parts, shifts, strict=True)])
    tops = zip(parts, synapses.largest_inputs, strict=True)
    reach = np.sum([np.abs(part).sum(axis=1) * top for part, top in tops], axis=0)
    least = _least_scales(rows, reach, synapses, cells, given)
    scales, units, is_exact = _scales(rows, least, synapses.gain, values, cells, is_readout)
    wholes = [
        rounded(own, np.resize(scales, len(own)) * 2**shift, values)
        for own, shift in zip(synapses.rows, shifts, strict=True)
    ]
    return WholeWeights(wholes, shifts, units, is_exact)


def _shifts(parts: Sequence[Floats], values: range) -> list[int]:
    """A branch of large weights must not leave one of small weights without bits."""
    scales = [full_scales(part, values) for part in parts]
    sizes = [float(np.median(each[each > 0])) if each.any() else None for each in scales]
    finest = min(filter(None, sizes), default=1)
    return [int(np.log2((size or finest) / finest)) for size in sizes]


def _scales(
    rows: Floats, least: Floats, gain: Floats, values: range, cells: Cells, is_readout: bool
) -> tuple[Floats, Floats, bool]:
    """The scale of each row, the unit of each neuron, and whether no weight is rounded."""
    exact = exact_scales(rows, values)
    if exact is not None and (fit_as_they_are(rows, values) or (exact >= least)[exact > 0].all()):
        is_idle = ~rows.any(axis=1) & ((exact == 0) | (not cells.gives_spikes))
        scales = np.where(is_idle, least, exact)
        return scales, gain * np.resize(scales, len(gain)), True
    gains = gain.reshape(-1, len(rows))
    sizes = np.maximum(full_scales(rows, values), least) * gains[0]
    if is_readout and sizes.max() <= _SHARED_SPREAD * sizes.min() and (gains == gains[0]).all():
        [unit, *_] = best_scales(rows * gains[0, :, None], values, True, sizes)
        return unit / gains[0], np.full(len(gain), unit), False
    scales = best_scales(rows, values, False, least)
    return scales, gain * np.resize(scales, len(gain)), False


def _least_scales(
    rows: Floats, reach: Floats, synapses: Synapses, cells: Cells, given: Precision
) -> Floats:
    """A neuron whose weights hardly matter must not widen the state of all.

    Each row is measured against its own constants, so its size beside the others is nothing.
    """

    def of_rows(each_neuron: Floats) -> Floats:
        most: Floats = each_neuron.reshape(-1, len(rows)).max(axis=0)
        return most

    values, lasting = (
        signed_range(given.weight_bits),
        built_up(np.minimum(cells.decay, 1), given.horizon),
    )
    steady = np.abs([synapses.bias, cells.rest, synapses.skipped / _SLACK]).max(axis=0) * lasting
    levels = of_rows(np.maximum(np.abs(cells.threshold), steady) / synapses.gain)
    if cells.synapse_decay is not None:
        lasting = lasting * built_up(np.minimum(cells.synapse_decay, 1), given.horizon)
    reach = (_SLACK if cells.gives_spikes else _READOUT_SLACK) * reach * of_rows(lasting)
    full, is_used = full_scales(rows, values), rows.any(axis=1)
    idle = 2.0 ** np.floor(np.log2(np.where(levels, levels, 1) / values[-1]))
    least = np.divide(full * levels, reach, out=idle, where=is_used)
    # And the state must hold the threshold; but no row gets coarser than the coarsest is.
    thresholds = of_rows(np.abs(cells.threshold) / synapses.gain)
    room = 2.0 ** ((given.state_bits or MOST_VALUE_BITS) - 1) / HEADROOM
    fewest = min(thresholds[is_used] / full[is_used], default=0)
    scales: Floats = np.maximum(least, thresholds / max(room, fewest))
    return scales
