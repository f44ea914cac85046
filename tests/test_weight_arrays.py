"""A layer's weights stay an array, in whatever form they come."""

import json

import numpy as np
import pytest
from support import design

from snnrtl.errors import InputError
from snnrtl.flows.catalog import BLOCKS
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.shared.layer import LayerSpec

ROWS = [[-128, 127, 0], [5, -6, -128]]
LAYERS = [
    (block.name, config)
    for block in BLOCKS.values()
    for config in block.configs
    if issubclass(block.spec_type, LayerSpec)
]


def dense(weights):
    return DenseLayerSpec(inputs=3, outputs=2, input_lanes=1, weights=weights, max_input=3)


@pytest.mark.parametrize(
    "weights",
    [
        np.array(ROWS, np.int8),
        np.asfortranarray(ROWS, np.float32),
        np.array(ROWS, object),
        "-128,127,0,5,-6,-128",
        "-128, +127, 0, 5, -6, -128",
        iter(ROWS[0] + ROWS[1]),
    ],
)
def test_every_form_gives_the_same_spec(weights):
    spec, plain = dense(weights), dense(ROWS[0] + ROWS[1])
    assert spec == plain != dense(ROWS[::-1]) and hash(spec) == hash(plain)
    assert spec.rows.tolist() == ROWS and spec.rows.nbytes == 6
    assert spec.output.values == range(-134 * 3, 127 * 3 + 1)


def test_a_spec_keeps_its_weights_whatever_becomes_of_the_array():
    given = np.array(ROWS, np.int8)
    spec = dense(given)
    given[:] = 0
    assert spec.rows.tolist() == ROWS
    with pytest.raises(ValueError, match="read-only"):
        spec.rows[0, 0] = 1


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0, 0, 0, 0, 128, 0], r"weights\[4\] is 128; allowed: whole numbers from -128 to 127"),
        (np.array([[0, 0, 0], [0.5, 0, 0]]), r"weights\[3\] is 0.5"),
        (np.array([0, np.nan, 0, 0, 0, 0]), r"weights\[1\] is nan"),
        (np.array([0, 0, 2**64 - 1, 0, 0, 0], np.uint64), r"weights\[2\] is 18446744073709551615"),
        ("0,0,0,0,0,99999999999999999999", r"weights\[5\] is 99999999999999999999"),
        ("1,2,x", r"weights\[2\] is 'x'"),
        ([[1, 2], [3]], r"weights\[0\] is \[1, 2\]"),
        ([1, 2], "weights has 2 values; it needs 6"),
        ([], "the length of weights is 0"),
        (7, "weights is 7"),
    ],
)
def test_a_bad_weight_is_refused_by_its_place(weights, message):
    with pytest.raises(InputError, match=message):
        dense(weights)


@pytest.mark.parametrize(("block", "config"), LAYERS)
def test_function_and_hardware_together_are_the_whole_layer(block, config):
    spec = design(block, config).spec
    function, hardware = spec.values(hardware=False), spec.values(hardware=True)
    assert sorted([*function, *hardware]) == sorted(each.name for each in spec.parameters())
    weights = {"weights": function.pop("weights")} if "weights" in function else {}
    function, hardware = json.loads(json.dumps([function, hardware]))
    assert spec.from_settings(function | weights | hardware) == spec
    plainest = spec.plainest(function | weights)
    assert set(plainest) <= set(hardware)
    assert spec.from_settings(function | weights | plainest).output.values == spec.output.values


def test_the_plainest_convolution_keeps_many_weights_in_memory():
    function = {"channels": 64, "kernels": 64}
    assert ConvLayerSpec.from_settings(function | ConvLayerSpec.plainest(function)).window_layer
