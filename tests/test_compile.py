"""From NIR to Verilog: the results are right, and the folder is whole."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import nir
import numpy as np
import pytest
from networks import contents, outputs, spikes, unchecked
from nir_graphs import RandomNetwork, chain, graph, linear, neurons, node, small_mlp, write

import snnrtl
from snnrtl.flows.network.folder import read_folder
from snnrtl.spec.network import LAYER_TYPES

UNCHECKED = "--from snntorch --unchecked --layout samples-first"
RULES = ("sinabs", "snntorch", "spikingjelly")


@pytest.fixture
def compiled():
    unchecked(write(small_mlp()), "net", framework="snntorch")
    return Path("net")


@pytest.mark.parametrize("seed", range(16))
def test_random_graph_gives_the_very_spikes_in_verilog(seed):
    network, rules = RandomNetwork(seed), RULES[seed % 3]
    x = np.random.default_rng(seed).integers(0, 3, (2, 4, *network.shape))
    expected = np.array([network.spikes(sample, rules) for sample in x])
    check = {"x": x, "spikes": expected} if expected.any() else None
    options = {"floor": -1} if rules == "sinabs" else {}
    options |= {"framework": rules, "dt": 1, "max_input": 2, "speed": (0.2, 1, 5)[seed // 3 % 3]}
    unchecked(write(network.graph), "net", check=check, verilog_samples=0, **options)
    assert np.array_equal(outputs("net", x, "icarus")["spikes"], expected)


def test_most_random_graphs_fire():
    networks = [RandomNetwork(seed) for seed in range(16)]
    rates = [n.spikes(np.ones((4, *n.shape)), "spikingjelly").mean() for n in networks]
    assert sum(0 < rate < 1 for rate in rates) >= 10


@pytest.mark.parametrize("threshold", [3, 1000, 2**31 + 1, 2**40 + 1])
def test_whole_thresholds_of_any_size_stay_exact(threshold):
    affine = node("Affine", weight=[[1.0, -1.0]], bias=[float(threshold)])
    path = write(chain([2], affine, neurons(float(threshold))))
    x = np.array([[[0, 1]], [[0, 0]], [[1, 0]]])
    for framework, fired in (("nir", [0, 0, 1]), ("spikingjelly", [0, 1, 1])):
        unchecked(path, "net", framework=framework, dt=1)
        assert outputs("net", x, "icarus", labels=fired)["counts"].ravel().tolist() == fired


def test_a_readout_gives_potentials_in_the_frameworks_unit():
    readout = node("LI", tau=[4.0, 2.0], r=[1.0, 3.0], v_leak=[0.0, 0.5])
    unchecked(write(chain([1], linear([[0.7], [-0.2]]), readout)), "net", framework="nir", dt=1)
    got = outputs("net", np.array([[[1], [0], [1]]]), "icarus")
    expected = [[0.175, -0.05], [0.13125, 0.225], [0.2734, 0.0625]]
    assert np.allclose(got["potentials"][0], expected, atol=0.005)
    assert np.allclose(got["counts"], got["potentials"].sum(axis=1))


def test_a_narrow_readout_gives_up_fraction_bits_or_is_refused():
    weights = np.random.default_rng(0).normal(size=(3, 6))
    path = write(chain([6], linear(weights), node("LI", tau=4.0, r=1.0, v_leak=0.0)))
    for bits in (None, 13):
        unchecked(path, f"net{bits}", framework="nir", dt=1, state_bits=bits)
    wide, narrow = (outputs(name, spikes())["potentials"] for name in ("netNone", "net13"))
    assert np.abs(wide - narrow).max() < 0.02 * np.abs(wide).max()
    with pytest.raises(snnrtl.InputError, match="bits for one step's input"):
        unchecked(path, "net", framework="nir", dt=1, state_bits=6)


def test_a_dead_neuron_does_not_widen_the_state():
    path = write(chain([2], linear([[0.7, 0.4], [0, 0]]), neurons()))
    unchecked(path, "net", framework="nir", dt=1, state_bits=12)
    assert outputs("net", np.ones((1, 4, 2)))["counts"].tolist() == [[4, 0]]


def test_the_tolerance_holds_for_a_single_output():
    path = write(chain([6], linear([[0.9, 0.13, 0.13, 0.13, 0.13, 0.13]]), neurons()))
    x = spikes(8, 30) * [0, 1, 1, 0, 0, 0]
    options = {"check": {"x": x}, "framework": "sinabs", "verilog_samples": 0}
    unchecked(path, "net", weight_bits=12, **options)
    with pytest.raises(snnrtl.CheckError, match="% of its output"):
        unchecked(path, "net", weight_bits=2, **options)


def test_feedback_through_the_layers_own_node_adds_its_bias_once():
    affine, edges = node("Affine", weight=[[1.0]], bias=[1.0]), [("n1", "back"), ("back", "n0")]
    top = chain([1], affine, neurons(10.0), more={"back": linear([[3]])}, edges=edges)
    unchecked(write(top), "net", framework="sinabs")
    fired = outputs("net", np.zeros((1, 20, 1)))["spikes"].ravel()
    assert np.flatnonzero(fired).tolist() == [9, 16]


@pytest.mark.parametrize("pool", [1, 2])
def test_a_scale_for_each_channel_goes_into_the_kernels(pool):
    rng = np.random.default_rng(0)
    kernels, scale = rng.integers(-4, 9, (3, 2, 3, 3)), np.array([2, 0, -1]).reshape(3, 1, 1)
    after = [*[node("SumPool2d", kernel_size=pool)] * (pool - 1), neurons(9.0)]
    apart = [node("Conv2d", weight=kernels), node("Scale", scale=scale)]
    for name, nodes in (
        ("apart", apart),
        ("one", [node("Conv2d", weight=kernels * scale[:, None])]),
    ):
        done = unchecked(write(chain([2, 6, 8], *nodes, *after)), name, framework="sinabs")
        assert done["layers"][0]["block"] == "conv_layer"
    apart, one = (outputs(name, spikes(size=96))["spikes"] for name in ("apart", "one"))
    assert one.any() and np.array_equal(apart, one)


def test_linear_nodes_in_a_row_and_after_the_last_neurons():
    nodes = linear([[1, 2], [0, -1]]), linear([[1, 1]]), neurons(1.0), linear([[3], [-2]])
    unchecked(write(chain([2], *nodes)), "net", framework="nir", dt=1)
    got = outputs("net", np.array([[[1, 0], [0, 1], [1, 1]]]), "icarus")
    assert got["potentials"][0].tolist() == [[0, 0], [3, -2], [3, -2]]


def test_count_mode_follows_its_formula():
    weight, bias = np.array([[3, -2], [9, 9], [-1, 0]]), np.array([1, 0, -1])
    path = write(chain([2], node("Affine", weight=1.0 * weight, bias=1.0 * bias), neurons(7.0)))
    unchecked(path, "net", framework="sinabs", mode="count", steps=20)
    trains = spikes(5, 20, 2)
    expected = np.maximum(trains.sum(axis=1) @ weight.T + 20 * bias, 0) // 7
    for x in (trains, trains.sum(axis=1), trains.sum(axis=1, keepdims=True)):
        assert np.array_equal(outputs("net", x, "icarus")["counts"], expected)
    with pytest.raises(snnrtl.InputError, match="x has 7 steps"):
        outputs("net", spikes(5, 7, 2))


def test_a_file_of_the_nir_library_with_a_subgraph():
    ones = np.ones(2)
    inner = nir.NIRGraph(
        {
            "input": nir.Input(np.array([2])),
            "cell": nir.IF(r=ones, v_threshold=ones),
            "back": nir.Linear(np.array([[0.0, 0], [2, 0]])),
            "output": nir.Output(np.array([2])),
        },
        [("input", "cell"), ("cell", "back"), ("back", "cell"), ("cell", "output")],
    )
    nir.write("net.nir", nir.NIRGraph.from_list(nir.Linear(np.array([[2.0], [0]])), inner))
    unchecked(Path("net.nir"), "net", framework="nir", dt=1)
    assert outputs("net", [[[1], [0], [0]]])["spikes"][0].tolist() == [[1, 0], [0, 1], [0, 0]]


def test_more_speed_takes_fewer_cycles_and_gives_the_same():
    path, x, runs = write(small_mlp(inputs=120, outputs=96)), spikes(2, 4, 120), []
    for speed in (0.1, 1, 4):
        unchecked(path, "net", framework="snntorch", speed=speed)
        runs.append(snnrtl.run(Path("net"), {"x": x}))
    assert runs[0].cycles > runs[1].cycles > runs[2].cycles
    assert all(np.array_equal(run.outputs["spikes"], runs[0].outputs["spikes"]) for run in runs)


def test_check_finds_the_rules_and_reports_three_things(cli):
    network, x = RandomNetwork(4), spikes(6, 12, 5)
    counts = np.array([network.spikes(sample, "snntorch").sum(axis=0) for sample in x])
    np.savez("check.npz", x=x, counts=counts)
    done = cli("compile --check check.npz --dt 1 -o net --json", write(network.graph))
    assert (
        done.status == 0 and json.loads(done.out)["rules"]["reset"] == "soft"
    )  # the same, unleaked
    for stage in ("framework against float", "float against integer", "integer against Verilog"):
        assert stage in done.err and stage in Path("net/report.html").read_text()

    counts[3, 0] += 1
    np.savez("check.npz", x=x, counts=counts)
    failed = cli("compile net.nir --check check.npz --dt 1 -o other")
    assert failed.status == 1 and "at sample 3, output 0" in failed.err
    assert not Path("other").exists()


def test_a_loss_past_the_tolerance_fails_and_leaves_the_earlier_folder(cli, compiled):
    before = contents(compiled)
    np.savez("check.npz", x=spikes(40))
    line = f"compile net.nir {UNCHECKED} --check check.npz -o net --weight-bits 2"
    failed = cli(line)
    assert failed.status == 1 and "raise --weight-bits" in failed.err
    assert contents(compiled) == before
    assert cli(f"{line} --tolerance 100 --verilog-samples 0").status == 0


@pytest.mark.parametrize("on", ["icarus", "verilator"])
def test_a_wrong_weight_is_traced_to_its_layer(cli, monkeypatch, on):
    a_row_a_word = {"input_lanes": 1, "output_lanes": 1, "parallel": 3}
    monkeypatch.setattr("snnrtl.compiler.cost.dense_layer.options", lambda *_: [a_row_a_word])
    monkeypatch.setattr("snnrtl.compiler.plan.menu.EVENT_TYPES", {})
    unchecked(small_mlp(), framework="snntorch")
    [weights] = (p for p in Path("net").glob("*.hex") if len(p.read_text().split()) == 6)
    words = weights.read_text().split()
    words[4] = words[4][:2] + "00" + words[4][4:]  # the first byte is the weights' offset
    weights.write_text("\n".join(words) + "\n")
    x = np.zeros((2, 30, 6))
    x[1, 2:, [0, 4]] = 1
    np.savez("in.npz", x=x)
    failed = cli(f"run net --input in.npz --output out.npz --on {on}")
    assert failed.status == 1 and not Path("out.npz").exists()
    assert "sample 1 " in failed.err
    assert "layer 0 (dense_layer, n0), step 2, neuron 2" in failed.err
    if on == "icarus":
        assert "layer 0 (dense_layer, n0)" in cli("sim net --test corners").out


def test_the_folder_can_be_moved_and_its_wrapper_replaced(compiled):
    expected = outputs(compiled, spikes())
    shutil.move(compiled, "elsewhere")
    Path("net.nir").unlink()
    assert np.array_equal(outputs("elsewhere", spikes(), "icarus")["spikes"], expected["spikes"])
    assert "_words" not in Path("elsewhere/network.v").read_text()
    wrapper = Path("elsewhere/network_memory.v")
    wrapper.write_text(wrapper.read_text().replace("entry = held", "entry = ~held"))
    with pytest.raises(snnrtl.CheckError):
        outputs("elsewhere", spikes(), "icarus")


def test_compiling_again_keeps_the_users_files_and_drops_stale_ones(compiled):
    (compiled / "notes.txt").write_text("mine")
    (compiled / "rom_mine.hex").write_text("00")
    first = contents(compiled)
    unchecked(write(small_mlp(1)), compiled, framework="snntorch")
    assert set(first) - set(contents(compiled))
    unchecked(write(small_mlp()), compiled, framework="snntorch")
    assert contents(compiled) == first


def test_another_module_never_takes_a_compiled_networks_place(cli, compiled):
    first = contents(compiled)
    for line in (
        f"compile {write(small_mlp())} {UNCHECKED} --name other",
        "verilog network",
    ):
        assert cli(line, "-o", compiled).status == 2
    assert contents(compiled) == first


def test_a_replaced_wrapper_may_have_any_encoding_and_its_errors_name_it(compiled):
    wrapper = compiled / "network_memory.v"
    wrapper.write_bytes("// © a foundry\n".encode("latin-1") + wrapper.read_bytes())
    assert outputs(compiled, spikes(), "icarus")
    wrapper.write_bytes(b"\nmodule ;" + wrapper.read_bytes())
    for call in (lambda: outputs(compiled, spikes(), "icarus"), lambda: snnrtl.simulate(compiled)):
        with pytest.raises(snnrtl.InputError, match=r"network_memory\.v:2"):
            call()


@pytest.mark.parametrize(
    "change", [{"mode": "Step"}, {"output_scale": "x"}, {"steps": 2.5}, {"input_shape": [1]}]
)
def test_a_damaged_interface_is_refused(compiled, change):
    manifest = json.loads((compiled / "manifest.json").read_text())
    manifest["interface"] |= change
    (compiled / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(snnrtl.InputError, match="damaged"):
        outputs(compiled, spikes(), "model")


@pytest.mark.parametrize("name", ["network_memory.v", "report.html", "manifest.json"])
def test_a_file_that_the_user_wrote_is_never_replaced(cli, compiled, name):
    (compiled / name).write_text("mine")
    before, failed = (
        contents(compiled),
        cli(f"compile net.nir {UNCHECKED} -o net"),
    )
    assert failed.status == 2 and "not written by snnrtl" in failed.err
    assert contents(compiled) == before


def test_an_interrupt_leaves_the_earlier_folder(cli, compiled, monkeypatch):
    def half_written(descriptor):
        raise KeyboardInterrupt

    before = contents(compiled)
    unchecked(small_mlp(1), "cached", framework="snntorch")
    monkeypatch.setattr(os, "fsync", half_written)
    assert cli(f"compile {UNCHECKED} -o net", write(small_mlp(1))).status == 130
    assert contents(compiled) == before


def test_an_interrupt_waits_for_the_last_file(cli, compiled, monkeypatch):
    def interrupted(path, target, replace=Path.replace):
        # As if a thread that has no mask took it.
        if target.parent.samefile(compiled):
            signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
        return replace(path, target)

    unchecked(write(small_mlp(1)), "whole", framework="snntorch")
    monkeypatch.setattr(Path, "replace", interrupted)
    assert cli(f"compile {UNCHECKED} -o net net.nir").status == 130
    assert contents(compiled) == contents("whole")


def test_node_names_stay_text():
    name = "*\nendmodule `$(touch owned)` | <b>\x1b[2J"
    nodes = {"in": node("Input", shape=[1]), name: neurons(), "out": node("Output", shape=[1])}
    unchecked(write(graph(nodes, [("in", name), (name, "out")])), "net", framework="sinabs")
    assert outputs("net", [[[1], [0]]], "icarus")["counts"] == 1
    assert not {"$(", "<b>", "\x1b"} & set(
        re.findall(r"\$\(|<b>|\x1b", Path("net/network.v").read_text())
    )
    report = Path("net/report.html").read_text()
    assert "owned" in report and "\x1b" not in report and "| <b>" not in report


@pytest.mark.parametrize(
    "saved", [bool, np.uint8, np.int64, np.float16, np.float32, lambda x: x.reshape(4, 9, 2, 3)]
)
def test_inputs_of_any_type_and_shape(compiled, saved):
    x = spikes().astype(saved) if isinstance(saved, type) else saved(spikes())
    assert np.array_equal(outputs(compiled, x)["spikes"], outputs(compiled, spikes())["spikes"])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (spikes() * 0.5, "whole numbers from 0 to 1"),
        (spikes() * 2, "--max-input"),
        (spikes() * -1, "whole numbers from 0 to 1"),
        (spikes() * np.nan, "nan"),
        (spikes(size=7), r"needs \(samples, steps, 6\)"),
        (spikes()[0], r"needs \(samples, steps, 6\)"),
        (spikes(steps=0), "at least one"),
        (np.array([[["a"] * 6]]), "has type"),
    ],
)
def test_bad_samples_are_refused(compiled, x, message):
    with pytest.raises(snnrtl.InputError, match=message):
        outputs(compiled, x)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda text: text[:40], "damaged"),
        ("manifest.json", lambda text: text.replace('"format": 2', '"format": 99'), "upgrade"),
        (
            "manifest.json",
            lambda text: text.replace('"checked": false', '"checked": true'),
            "damaged",
        ),
        ("layers.json", lambda text: text.replace('"decay":[', '"decay":[1'), "was changed"),
        ("plan.json", lambda text: text.replace('"lanes":', '"lanes":1'), "was changed"),
        ("weights.npz", None, "is missing"),
        ("layers.json", lambda text: text[:40], "layers.json was changed"),
        ("network_memory.v", None, "is missing"),
    ],
)
def test_a_damaged_folder_is_refused(compiled, name, damage, message):
    path = compiled / name
    path.write_text(damage(path.read_text())) if damage else path.unlink()
    with pytest.raises(snnrtl.InputError, match=message) as refusal:
        outputs(compiled, spikes())
    if "upgrade" not in message:  # the way out that it names works
        again = "new" if "into a new folder" in str(refusal.value) else compiled
        unchecked(small_mlp(), again, framework="snntorch")
        assert outputs(again, spikes())


@pytest.mark.parametrize(
    "name", ["net.nir", "net/network.v", "net/manifest.json", "net/weights.npz", "check.npz"]
)
def test_outputs_replace_nothing_but_outputs(cli, compiled, name):
    for each in ("in.npz", "check.npz"):
        np.savez(each, x=spikes())
    before, line = Path(name).read_bytes(), "run net --on model --input in.npz --output"
    assert "would be lost" in cli(line, name).err and Path(name).read_bytes() == before
    assert [cli(line, "results").status for _ in range(2)] == [0, 0]


def test_a_folder_means_the_same_whatever_later_defaults_and_passes_say(monkeypatch):
    unchecked(small_mlp(), framework="snntorch", mesh="2x2")
    stored = read_folder(Path("net")).spec
    for layer in json.loads(Path("net/layers.json").read_text()):
        own = {p.name for p in LAYER_TYPES[layer["kind"]].parameters() if not p.is_hardware}
        assert set(layer["function"]) == own - {"weights"}
    plan = json.loads(Path("net/plan.json").read_text())
    assert [*map(set, plan["layers"])] == [{"block", *s.values(True)} for s in stored.layers]
    monkeypatch.setattr("snnrtl.spec.mesh_network.default_placement", None)
    assert plan["mesh"]["queues"] and plan["mesh"]["placement"]
    assert read_folder(Path("net")).spec.seats == stored.seats
    assert outputs("net", spikes(), "icarus")
