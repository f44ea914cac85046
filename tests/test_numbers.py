"""Awkward numbers: long samples, scales far apart, many spikes a step, and weights on a grid."""

import json
from pathlib import Path

import numpy as np
import pytest
from networks import PITFALLS, arrays, checked, outputs, spikes, unchecked
from nir_graphs import chain, linear, neurons, node, small_mlp
from random_graphs import RandomGraph

import snnrtl
from snnrtl.flows.network.comparison import predicted

INTEGRATOR = chain([1], linear([[127]]), node("I", r=1.0))
INHIBITED = chain([2], linear([[-100, 100]]), neurons(110.0))
# Inhibited for 6,500 steps, and then excited for 5,500: it never comes back to zero.
LONG = np.repeat([[1, 0], [0, 1]], [6500, 5500], axis=0)[None]
SHORT = np.array([[[0, 1]] * 30])


def test_states_are_sized_for_the_check_data():
    x = np.ones((1, 6000, 1))
    checked(INTEGRATOR, {"x": x, "potentials": 127 * x.cumsum(axis=1)}, framework="norse")
    longer = outputs("net", np.ones((1, 12000, 1)))["potentials"]
    assert longer[0, -1] == 127 * 12000
    x = np.concatenate([LONG, np.resize(SHORT, LONG.shape)])
    checked(INHIBITED, {"x": x, "counts": [[0], [6000]]}, framework="norse")
    assert outputs("net", LONG)["counts"] == 0


@pytest.mark.parametrize("on", ["model", "icarus"])
def test_run_fails_if_a_saturation_changes_an_output(cli, on):
    unchecked(INHIBITED, framework="norse")
    np.savez("long.npz", x=LONG[:, 3000:9500])
    failed = cli(f"run net --input long.npz --output out.npz --on {on}")
    assert failed.status == 1 and "layer 1 saturates its state" in failed.err
    assert not Path("out.npz").exists()


def test_a_saturation_that_changes_nothing_or_was_chosen_is_only_counted():
    unchecked(INHIBITED, framework="norse")
    run = snnrtl.run(Path("net"), {"x": LONG[:, :6500]}, on="model")
    assert run.saturations > 1000 and run.outputs["counts"] == 0
    unchecked(INHIBITED, framework="norse", state_bits=14)
    run = snnrtl.run(Path("net"), {"x": LONG}, on="model")
    assert run.saturations > 1000 and run.outputs["counts"] > 400


def test_a_saturation_that_changes_a_result_never_passes_the_check():
    x = np.concatenate([LONG, np.resize(SHORT, LONG.shape)])
    check = {"x": x, "counts": [[0], [6000]]}
    with pytest.raises(snnrtl.SnnrtlError, match=r"saturation changes .* raise --state-bits"):
        checked(INHIBITED, check, framework="norse", state_bits=14, tolerance=100)


def test_neurons_that_fire_several_times_a_step_keep_their_counts():
    path = PITFALLS / "multi_spike_counts.nir"
    _, counting, integers = checked(path, arrays(path), mode="count", steps=32)["comparisons"]
    assert counting["same_predictions"] >= 98 and integers["accuracy"] >= 84


def test_counts_past_the_room_of_the_check_data_fail_the_run():
    top, x = chain([1], linear([[30]]), neurons(1.0)), np.tri(40, 40)[:, :, None]
    x = x[:, ::-1].copy()
    x[:, :20] = 0
    check = {"x": x, "counts": 30 * x.sum(axis=1)}
    checked(top, check, mode="count", layout="samples-first", unchecked=True, framework="sinabs")
    assert outputs("net", [[30]], "icarus")["counts"] == 900
    with pytest.raises(snnrtl.CheckError, match="saturates its count at 1,023"):
        outputs("net", [[40]])


def test_the_most_spikes_of_a_neuron_that_fires_once_a_step_are_no_saturation():
    unchecked(chain([1], linear([[30]]), neurons()), framework="norse", mode="count", steps=20)
    run = snnrtl.run(Path("net"), {"x": [[7]]})
    assert run.outputs["counts"] == 20 and not run.saturations and not any(run.status.values())


