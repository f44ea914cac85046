"""A network is compiled only on evidence, and the check measures what the user cares about."""

import json
from pathlib import Path

import numpy as np
import pytest
from networks import DATA, PITFALLS, arrays, checked, outputs, spikes, unchecked
from nir_graphs import chain, linear, neurons, node, small_mlp, write

import snnrtl
from snnrtl.flows.network.statistics import beats_chance, percentage_bound, ratio_and_bound

CONV = DATA / "trained" / "snntorch_conv.nir"


@pytest.mark.parametrize("name", ["traced_scale", "state_quant"])
def test_a_file_that_hides_its_network_does_not_compile(cli, name):
    path = PITFALLS / f"{name}.nir"
    bare = cli("compile --from snntorch -o net", path)
    assert bare.status == 2 and "numpy.savez(" in bare.err and "--unchecked" in bare.err
    assert cli("compile -o net --check", path.with_suffix(".npz"), path).status in (1, 2)
    assert not Path("net").exists()


@pytest.mark.parametrize("more", [{}, {"labels": np.zeros(40)}, {"hidden": spikes(40, 9, 3)}])
def test_inputs_labels_and_hidden_spikes_are_no_evidence(more):
    with pytest.raises(snnrtl.InputError, match="the check data has no counts"):
        checked(small_mlp(), {"x": spikes(40), **more}, framework="snntorch")


def test_an_unchecked_folder_says_so_everywhere(cli):
    qat = PITFALLS / "qat_weights.nir"
    for options, is_said in (("--from snntorch --unchecked", True), ("--check qat.npz", False)):
        np.savez("qat.npz", **arrays(qat))
        more = "" if is_said else "--verilog-samples 0"
        compiled = cli(f"compile -o net --json {options} {more}", qat)
        ran = cli("run net --input qat.npz --output out.npz --on model --json")
        for text in (compiled.err, ran.err, Path("net/report.html").read_text()):
            assert ("compiled with --unchecked" in text) == is_said
        assert json.loads(compiled.out)["checked"] == json.loads(ran.out)["checked"] != is_said


def test_run_compares_the_frameworks_counts(cli):
    path = PITFALLS / "mixed_resets.nir"
    unchecked(path, framework="snntorch")
    data = arrays(path)
    same = int((outputs("net", data["x"])["counts"] == data["counts"]).all(axis=1).sum())
    done = cli("run net --on model --json --output out.npz --input", path.with_suffix(".npz"))
    assert same < 20 and f"{same} of 40 samples have the same counts" in done.err
    assert json.loads(done.out)["agreement"]["same_counts"] == same
    np.savez("other.npz", x=data["x"], counts=np.ones((40, 7)))
    assert "not compared" in cli("run net --on model --output out.npz --input other.npz").out


def test_a_network_that_cannot_fire_is_refused_even_unchecked():
    with pytest.raises(snnrtl.InputError, match=r"'lif' .* 1,024 steps.* time step of 0\.0001"):
        unchecked(PITFALLS / "dead_network.nir", framework="snntorch")
    slow = chain([1], linear([[1]]), neurons(1500.0), linear([[2]]), neurons())
    with pytest.raises(snnrtl.InputError, match=r"'n1' \(IF\) cannot fire"):
        unchecked(slow, framework="norse")
    for enough in ({"max_input": 2}, {"steps": 1600}):
        unchecked(slow, framework="norse", **enough)
    assert outputs("net", np.ones((1, 1600, 1)))["counts"] == 1


@pytest.mark.parametrize(
    "cell",
    [
        node("CubaLIF", tau_mem=1e-2, tau_syn=5e-3, r=1.0, w_in=1.0, v_leak=0.0, v_threshold=1.0),
        node("LIF", tau=1e-2, r=1.0, v_leak=0.0, v_threshold=1.0),
        node("LI", tau=1e-2, r=1.0, v_leak=0.0),
    ],
)
def test_a_norse_file_with_true_time_constants_needs_its_time_step(cell):
    top = chain([2], linear([[1.5, 0.4]]), cell)
    with pytest.raises(snnrtl.InputError, match="time step of 1e-06"):
        unchecked(top, framework="norse")
    unchecked(top, framework="norse", dt=1e-3)
    assert outputs("net", np.ones((1, 30, 2)))["counts"] > 1


def single_spikes(x, weight, threshold=10):
    """Sinabs's IAF with SingleSpike, and no floor."""
    v, counts = 0, 0
    for drive in (x @ weight.T).swapaxes(0, 1):
        fired = v + drive >= threshold
        v, counts = v + drive - threshold * fired, counts + fired
    return counts


