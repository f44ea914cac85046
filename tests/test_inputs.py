"""Real, signed and constant inputs: the user's own values go in, and none is clipped."""

from pathlib import Path

import numpy as np
import pytest
from networks import PITFALLS, arrays, checked, outputs, unchecked
from nir_graphs import applied, chain, linear, neurons, node
from random_graphs import RandomGraph

import snnrtl
from snnrtl.compiler.input_code import choose_code

RULES = {"framework": "nir", "dt": 1.0, "reset": "zero"}
RNG = np.random.default_rng(0)
PIXELS = np.arange(256)


@pytest.mark.parametrize(
    ("values", "ends", "top"),
    [
        ([0, 1], (0, 1), 1),
        ([0], (0, 1), 1),
        ([-1, 0, 1], (-1, 1), 2),
        ([0, 3], (0, 6), 6),
        ([-5, 2], (-10, 4), 14),
        (PIXELS[:200], (0, 255), 255),
        (PIXELS[:99] / 255, (0, 1), 255),
        (np.arange(17) / 16, (0, 1), 128),
        ((PIXELS / 255 - 0.13) / 0.31, (-0.13 / 0.31, 0.87 / 0.31), 255),
        ([-0.3, 0.1, 0.3, 0.7], (-0.6, 1.4), 160),
    ],
)
def test_values_on_a_grid_stay_exact(values, ends, top):
    x = np.array(values, np.float32).reshape(1, 1, -1)
    code = choose_code(x, None, 8)
    assert code.top == top and np.allclose(code.ends, ends, atol=1e-6) and code.keeps(x)
    assert np.allclose(code.encode(x) * code.scale + code.offset, x, atol=1e-6)


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (40, 3), (-1e-4, 1e-5), (0.3, 0.05)])
def test_other_values_get_twice_their_range_and_a_true_zero(mean, spread, bits):
    x = RNG.normal(mean, spread, (50, 4, 9))
    code, doubled = choose_code(x, None, bits), np.stack([2 * x, 0 * x])
    decoded = code.encode(doubled) * code.scale + code.offset
    assert code.top == 2**bits - 1 and not code.keeps(x)
    assert np.abs(decoded - doubled).max() <= code.scale * 0.5001 and np.allclose(decoded[1], 0)
    with pytest.raises(snnrtl.InputError, match="--input-range"):
        code.encode(2.1 * x)


@pytest.mark.parametrize("name", ["real_valued_input", "signed_input"])
def test_a_frameworks_real_or_signed_inputs_compile_as_they_are(name):
    data = arrays(path := PITFALLS / f"{name}.nir")
    done = checked(path, data)
    assert any("The port takes" in line for line in done["assumptions"])
    assert "The port takes" in Path("net/streams.md").read_text()
    counts = outputs("net", data["x"], "icarus", counts=data["counts"])["counts"]
    assert np.abs(counts - data["counts"]).mean() < 0.03 * data["counts"].mean()


def test_signed_inputs_meet_true_zeros_at_the_border_and_in_a_delay():
    sliding = {"stride": (1, 1), "padding": (1, 1), "dilation": (1, 1), "groups": 1}
    conv = node("Conv2d", weight=1.0 * RNG.integers(-4, 5, (2, 1, 3, 3)), bias=[0, 0], **sliding)
    x = RNG.integers(-3, 4, (2, 4, 1, 3, 3))
    top = chain([1, 3, 3], node("Delay", delay=1.0), conv)
    unchecked(top, **RULES, check={"x": x}, verilog_samples=0)
    wanted = [[applied(conv, step).ravel() for step in (0 * each[0], *each[:-1])] for each in x]
    assert np.array_equal(outputs("net", x, "icarus")["potentials"], wanted)


def images(samples=3, steps=6):
    return np.repeat(RNG.integers(0, 256, (samples, 1, 8)), steps, axis=1)


def two_layers():
    weights = np.random.default_rng(1).integers(-3, 6, (2, 8, 8))
    return chain([8], linear(weights[0]), neurons(900.0), linear(weights[1]), neurons(4.0))


