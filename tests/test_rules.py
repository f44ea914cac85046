"""Each framework's rules, and the search that finds them layer by layer."""

import json
import re
import shlex
import tarfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from mixed_networks import SINABS, SNNTORCH, leaky, mixed, sinabs_lif
from networks import DATA, PITFALLS, arrays, checked, outputs, spikes, unchecked
from nir_graphs import chain, graph, linear, neurons, node, write

import snnrtl
from snnrtl.cli import _parser
from snnrtl.compiler.frontend import search, ties
from snnrtl.compiler.frontend.dynamics import apply_rules
from snnrtl.compiler.frontend.from_nir import from_nir
from snnrtl.compiler.frontend.hints import Hints
from snnrtl.compiler.frontend.matching import find_rules
from snnrtl.compiler.frontend.read import read
from snnrtl.compiler.interpret import float_outputs
from snnrtl.flows.network.check_data import read_check
from snnrtl.flows.network.options import Options

with tarfile.open(DATA / "neurons.tar.xz") as archive:
    RECORDED = [name.removesuffix(".nir") for name in archive.getnames() if name.endswith(".nir")]
RULE_OPTIONS = (*Hints._fields, "single_spike", "norm_input", "no_norm_input")
LIF = node("LIF", tau=1e-3, r=10.0, v_threshold=1.0)


def under(options, path, x):
    """What the float network gives under the command line's options."""
    given = vars(_parser().parse_args(["compile", "-o", "net", *shlex.split(options), str(path)]))
    hints = Hints.of_options(**{name: given[name] for name in given if name in RULE_OPTIONS})
    top = from_nir(read(path)).graph
    return float_outputs(apply_rules(top, hints.for_network(top)), 1.0 * x)


def found(top, check, **options):
    """The search alone, without the rest of a compile."""
    floats = from_nir(read(write(top))).graph
    data, *_ = read_check(floats, Options(check=check, **options))
    return find_rules(data.hints, floats, data.x, data.recordings, (0, 1))


def drawn(kinds, depth, seed):
    """Kinds for each layer, of which at least two differ."""
    rng = np.random.default_rng([seed, depth])
    return rng.permutation([*rng.choice(kinds, 2, replace=False), *rng.choice(kinds, depth - 2)])


def only_spikes(inner):
    return {name: each for name, each in inner.items() if name.startswith("spikes")}


@pytest.mark.parametrize("name", RECORDED)
def test_the_rules_are_those_of_the_frameworks_own_neurons(name):
    with tarfile.open(DATA / "neurons.tar.xz") as archive:
        archive.extractall(members=[f"{name}.nir", f"{name}.npz"], filter="data")
    with np.load(f"{name}.npz") as file:
        theirs, path = dict(file), Path(f"{name}.nir")
    options = f"--from {name.partition('_')[0]} {theirs['options']}"
    assert theirs["spikes"].any()
    assert np.allclose(under(options, path, theirs["x"]), theirs["spikes"], atol=1e-4)
    if "potentials" in theirs:
        ours = under(f"{options} --emit potentials", path, theirs["x"][:2])
        assert np.allclose(ours, theirs["potentials"], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mixed_resets", "--from snntorch --reset 3=zero"),
        ("membrane_readout", "--from snntorch --emit potentials --reset 3=none"),
        ("rockpool_lif", "--from rockpool"),
        ("spyx_lif", "--from spyx"),
    ],
)
def test_a_file_that_hides_its_rules_compiles_on_its_evidence(cli, name, options):
    path, data = PITFALLS / f"{name}.nir", arrays(PITFALLS / name)
    done = cli("compile --json --verilog-samples 0 -o net --check", path.with_suffix(".npz"), path)
    assert json.loads(done.out)["rules"]["options"] == options
    assert np.allclose(under(options, path, data["x"]).sum(axis=1), data["counts"], atol=1e-3)
    ours = outputs("net", data["x"][:8])["counts"]
    assert np.abs(ours - data["counts"][:8]).sum() < 0.05 * np.abs(data["counts"][:8]).sum()


