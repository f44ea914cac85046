"""Other people's networks, on the integer model. benchmarks/frameworks.py has the larger ones."""

import runpy

import numpy as np
import pytest
import torch
from judging import compile_case, judge, output_of
from shipped import SHIPPED
from support import SHARED_DATA, needs_shared_data

import snnrtl


@pytest.mark.parametrize("network", ["MNISTNet", "DVSGestureNet"])
def test_spikingjellys_own_network(network):
    case = SHIPPED[network]()
    compile_case(case, "net", verilog_samples=0)
    assert len(case.fresh_y.unique()) > 1 and judge(case, "net").unchanged == 100


@needs_shared_data
def test_snn7_is_exact():
    model, call = runpy.run_path(SHARED_DATA / "snn7" / "model.py")["snn7"]()
    with np.load(SHARED_DATA / "snn7" / "samples.npz") as samples:
        x, expected = (torch.tensor(samples[key][:8]).float() for key in ("x", "output"))
    snnrtl.compile(model, "net", example=x[:4], call=call, verilog_samples=0)
    assert output_of("net", x).equal(expected.double())
