"""Float weights as whole numbers times a scale, with no data to learn from."""

import numpy as np

from snnrtl.compiler.nodes import Floats

_WIDEST_SPREAD = 256  # of a layer's scales: a dead neuron must not set every width
_LARGEST_SCALE = 1.25  # of the one that just clips nothing
_TRIALS = 1 << 21  # weights rounded in all, where that allows more scales than the fewest
_FEWEST_SCALES, _MOST_SCALES = 12, 256


def are_whole(rows: Floats, values: range) -> bool:
    return bool((np.rint(rows).clip(values[0], values[-1]) == rows).all())


def best_scales(rows: Floats, values: range, shared: bool, least: Floats) -> Floats:
    """For each row, the scale with the least squared error. With few bits, it clips the largest.

    A row of small weights starts from `least`, but no higher than the largest row does.
    """
    table = rows.reshape(1, -1) if shared else rows
    widest = np.maximum(table.max(axis=1) / values[-1], table.min(axis=1) / values[0])
    widest = np.maximum(widest, widest.max() / _WIDEST_SPREAD)
    widest = np.maximum(widest, np.minimum(least[: len(table)], widest.max()))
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