def test_rules_that_the_data_cannot_tell_apart_are_asked_for():
    weight, quiet = np.array([[4, 5, 3, -9, 4, 5], [-8, 3, 4, 4, 5, 5]]), spikes(8, 40, rate=0.08)
    top, check = chain([6], linear(weight), neurons(10.0)), {"x": quiet}
    check["counts"] = single_spikes(quiet, weight)
    with pytest.raises(snnrtl.InputError, match=r"cannot tell .*--single-spike"):
        checked(top, check)
    checked(top, check, framework="sinabs", single_spike=True, floor="none")
    busy = spikes(8, 40, rate=0.8)
    assert np.array_equal(outputs("net", busy)["counts"], single_spikes(busy, weight))


def test_of_rules_that_tie_a_default_is_taken_and_the_others_are_named():
    weight, quiet = np.array([[4, 5, 3, 2, 4, 5]]), spikes(8, 40, rate=0.08)
    check = {"x": quiet, "counts": single_spikes(quiet, weight)}
    done = checked(chain([6], linear(weight), neurons(10.0)), check)
    assert done["rules"]["options"] == "--from sinabs"
    assert "also matches `--from sinabs --single-spike`" in Path("net/report.html").read_text()


def test_a_floor_that_the_data_never_reaches_is_asked_for():
    weight, x = np.array([[4, 5, 3, 2, 4, -9]]), spikes(8, 40) * [1, 1, 1, 1, 1, 0]
    check = {"x": x, "counts": (x @ weight.T).sum(axis=1) // 10}
    with pytest.raises(snnrtl.InputError, match=r"cannot tell .*--floor none"):
        checked(chain([6], linear(weight), neurons(10.0)), check, framework="sinabs")


@pytest.mark.parametrize("more", [{"hidden": spikes(40, 9, 3)}, {"x": spikes(40, 9).sum(axis=1)}])
def test_silent_outputs_are_no_evidence_whatever_comes_with_them(more):
    check = {"x": spikes(40), "counts": np.zeros((40, 3))} | more
    with pytest.raises(snnrtl.InputError, match="all zero"):
        checked(small_mlp(), check, framework="snntorch", mode="count", steps=9)


def test_potentials_beside_the_spikes_of_an_output_do_no_harm():
    data = arrays(PITFALLS / "qat_weights.npz", 32)
    assert checked(PITFALLS / "qat_weights.nir", data | {"potentials": np.ones((32, 20, 6))})


def test_what_a_close_call_excuses_counts_against_the_tolerance():
    weight, x = np.array([[1, 0, 0], [0, 2**-20, 1]]), spikes(40, 9, 3) * [1, 0, 1]
    x[:3, 0] = [0, 1, 1]  # just over the threshold
    top = chain([3], linear(weight), node("LIF", tau=1.0, r=1.0, v_threshold=[0.5, 1]))
    counts = np.c_[x[..., 0].sum(axis=1), x[..., 1].sum(axis=1)]
    counts[:3, 1] = 99
    with pytest.raises(snnrtl.CheckError, match="mostly to the framework's own rounding"):
        checked(top, {"x": x, "counts": counts}, framework="nir", dt=1)


def test_rules_that_no_input_could_tell_apart_are_no_tie():
    weight, x = np.array([[1, 2, 1, 2, 1, 2]]), spikes(8, 40)
    check = {"x": x, "counts": single_spikes(x, weight)}
    checked(chain([6], linear(weight), neurons(10.0)), check)
    report = Path("net/report.html").read_text()
    assert "--single-spike" not in report and "--floor" not in report


def test_firing_at_the_threshold_is_a_tie_only_with_whole_weights():
    x, whole = spikes(40, 12) * [1, 1, 1, 1, 1, 0], np.array([[3, 3, 3, 3, 3, 1]])

    def compiled(weight):
        top = chain([6], linear(weight), node("LIF", tau=2e-4, r=2.0, v_threshold=10.0))
        unchecked(top, "true", framework="spikingjelly", weight_bits=16)
        checked(top, {"x": x, "spikes": outputs("true", x)["spikes"]})
        return Path("net/report.html").read_text()

    assert "also matches `--from snntorch --reset zero`" in compiled(whole)
    assert "also matches" not in compiled(whole + np.sqrt(np.arange(6)) / 30)


def test_a_network_that_rounds_needs_32_different_samples():
    few = arrays(CONV, 8)
    for check in (few, {name: np.concatenate([each] * 4) for name, each in few.items()}):
        with pytest.raises(snnrtl.InputError, match="8 different samples"):
            checked(CONV, check, weight_bits=2, tolerance=100)
    assert not Path("net").exists()


def test_an_exact_network_needs_one_sample():
    weight, x = np.array([[4, 5, 3, 2, 4, 5]]), spikes(1, 40, rate=0.9)
    check = {"x": x, "counts": single_spikes(x, weight)}
    checked(chain([6], linear(weight), neurons(10.0)), check, framework="sinabs", single_spike=True)
    assert "is exact" in Path("net/report.html").read_text()


def test_labels_of_other_samples_count_as_none(cli):
    data = arrays(CONV, 64)
    np.savez("check.npz", **data | {"labels": np.roll(data["labels"], 1)})
    done = cli("compile --check check.npz --weight-bits 2 -o net", CONV)
    assert done.status == 1 and "% of the predictions" in done.err
    assert "labels count as none" in done.out and "with 95 % confidence, at most" in done.out


def test_the_statistics_agree_with_worked_values():
    assert percentage_bound(0, 32) == pytest.approx(100 * (1 - 0.05 ** (1 / 32)), abs=0.011)
    assert percentage_bound(5, 100) == pytest.approx(10.23, abs=0.011)
    assert percentage_bound(7, 7) == 100
    labels = np.arange(32) % 2
    assert beats_chance(np.where(np.arange(32) < 26, labels, 1 - labels), labels)
    assert not beats_chance(np.where(np.arange(32) < 24, labels, 1 - labels), labels)
    assert not beats_chance(0 * labels, 0 * labels)
    ratio, bound = ratio_and_bound(np.c_[labels, labels], np.c_[10 + 0 * labels, 0 * labels])
    assert ratio.tolist() == [0.05, 1] and bound[0] == pytest.approx(
        0.05 + 0.085 / 31**0.5 + 0.0894
    )
    _, bound = ratio_and_bound(np.zeros((32, 1)), np.ones((32, 1)))
    assert bound == pytest.approx(0.0894)  # that no error showed does not make it 0


def test_values_are_judged_by_each_outputs_own_error():
    path = PITFALLS / "two_values.nir"
    data = arrays(path)
    with pytest.raises(snnrtl.CheckError, match="% of its output 1"):
        checked(path, data, weight_bits=2)
    assert "bits for 'lif_in', since fewer" in " ".join(checked(path, data)["assumptions"])
    errors = np.abs(outputs("net", data["x"])["potentials"] - data["potentials"]).sum(axis=(0, 1))
    assert (errors < 0.03 * np.abs(data["potentials"]).sum(axis=(0, 1))).all()


def test_where_one_output_always_wins_the_counts_are_judged():
    top = chain([6], linear([[3.0] * 6, [2.7, 0.39, 0.39, 0.39, 0.39, 0.39]]), neurons())
    check = {"x": spikes(64, 30) * [0, 1, 1, 0, 0, 0]}
    with pytest.raises(snnrtl.CheckError, match="% of its output 1"):
        unchecked(top, check=check, framework="sinabs", weight_bits=2)


def test_a_small_output_must_match_the_framework_too():
    weight, x = np.random.default_rng(0).normal(size=(2, 6)) * [[1], [1e-4]], spikes(32)
    counts = (x @ weight.T).sum(axis=1)
    checked(chain([6], linear(weight)), {"x": x, "counts": counts})
    with pytest.raises(snnrtl.CheckError, match="output 1"):
        checked(chain([6], linear(weight)), {"x": x, "counts": counts * [1, 2]})


def test_mean_rates_are_named():
    data = arrays(CONV, 4)
    with pytest.raises(snnrtl.InputError, match="mean rates; save the sum over the 15 steps"):
        checked(CONV, data | {"counts": (data["counts"] / 15).astype(np.float32)})


def test_the_lines_that_the_refusal_shows_make_a_check_file(cli):
    class Tensor(np.ndarray):
        def numpy(self):
            return np.asarray(self)

    data = arrays(PITFALLS / "qat_weights.npz", 32)
    shown = cli("compile -o net", write(small_mlp())).err.splitlines()
    [line] = (line.strip() for line in shown if "savez" in line)
    x, out = data["x"].view(Tensor), data["counts"][:, None].view(Tensor)
    exec(line, {"numpy": np, "x": x, "out": out})
    assert checked(PITFALLS / "qat_weights.nir", Path("check.npz"))["checked"]
