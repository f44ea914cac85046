"""Other people's networks, on the integer model. benchmarks/frameworks.py has the larger ones."""

import runpy

import numpy as np
import torch
from judging import compile_case, output_of
from shipped import SHIPPED
from support import SHARED_DATA, needs_shared_data

import snnrtl


def test_spikingjellys_own_network():
    """Random weights leave near ties between classes, so the outputs themselves are compared."""
    case = SHIPPED["MNISTNet"]()
    compile_case(case, "net", verilog_samples=0)
    with torch.no_grad():
        expected = case.call(case.fresh_x)
    error = (output_of("net", case.fresh_x) - expected).abs().mean()
    assert error < 0.1 * (expected - expected.mean(0)).abs().mean()


@needs_shared_data
def test_snn7_is_exact():
    model, call = runpy.run_path(SHARED_DATA / "snn7" / "model.py")["snn7"]()
    with np.load(SHARED_DATA / "snn7" / "samples.npz") as samples:
        x, expected = (torch.tensor(samples[key][:8]).float() for key in ("x", "output"))
    snnrtl.compile(model, "net", example=x[:4], call=call, verilog_samples=0)
    assert output_of("net", x).equal(expected.double())
