"""Float weights as whole numbers times a scale, with no data to learn from."""

from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.nodes import Floats

ROUNDING_ERROR = 1e-12
_FLOAT32_ERROR = 3e-7  # of a ratio of two weights
_FINEST_GRID = 1 << 15  # on a much finer one, any 32-bit float would seem whole
_PROBES = 16  # weights that rule out most grids, before all are tried
_LARGEST_SCALE = 1.25  # of the one that just clips nothing
_TRIALS = 1 << 21  # weights rounded in all, where that allows more scales than the fewest
_FEWEST_SCALES, _MOST_SCALES = 12, 256


def fewest_fraction_bits(numbers: Floats, most: int) -> tuple[int, bool]:
    """That make all of them whole, or else `most`; and which of the two it is."""
    for bits in range(most + 1):
        if are_whole(numbers * 2.0**bits).all():
            return bits, True
    return most, False


def are_whole(numbers: Floats, error: float = ROUNDING_ERROR) -> NDArray[np.bool_]:
    return np.isclose(numbers, np.rint(numbers), rtol=error, atol=0)


def fit_as_they_are(rows: Floats, values: range) -> bool:
    return bool((np.rint(rows).clip(values[0], values[-1]) == rows).all())


def exact_scales(rows: Floats, values: range) -> Floats | None:
    """Where weights are whole numbers times a scale, as quantisation-aware training leaves them.

    It is one for all rows if that will do. A row of zeros that needs none has 0.
    """
    if scale := 1.0 if fit_as_they_are(rows, values) else _grid(rows.ravel(), values):
        return np.full(len(rows), scale)
    scales = list(takewhile(lambda each: each is not None, (_grid(row, values) for row in rows)))
    return np.array(scales) if len(scales) == len(rows) else None


def _grid(weights: Floats, values: range) -> float | None:
    """The largest scale at which all are whole, and fit."""
    used = weights[weights != 0]
    if not used.size:
        return 0.0
    top, sizes = np.abs(used).max(), np.arange(1, 1 + min(-values[0], _FINEST_GRID))
    for weight in used[:: -(-len(used) // _PROBES)]:
        sizes = sizes[are_whole(sizes * (weight / top), _FLOAT32_ERROR)]
    for size in sizes:
        exact = used * (size / top)
        if are_whole(exact, _FLOAT32_ERROR).all() and fit_as_they_are(np.rint(exact), values):
            return float(top / size)
    return None


def full_scales(rows: Floats, values: range) -> Floats:
    """At which each row just clips nothing."""
    scales: Floats = np.maximum(rows.max(axis=1) / values[-1], rows.min(axis=1) / values[0])
    return scales


def best_scales(rows: Floats, values: range, shared: bool, least: Floats) -> Floats:
    """For each row, the scale with the least squared error. With few bits, it clips the largest.

    A row of small weights starts from `least`.
    """
    widest = np.maximum(full_scales(rows, values), least)
    table, widest = (rows.reshape(1, -1), widest.max(keepdims=True)) if shared else (rows, widest)
    count = min(max(_TRIALS // table.size, _FEWEST_SCALES), _MOST_SCALES)
    largest = _LARGEST_SCALE if count > _FEWEST_SCALES else 1
    options = np.linspace(largest, 1 - min(0.75, 32 / len(values)), count)[:, None] * widest
    errors = []
    for scales in options:
        exact = table / scales[:, None]
        error = np.rint(exact).clip(values[0], values[-1]) - exact
        errors.append(np.einsum("ij,ij->i", error, error) * scales**2)
    return np.resize(options[np.argmin(errors, axis=0), np.arange(len(table))], len(rows))


def rounded(rows: Floats, scales: Floats, values: range) -> Floats:
    """Each row keeps its sum: spikes are never negative, so errors of one sign would add up.

    The weights that are nearest to a half go the other way. A zero stays zero.
    """
    exact = (rows / scales[:, None]).clip(values[0], values[-1])
    whole = np.rint(exact)
    excess = np.rint((whole - exact).sum(axis=1, keepdims=True))
    order = np.argsort((exact - whole) * np.sign(excess), axis=1, kind="stable")
    moves = np.zeros_like(whole)
    np.put_along_axis(moves, order, np.sign(excess) * (np.arange(rows.shape[1]) < abs(excess)), 1)
    result: Floats = whole - moves
    return result
