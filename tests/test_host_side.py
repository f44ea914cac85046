"""The host's side of a network from PyTorch, which must work without torch."""

import json

import numpy as np
import pytest

from snnrtl.compiler.host_side import MARK, PADDING, SAMPLES, STEPS, Axes, Encoder, HostSide
from snnrtl.errors import InputError

FOLDED = HostSide(
    3,
    Axes(((STEPS, SAMPLES), (2,))),
    Axes(((2,), (SAMPLES,), (STEPS,))),
    input_places=((1, PADDING, MARK),),
    output_places=(1, 0),
    output_steps=(0, 2),
    final=(("softmax", 0),),
)
ENCODED = HostSide(
    400, Axes(((SAMPLES,), (3,))), Axes(((SAMPLES,),)), encoder=Encoder("bernoulli", (2,), (-0.5,))
)


def test_steps_are_cut_from_x():
    x = np.arange(12).reshape(6, 2)
    assert FOLDED.to_steps(x)[1].tolist() == [[3, 0, 1], [7, 0, 1], [11, 0, 1]]


def test_the_output_gets_the_users_shape_and_its_softmax():
    y = np.log([[[1, 3], [9, 9], [4, 1]]])
    np.testing.assert_allclose(FOLDED.from_steps(y), [[[0.75, 0.2]], [[0.25, 0.8]]])


def test_an_encoder_is_seeded_and_keeps_its_rates():
    x = np.array([[0.1, 0.4, 0.9]] * 4)
    spikes = ENCODED.to_steps(x)
    np.testing.assert_allclose(spikes.mean((0, 1)), [0, 0.3, 1], atol=0.03)
    np.testing.assert_array_equal(ENCODED.to_steps(x[:2]), spikes[:2])


@pytest.mark.parametrize("shape", [(), (6,), (7, 2), (6, 3), (0, 2), (6, 2, 1)])
def test_a_wrong_shape_is_refused(shape):
    with pytest.raises(InputError, match=r"takes \(steps \* samples, 2\), with 3 steps"):
        FOLDED.to_steps(np.zeros(shape))


@pytest.mark.parametrize("x", [[[np.nan, 0, 0]], [["a", "b", "c"]], [[0, 1, 2], [3]]])
def test_what_is_no_array_of_numbers_is_refused(x):
    with pytest.raises(InputError, match="finite numbers"):
        ENCODED.to_steps(x)


@pytest.mark.parametrize("host", [FOLDED, ENCODED])
def test_a_record_survives_json(host):
    assert HostSide.from_record(json.loads(json.dumps(host.as_record()))) == host


@pytest.mark.parametrize(
    "damage",
    [
        {"steps": 0},
        {"input_axes": [[2]]},
        {"output_axes": None},
        {"input_places": [[2]]},
        {"input_places": [[0], [1]]},
        {"output_steps": [3]},
        {"final": [["exec", 0]]},
        {"final": [["softmax", 3]]},
        {"encoder": {"kind": "bernoulli", "gain": [1, 2], "offset": [0]}},
        {"more": 1},
    ],
)
def test_a_damaged_record_is_refused(damage):
    with pytest.raises(ValueError, match="damaged"):
        HostSide.from_record(FOLDED.as_record() | damage)