@pytest.mark.parametrize(("framework", "dt"), [("rockpool", 2e-3), ("spyx", 0.5)])
def test_an_r_that_shows_another_time_step_is_refused(framework, dt):
    with pytest.raises(snnrtl.InputError, match=f"has an r of .* the --dt of {dt}"):
        unchecked(PITFALLS / f"{framework}_lif.nir", framework=framework, dt=dt)


def test_a_loop_of_spyx_is_refused():
    cell = node("LIF", tau=10.0, r=0.9, v_threshold=1.0)
    top = chain([2], cell, more={"back": linear(np.eye(2))}, edges=[("n0", "back"), ("back", "n0")])
    with pytest.raises(snnrtl.InputError, match="through its recurrent weights"):
        unchecked(top, framework="spyx")


@pytest.mark.parametrize(
    ("kind", "words"),
    [("subtract", ""), ("zero", " --reset zero-late"), ("zero-now", " --reset zero")],
)
def test_potentials_of_neurons_that_fire_are_put_out(kind, words):
    top, check, inner = mixed([kind], outputs=3)
    wanted = inner["potentials_n1"]
    done = checked(
        top, {"x": check["x"], "potentials": wanted}, framework="snntorch", weight_bits=16
    )
    assert done["rules"]["options"] == f"--from snntorch{words} --emit potentials"
    ours = outputs("net", check["x"][:4], "icarus")["potentials"]
    assert np.allclose(ours, wanted[:4], atol=0.01)


def test_a_readout_that_cannot_fire_is_no_dead_network_and_no_tie():
    weight, x = np.array([[0.3, -0.2, 0.1, 0.25, 0.5, -0.4]]), spikes(32)
    wanted = leaky(x @ weight.T, 0.9, "none")[1]
    checked(chain([6], linear(weight), LIF | {"v_threshold": 1e3}), {"x": x, "potentials": wanted})
    assert np.allclose(outputs("net", x)["potentials"], wanted, atol=0.05)


@pytest.mark.parametrize("is_normed", [False, True])
@pytest.mark.parametrize("kind", ["many", "unscaled"])
def test_a_lif_of_sinabs_before_an_expleak(kind, is_normed):
    top, check, inner = mixed([kind], "sinabs")
    weight, beta = np.random.default_rng(0).normal(size=(3, 8)), np.exp(-1 / 4)
    drives = inner["spikes_n1"] @ weight.T * (1 - beta * is_normed)
    wanted = np.stack([beta ** np.arange(t + 1)[::-1] @ drives[:, : t + 1] for t in range(20)], 1)
    first, cell = (top["nodes"][name] for name in ("n0", "n1"))
    top = chain([12], first, cell, linear(weight), node("LI", tau=4.0, r=1.0))
    checked(top, {"x": check["x"], "counts": wanted.sum(axis=1)}, weight_bits=16)
    assert np.abs(outputs("net", check["x"])["potentials"] - wanted).mean() < 0.01


@pytest.mark.parametrize("depth", [2, 3, 4, 6])
@pytest.mark.parametrize("seed", [100, 101])
def test_counts_alone_show_mixed_resets_and_the_printed_options_give_them(depth, seed):
    kinds = drawn(SNNTORCH, depth, seed)
    top, check, _ = mixed(kinds, seed=seed)
    match = found(top, check)
    resets = {"subtract": "delayed", "zero": "value", "subtract-now": "subtract"}
    assert [each.reset for each in match.rules.layers.values()] == [resets[k] for k in kinds]
    again = under(match.rules.options, Path("net.nir"), check["x"])
    assert np.array_equal(again.sum(axis=1), check["counts"])


