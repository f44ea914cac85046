"""Banks of kernels against numpy: every window, and kernels of every awkward kind."""

from itertools import product

import numpy as np
import pytest
from measuring import bank

import snnrtl

ALL_WINDOWS = np.array(list(product((0, 1), repeat=9)))


def awkward_kernels(rng, taps):
    """Packing takes other paths for zeros, shared low bits, one sign, and sums that just fit."""
    shape = (8, taps)
    noise = [rng.integers(-128, 128, shape) for _ in range(6)]
    return np.concatenate(
        [
            noise[0],
            noise[1] * rng.integers(0, 2, shape),
            noise[2] & -(1 << rng.integers(0, 8, shape)),
            noise[3] >> rng.integers(0, 8, shape),
            noise[4] & 127,
            noise[5] | -128,
            rng.integers(-1, 2, shape),
            rng.choice([-128, -64, 1, 127], shape),
            np.where(np.arange(taps) < 4, noise[0] >> 6, noise[1] & -32),
            np.repeat([[0], [1], [-1], [-128], [127]], taps, axis=1),
        ]
    )


@pytest.mark.parametrize("packing", ["none", "xc7"])
@pytest.mark.parametrize("arrangement", ["auto", "4+5", "5+4", "4+4+1", "1+1+3+4", "6+3", "9"])
def test_fixed_3x3_kernels_on_all_windows(arrangement, packing):
    kernels = awkward_kernels(np.random.default_rng(1), 9)
    settings = {"arrangement": arrangement, "packing": packing, "threshold": -5, **bank(kernels)}
    run = snnrtl.run("lut_conv", {"spikes": ALL_WINDOWS}, **settings)
    np.testing.assert_array_equal(run.outputs["sum"], ALL_WINDOWS @ kernels.T)
    np.testing.assert_array_equal(run.outputs["fired"], ALL_WINDOWS @ kernels.T >= -5)


@pytest.mark.parametrize("taps", [2, 6, 10, 16, 49])
def test_packed_kernels_of_other_sizes(taps):
    rng = np.random.default_rng(taps)
    kernels = awkward_kernels(rng, taps)[::2]
    spikes = np.r_[rng.integers(0, 2, (200, taps)), kernels > 0, kernels < 0]
    run = snnrtl.run("lut_conv", {"spikes": spikes}, packing="xc7", **bank(kernels))
    np.testing.assert_array_equal(run.outputs["sum"], spikes @ kernels.T)


@pytest.mark.parametrize("load", ["parallel", "serial"])
@pytest.mark.parametrize("packing", ["none", "xc7"])
@pytest.mark.parametrize("arrangement", ["auto", "4+4+1", "6+3", "9", "sum"])
def test_a_loadable_bank(arrangement, packing, load):
    kernels = awkward_kernels(np.random.default_rng(2), 9)[[0, 30, -2, -1]]
    settings = {"arrangement": arrangement, "packing": packing, "load": load, "kernels": 4}
    arrays = {"spikes": ALL_WINDOWS, "weights": kernels}
    run = snnrtl.run("lut_conv", arrays, loadable=True, **settings)
    np.testing.assert_array_equal(run.outputs["sum"], ALL_WINDOWS @ kernels.T)
    assert run.cycles == 514


@pytest.mark.parametrize(("radix", "cycles"), [(2, 8), (4, 4), (8, 3), (16, 2), (256, 1)])
def test_kernels_on_counts_skip_only_empty_windows(radix, cycles):
    rng = np.random.default_rng(radix)
    kernels = awkward_kernels(rng, 9)[::7]
    counts = np.r_[rng.integers(0, 256, (60, 9)), 255 * (kernels > 0), 255 * (kernels < 0)]
    counts[1:40:3] = 0
    run = snnrtl.run("count_conv", {"counts": counts}, radix=radix, packing="xc7", **bank(kernels))
    np.testing.assert_array_equal(run.outputs["sums"], counts @ kernels.T)
    assert run.cycles_per_result == pytest.approx(
        np.where(counts[1:].any(axis=1), cycles, 1).mean()
    )


@pytest.mark.parametrize("stages", [1, 2, 3, 7])
@pytest.mark.parametrize(
    ("block", "arrays", "settings", "cycles"),
    [
        ("pool", {"counts": [[1] * 9]}, {"inputs": 9}, 1),
        ("lut_conv", {"spikes": [[1] * 9]}, {"arrangement": "sum"}, 1),
        ("count_conv", {"counts": [[1] * 9]}, {}, 8 + 3),
        ("integrator", {"counts": [[1] * 16], "weights": [1] * 16}, {"radix": 4}, 4 + 3),
    ],
)
def test_each_stage_adds_one_cycle_of_latency(block, arrays, settings, cycles, stages):
    """`cycles` counts both ends, so it is one more than the latency."""
    assert snnrtl.run(block, arrays, stages=stages, **settings).cycles == cycles + stages + 1