def test_each_output_has_a_scale_of_its_own():
    weight, x = np.random.default_rng(0).normal(1, 1, (2, 6)) * [[1000], [1]], spikes(8)
    unchecked(chain([6], linear(weight), node("LI", tau=1.0, r=1.0)), framework="nir", dt=1)
    errors = np.abs(outputs("net", x, "icarus")["potentials"] - x @ weight.T).max(axis=(0, 1))
    assert (errors < 0.02 * np.abs(weight).max(axis=1)).all()


def test_outputs_of_like_size_share_a_scale_so_that_the_port_can_be_compared():
    weight = np.random.default_rng(0).normal(0, 1, (3, 6))
    for factor, scales in ((1, 1), (30, 3)):
        done = unchecked(chain([6], linear(weight * [[1], [1], [factor]])), framework="sinabs")
        interface = json.loads(Path("net/manifest.json").read_text())["interface"]
        assert len(interface["output_scale"]) == scales
        assert any("scales differ" in line for line in done["assumptions"]) == (scales > 1)


def test_outputs_that_grow_to_infinity_are_refused():
    growing = chain([1], linear([[1]]), node("LI", tau=-2.0, r=-2.0))
    with pytest.raises(snnrtl.InputError, match="infinity"):
        unchecked(growing, framework="nir", dt=1, check={"x": np.ones((1, 2000, 1))})


def test_quantisation_aware_weights_stay_exact():
    path = PITFALLS / "qat_weights.nir"
    assert checked(path, arrays(path), weight_bits=4)["comparisons"][1]["same_counts"] == 185


@pytest.mark.parametrize("bits", [2, 4, 8, 16])
@pytest.mark.parametrize("scales", [[[0.037]], [[0.037], [2.9], [1e-5]]])
def test_whole_numbers_times_a_scale_are_found_again(bits, scales):
    whole = np.random.default_rng(bits).integers(-(1 << bits - 1), 1 << bits - 1, (3, 40))
    unchecked(chain([40], linear(whole * scales)), framework="sinabs", weight_bits=bits)
    got = outputs("net", np.eye(40)[None])["potentials"][0].T
    assert np.allclose(got, whole * scales, rtol=1e-6, atol=0)


@pytest.mark.parametrize("factor", [1e5, 1e-5])
def test_the_scale_of_one_neuron_does_not_matter(factor):
    rng, x = np.random.default_rng(0), spikes(8, 30)
    weight, bias = rng.uniform(-0.3, 0.7, (4, 6)), rng.uniform(-0.1, 0.1, 4)
    for name, sizes in (("plain", np.ones(4)), ("scaled", np.array([factor, 1, 1, 1]))):
        affine = node("Affine", weight=weight * sizes[:, None], bias=bias * sizes)
        lif = small_mlp()["nodes"]["n1"] | {"v_threshold": sizes}
        unchecked(chain([6], affine, lif), name, framework="snntorch")
    assert np.array_equal(outputs("plain", x)["spikes"], outputs("scaled", x)["spikes"])


@pytest.mark.parametrize("bias", [0.3, 0.001, 1e-5])
def test_a_readout_of_whole_weights_keeps_its_bias(bias):
    top = chain([2], node("Affine", weight=[[3.0, -2], [0, 0]], bias=[bias, -bias]))
    unchecked(top, framework="sinabs")
    got = outputs("net", [[[0, 0], [1, 1]]], "icarus")["potentials"][0]
    assert np.allclose(got, [[bias, -bias], [1 + bias, -bias]], rtol=0, atol=bias / 200)


def test_the_widest_weights_follow_the_floats_spike_for_spike():
    network = RandomGraph(5, is_whole=False, has_steps=False)
    samples = {
        name: x * network.rng.integers(0, 256, x.shape) / 255
        for name, x in network.samples(3, 8).items()
    }
    given = {f"x_{name}": x for name, x in samples.items()}
    options = {"framework": "nir", "dt": 1, "weight_bits": 24, "verilog_samples": 0}
    unchecked(network.graph, check=given, **options)
    got = snnrtl.run(Path("net"), given, on="icarus").outputs
    wanted = np.concatenate(list(network.outputs(samples).values()), axis=2)
    assert wanted.any() and np.allclose(got.get("spikes", got.get("potentials")), wanted, atol=1e-4)


def test_a_tie_is_no_matter_of_a_floats_last_bit():
    rates = np.array([[0.3, 0.1 + 0.2, 0.2], [0.3, 0.30001, 0], [-2, -1, -1]])
    assert predicted(rates).tolist() == [0, 1, 1]