@pytest.mark.parametrize(("framework", "kinds"), [("snntorch", SNNTORCH), ("sinabs", SINABS[:3])])
def test_inner_spikes_settle_sixteen_layers(framework, kinds):
    top, check, inner = mixed(drawn(kinds, 16, 100), framework, 100, samples=32, width=8)
    match = found(top, check | only_spikes(inner), framework=framework, floor="none")
    again = under(match.rules.options, Path("net.nir"), check["x"])
    assert np.array_equal(again, inner["spikes_n31"])


def test_inner_potentials_of_a_few_samples_are_evidence():
    top, check, inner = mixed(["zero-now", "subtract", "zero"])
    more = {"potentials_n1": inner["potentials_n1"][:2]}
    assert found(top, check | more).rules.layers["n1"].reset == "value"
    with pytest.raises(snnrtl.CheckError, match="first in potentials_n1 at sample 0, step 0"):
        found(top, check | {"potentials_n1": more["potentials_n1"] + 0.1})


def test_one_rule_set_takes_work_in_proportion_to_the_layers():
    work = [found(*mixed(["subtract"] * depth)[:2]).work for depth in (8, 32)]
    assert work[1] < 5 * work[0]


def test_a_search_that_fails_stops_and_names_what_to_save(monkeypatch):
    top, check, inner = mixed(["subtract"] * 12, samples=32)
    monkeypatch.setattr(search, "MOST_WORK", 1 << 20)
    check["counts"] += 1
    with pytest.raises(snnrtl.CheckError, match="save each layer's spikes, such as 'spikes_n1'"):
        found(top, check)
    with pytest.raises(snnrtl.CheckError, match="such as 'spikes_n5'"):
        found(top, check | {"spikes_n3": inner["spikes_n3"]})


def test_rules_are_found_on_branches_and_in_loops():
    rng, x = np.random.default_rng(0), spikes(40, 20)
    left, right, last = (rng.normal(0.2, 0.4, (6, 6)) for _ in range(3))
    back, state, one = rng.normal(0, 0.3, (6, 6)), 0, [np.zeros((40, 6))]
    for now in x.swapaxes(0, 1):
        state = 0.9 * state + now @ left.T + one[-1] @ back.T - one[-1]
        one.append(1.0 * (state > 1))
    both = np.stack(one[1:], 1) + leaky(x @ right.T, 0.9, "zero")[0]
    weights = {"left": left, "right": right, "last": last / 2, "back": back}
    nodes = {name: linear(each) for name, each in weights.items()} | dict.fromkeys("abc", LIF)
    ways = ("in left a last c out", "in right b last", "a back a")
    edges = [each for way in map(str.split, ways) for each in pairwise(way)]
    top = graph(nodes | {"in": node("Input", shape=[6]), "out": node("Output")}, edges)
    counts = leaky(both @ last.T / 2, 0.9, "subtract-now")[0].sum(axis=1)
    layers = found(top, {"x": x, "counts": counts}).rules.layers
    assert [layers[name].reset for name in "abc"] == ["delayed", "value", "subtract"]


def test_layers_of_two_frameworks_are_found():
    top, check, inner = mixed(["subtract"])
    first, cell = (top["nodes"][name] for name in ("n0", "n1"))
    weight = np.random.default_rng(0).normal(0.2, 0.4, (6, 8))
    counts = sinabs_lif(inner["spikes_n1"] @ weight.T * 10, 0.9, "once")[0].sum(axis=1)
    match = found(chain([12], first, cell, linear(weight), LIF), check | {"counts": counts})
    assert [each.reset for each in match.rules.layers.values()] == ["delayed", "soft"]
    assert np.array_equal(under(match.rules.options, Path("net.nir"), check["x"]).sum(1), counts)


def test_mixed_rules_on_few_samples_may_be_chance_unless_the_user_gives_them():
    top, check, _ = mixed(["subtract", "zero"], samples=8)
    with pytest.raises(snnrtl.InputError, match=r"n3=zero`, and on 8 different samples"):
        found(top, check)
    assert not found(top, check, framework="snntorch", reset="n3=zero").wrong.any()


