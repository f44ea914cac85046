"""A 16-channel LIF network for a 128x128 event camera, with random weights, and noise for it."""

from typing import Any

import nir
import numpy as np

from snnrtl.tb.common.arrays import Array

SHAPE = (2, 128, 128)
ACTIVITY = 0.01
STEPS = 16
CHANNELS, CLASSES = 16, 11
_GAINS = (3, 2.5, 3, 1)  # with these, the convolutions fire at 1.5 to 3 %


def _leaky(*shape: int) -> Any:
    """snnTorch's, with a decay of 0.9."""
    ones = np.ones(shape)
    return nir.LIF(1e-3 * ones, 10 * ones, 0 * ones, ones)


def network(side: int = SHAPE[1]) -> Any:
    """Three 3x3 convolutions of stride 2, a 4x4 sum pool and a dense layer. None has a bias."""
    rng, nodes = np.random.default_rng(0), []
    channels = SHAPE[0]
    for gain in _GAINS[:3]:
        weights = rng.normal(0, gain / np.sqrt(9 * channels), (CHANNELS, channels, 3, 3))
        weights -= weights.mean(axis=(1, 2, 3), keepdims=True)
        nodes.append(nir.Conv2d((side, side), weights, 2, 1, 1, 1, np.zeros(CHANNELS)))
        channels, side = CHANNELS, side // 2
        nodes.append(_leaky(channels, side, side))
    pool, pooled = np.array([4, 4]), np.array([channels, side // 4, side // 4])
    weights = rng.normal(0, _GAINS[3] / np.sqrt(pooled.prod()), (CLASSES, pooled.prod()))
    nodes += [nir.SumPool2d(pool, pool, 0 * pool), nir.Flatten({"input": pooled}, 0)]
    return nir.NIRGraph.from_list(*nodes, nir.Linear(weights), _leaky(CLASSES))


def noise(rng: np.random.Generator, samples: int) -> Array:
    """Each input fires alike, and on its own."""
    return rng.random((samples, STEPS, *SHAPE), np.float32) < ACTIVITY
