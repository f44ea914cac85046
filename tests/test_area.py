"""The savings that the docs promise. LUT counts do not depend on the machine."""

from functools import partial

import numpy as np
import pytest
from inputs import fan_out_targets, kernel_banks
from measuring import bank

import snnrtl

PLAIN = {"arrangement": "sum", "packing": "none"}


def luts(block, **parameters):
    return snnrtl.synth(block, bare=True, check=False, **parameters)["luts"]


@pytest.mark.parametrize("kind", ["random", "trained"])
def test_16_fixed_kernels(kind):
    kernels = bank(kernel_banks(np.random.default_rng(1))[kind])
    packed, flat = (luts("lut_conv", **form, **kernels) for form in ({}, PLAIN))
    assert packed <= 240 and flat >= 2 * packed


def test_16_loadable_kernels():
    area = partial(luts, "lut_conv", loadable=True, kernels=16)
    assert 4 * area() <= area(**PLAIN)


def test_compressed_integration_costs_no_more_than_rate_coding():
    assert luts("integrator") <= luts("rate_integrator")


def test_lookup_units_halve_the_integrator():
    area = partial(luts, "integrator", stages=1)
    assert 2 * area(arrangement="auto") <= area(**PLAIN)


def test_fan_out_traffic_takes_half_the_bits_at_one_target_a_cycle():
    targets = fan_out_targets(np.random.default_rng(1))[:20_000]
    assert np.bincount(targets[:, 0]).max() == 9 and targets[:, 3].max() == 224
    run = snnrtl.run("aggregator", {"targets": targets})
    assert run.cycles <= len(targets) + 10
    assert 2 * (22 * len(run.outputs["packets"]) + 9 * len(targets)) <= 30 * len(targets)