def test_a_constant_input_crosses_the_port_once_and_gives_the_same():
    x, runs = images(), {}
    smallest = {"cycles": 10**6, "verilog_samples": 0}  # or banks would buy the cycles back
    for inputs in (None, "varying"):
        done = unchecked(two_layers(), **RULES, check={"x": x}, inputs=inputs, **smallest)
        runs[inputs] = snnrtl.run(Path("net"), {"x": x}), [row["block"] for row in done["layers"]]
    (once, blocks), (each_step, _) = runs.values()
    assert blocks[:3] == ["dense_layer", "repeat_layer", "neuron_layer"]
    assert once.outputs["spikes"].any() and once.cycles < each_step.cycles / 2
    assert np.array_equal(once.outputs["spikes"], each_step.outputs["spikes"])


def test_a_constant_input_may_be_one_step_and_may_not_change():
    unchecked(two_layers(), **RULES, max_input=255, inputs="constant", steps=6)
    x = images()
    wanted = outputs("net", x)["spikes"]
    assert all(np.array_equal(outputs("net", one)["spikes"], wanted) for one in (x[:, 0], x[:, :1]))
    x[2, 3, 0] ^= 1
    for bad, message in ((x, "changes in sample 2"), (images(steps=5), "has 5 steps")):
        with pytest.raises(snnrtl.InputError, match=f"{message}.*--inputs varying"):
            outputs("net", bad)


def test_a_range_of_the_users_is_kept_and_enforced(cli):
    unchecked(chain([1], linear([[1]]), node("I", r=1.0)), **RULES, input_range=(-2, 6))
    x = np.array([[[-2], [5.9], [0.33]]])
    assert np.allclose(outputs("net", x)["potentials"], x.cumsum(axis=1), atol=0.05)
    np.savez("in.npz", x=x * 1.1)
    failed = cli("run net --input in.npz --output out.npz")
    assert failed.status == 2 and "sample 0 of x has -2.2" in failed.err
    line = "compile net.nir -o other --from nir --dt 1 --unchecked --input-range"
    assert "the lower first" in cli(f"{line} 1 -1").err
    assert "give one" in cli(f"{line} -1 1 --max-input 3").err
    assert "needs step mode, and --steps" in cli(f"{line} -1 1 --inputs constant").err


def test_a_range_of_the_users_allows_values_between_whole_ones():
    code = choose_code(np.array([[[0, 3]]]), (-4, 4), 8)
    assert code.encode(np.array([[[3, 0.25]]])).tolist() == [[[112, 68]]]


def test_only_the_layer_that_needs_more_bits_gets_them():
    """The second layer's inputs come in equal pairs, whose large weights nearly cancel."""
    rng, leaky = np.random.default_rng(2), node("LI", tau=2.0, r=1.0)
    first = np.repeat(rng.integers(-2, 5, (4, 8)), 2, axis=0)
    second = rng.normal(1, 0.2, (3, 8)) + np.tile([150, -150], 4)
    top = chain([8], linear(first), neurons(3.0), linear(second), leaky)
    done = unchecked(top, **RULES, check={"x": rng.random((40, 12, 8)) < 0.5}, verilog_samples=0)
    *_, wide, others = done["assumptions"]
    assert "bits for 'n3', since" in wide and others == "other weights have 8 bits"
    assert done["comparisons"][-1]["error"] <= 1


@pytest.mark.parametrize("seed", [0, 1, 3, 6, 8, 9])
def test_a_graph_gives_the_same_whether_its_input_is_held_or_sent_again(seed):
    network = RandomGraph(seed)
    samples = {name: np.repeat(x, 5, axis=1) for name, x in network.samples(2, 1).items()}
    unchecked(network.graph, **RULES, inputs="constant", steps=5)
    given = {f"x_{name}": x for name, x in samples.items()}
    got = snnrtl.run(Path("net"), given, on="icarus" if seed < 2 else "model").outputs
    wanted = np.concatenate(list(network.outputs(samples).values()), axis=2)
    assert np.array_equal(got.get("spikes", got.get("potentials")), wanted)
