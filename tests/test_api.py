"""The Python functions refuse bad input as the commands do."""

import pytest
from nir_graphs import small_mlp, write

import snnrtl


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: snnrtl.compile("missing.nir", "out", framework="snntorch"), "missing.nir"),
        (lambda: snnrtl.compile(write(small_mlp()), "out", check="missing.npz"), "missing.npz"),
        (lambda: snnrtl.compile(write(small_mlp()), "out", check=[1]), "dict of arrays"),
        (lambda: snnrtl.verilog("pool", name=3), "module name"),
        (lambda: snnrtl.simulate("pool", seed="a"), "seed"),
        (lambda: snnrtl.run("pool", {}, layout="steps-first"), "compiled folder"),
        (lambda: snnrtl.synth("pool", device="xc7s250"), "unknown device"),
    ],
)
def test_bad_input_raises_input_error(call, cause):
    with pytest.raises(snnrtl.InputError, match=cause):
        call()


def test_a_named_configuration_is_its_parameters():
    assert snnrtl.verilog("pool", config="sum") == snnrtl.verilog("pool", mode="sum")
