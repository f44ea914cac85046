"""What the hardware is measured on: kernels drawn from a seed, trained ones, and real images."""

from pathlib import Path

import numpy as np

from snnrtl.tb.common.arrays import Array

BANK = 16
_DATA = Path(__file__).resolve().with_name("data")
EXAMPLE = _DATA.parents[1] / "examples" / "fashion" / "snntorch_mlp.nir"
SINABS_CONV, COUNT_IMAGES = _DATA / "sinabs_conv.nir", _DATA / "sinabs_conv_255.npz"
SHARED_DATA = _DATA.parents[2] / "shared" / "data"  # other people's networks, where they are there
EVENT_CNN = SHARED_DATA / "nir_paper" / "cnn_sinabs.nir"
SNN7, SNN7_EXAMPLES = SHARED_DATA / "snn7", 8  # the compile sees so many of its images
_TRAINED = np.load(_DATA / "trained.npz")
IMAGES: Array = _TRAINED["images"]


def random_kernels(rng: np.random.Generator, count: int, taps: int = 9, bits: int = 8) -> Array:
    return rng.integers(-(1 << bits - 1), 1 << bits - 1, (count, taps))


def kernel_banks(rng: np.random.Generator) -> dict[str, Array]:
    """A trained kernel is scaled so that its largest weight is 127 in size."""
    trained = rng.choice(_TRAINED["kernels"], BANK, replace=False)
    scaled = np.rint(127 * trained / np.abs(trained).max(axis=1, keepdims=True)).astype(int)
    return {"random": random_kernels(rng, BANK), "trained": scaled}


def fan_out_targets(rng: np.random.Generator, tile: int = 5, side: int = 3) -> Array:
    """One step of each image, rate-coded. A spike goes to its tap in each window that covers it.

    A core holds `tile` x `tile` windows. The rows are request, chip, core and axon.
    """
    _, ys, xs = np.nonzero(rng.random(IMAGES.shape) < IMAGES / 255)
    request, tap = (each.ravel() for each in np.indices((len(ys), side**2)))
    y, x, windows = ys[request] - tap // side, xs[request] - tap % side, IMAGES.shape[1] - side + 1
    core = y // tile * -(-windows // tile) + x // tile
    axon = (y % tile * tile + x % tile) * side**2 + tap
    exists = (np.minimum(y, x) >= 0) & (np.maximum(y, x) < windows)
    targets: Array = np.column_stack([request, np.zeros_like(core), core, axon])[exists]
    return targets