def rarely_busy(first, busy_samples):
    """The last neuron fires once, in the last step, so its reset shows only in busy samples."""
    x = spikes(40, 20, 7) * ([1] * 6 + [0])
    x[:, -2:, 6] = 1
    x[:busy_samples, :, 6] = 1
    weight = np.random.default_rng(0).normal(0.3, 0.3, (4, 7))
    nodes = {"in": node("Input", shape=[7]), "w": linear(weight), "gate": linear([[0] * 6 + [0.7]])}
    nodes |= {"a": LIF, "b": LIF, "o1": node("Output"), "o2": node("Output")}
    edges = [("in", "w"), ("w", "a"), ("a", "o1"), ("in", "gate"), ("gate", "b"), ("b", "o2")]
    one, other = leaky(x @ weight.T, 0.9, first)[0], leaky(x[..., 6:] * 0.7, 0.9, "subtract")[0]
    return graph(nodes, edges), {"x": x, "counts_o1": one.sum(1), "counts_o2": other.sum(1)}


@pytest.mark.parametrize("busy_samples", [0, 2])
def test_a_layer_whose_reset_the_data_hardly_shows_is_asked_for(busy_samples):
    top, check = rarely_busy("zero", busy_samples)
    with pytest.raises(snnrtl.InputError, match=r"cannot tell .*--reset b=(zero|default)"):
        found(top, check, framework="snntorch")
    for reset in (["a=zero", "b=default"], {"a": "zero", "b": "subtract"}):
        assert (
            found(top, check, framework="snntorch", reset=reset).rules.layers["b"].reset
            == "delayed"
        )


def test_a_clear_lead_settles_it_and_a_default_needs_none():
    match = found(*rarely_busy("zero", ties.CLEAR_LEAD), framework="snntorch")
    assert [match.rules.layers[name].reset for name in "ab"] == ["value", "delayed"]
    match = found(*rarely_busy("subtract", 0), framework="snntorch")
    assert match.rules.options == "--from snntorch" and "b=zero" in match.remarks[0]


def test_mixed_rules_that_another_framework_matches_too_are_asked_for():
    """No neuron gets twice its threshold here, so Sinabs's could be Norse's."""
    rng, x = np.random.default_rng(0), spikes(40, 30, rate=0.15)
    first, second = rng.uniform(0, 0.25, (2, 6, 6))
    hidden = sinabs_lif(x @ first.T, 1, "unscaled")[0]
    v, counts = 0, 0
    for drive in (hidden @ second.T).swapaxes(0, 1):
        counts, v = counts + (v + drive >= 1), (v + drive) * (v + drive < 1)
    top = chain([6], linear(first), neurons(), linear(second), neurons())
    with pytest.raises(snnrtl.InputError, match=r"cannot tell .*sinabs.*norse"):
        found(top, {"x": x, "counts": counts})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reset lif=zero", "names the layer 'lif', .* it has 'n1', 'n3'"),
        ("--reset n0=zero", "names the layer 'n0'"),
        ("--reset n1=never", "--reset is 'never'; allowed: subtract"),
        ("--floor n1=2", "--floor is '2'; allowed: threshold"),
    ],
)
def test_a_wrong_option_for_a_layer_is_refused(cli, options, message):
    done = cli(
        f"compile -o net --from snntorch --unchecked {options}", write(mixed(["zero"] * 2)[0])
    )
    assert done.status == 2 and re.search(message, done.err)


@pytest.mark.parametrize("name", ["a b", "-x", "a=b", "é`'\x1b"])
def test_the_printed_options_name_any_layer(name):
    top, check, _ = mixed(["subtract", "zero"])
    top["nodes"][name] = top["nodes"].pop("n3")
    top["edges"] = [[name if end == "n3" else end for end in edge] for edge in top["edges"]]
    options = found(top, check).rules.options
    assert options.isascii() and options.isprintable() and "`" not in options
    assert np.array_equal(under(options, Path("net.nir"), check["x"]).sum(1), check["counts"])
