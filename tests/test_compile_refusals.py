"""Each bad file or option gives exit status 2, its cause, and no folder."""

from pathlib import Path

import h5py
import nir
import numpy as np
import pytest
from networks import PITFALLS
from nir_graphs import chain, graph, linear, neurons, node, small_mlp, write

ONE = linear([[1]])


def lif(**fields):
    return node("LIF", **{"tau": 1e-3, "r": 10.0, "v_threshold": 1.0} | fields)


def nested(depth):
    inner = chain([1], neurons())
    for _ in range(depth):
        inner = chain([1], inner)
    return inner


def refusal(cli, options="--from snntorch"):
    done = cli(f"compile net.nir -o net --unchecked {options}")
    assert done.status == 2 and not Path("net").exists()
    assert done.err.count("\n") == 1
    return done.err


@pytest.mark.parametrize(
    ("top", "message"),
    [
        (chain([1], linear([[np.nan]]), lif()), "'n0' (Linear) has NaN in weight"),
        (chain([1], linear([[np.inf]]), lif()), "'n0' (Linear) has infinity"),
        (chain([1], ONE, lif(v_threshold=np.nan)), "'n1' (LIF) has NaN in v_threshold"),
        (
            chain([1], ONE, node("LIF", r=1.0, v_threshold=1.0)),
            "'n1' (LIF) has a tau of 0, or none",
        ),
        (chain([1], ONE, lif(tau=1e-6)), "shorter than the dt"),
        (chain([1], ONE, lif(tau=np.inf)), "infinity in only one of tau and r"),
        (chain([1], ONE, lif(v_threshold=-1.0)), "need one above 0"),
        (chain([1], ONE, lif(v_threshold=1e30, v_leak=2e30)), "'n1' (LIF) has a threshold"),
        (chain([1], ONE, lif(r=[1.0, 2.0])), "'n1' (LIF) has r of shape (2,)"),
        (chain([1], ONE, node("Delay", delay=1.0), lif()), "delay of 10000 steps of 0.0001"),
        (chain([1], ONE, node("Delay", delay=1.5e-4), lif()), "'n1' (Delay) has a delay of 1.5"),
        (chain([1], ONE, node("Delay", delay=-1e-4), lif()), "'n1' (Delay) has a delay of -1"),
        (chain([1], node("Attention"), lif()), "'n0' (Attention) is not supported"),
        (chain([3], ONE, lif()), "'n0' (Linear) takes 1 values, and gets (3,)"),
        (chain([1], node("Linear", weight="text"), lif()), "has no numbers for weight"),
        (chain([1], ONE, lif(), edges=[("n1", "gone")]), "names 'gone'"),
        (chain([2], linear([[1, 1]]), lif(), edges=[("input", "n1")]), "'n1' (LIF) adds inputs"),
        (chain([1], lif(), edges=[("n0", "input")]), "'input' (Input) is fed by"),
        (chain([1], lif(), edges=[("output", "n0")]), "'output' (Output) feeds back"),
        (chain([1, 4, 4], node("MaxPool2d", kernel_size=2, padding=2)), "hold only padding"),
        (chain([1], *[lif()] * 257), "257 layers of neurons; allowed: 256"),
        (chain([1], lif(), more={"stray": ONE}, edges=[("stray", "n0")]), "'stray' (Linear) feeds"),
        (chain([1], lif(), more={"second": node("Input", shape=[1])}), "leads to no output"),
        (graph(chain([1], lif())["nodes"], [("input", "n0")]), "leads to no output"),
        (
            chain([1], lif(), more={"second": node("Output")}, edges=[("second", "second")]),
            "is not reached",
        ),
        (chain([2**40], lif()), "allowed: at most 4,194,304"),
        (
            chain([1, 2, 2], node("SumPool2d", kernel_size=3), lif()),
            "'n0' (SumPool2d) has a window",
        ),
        (chain([1, 4, 4], node("SumPool2d", kernel_size=2, stride=0), lif()), "has stride"),
        (chain([4], node("Conv2d", weight=np.ones((1, 1, 1, 1))), lif()), "needs channels"),
        (
            chain([2, 1, 2], node("SumPool2d", kernel_size=1), lif(v_threshold=[1.0, 2.0])),
            "the channels or the columns",
        ),
        (
            chain(
                [1, 5, 5], node("Conv2d", weight=np.ones((1, 1, 3, 3)), stride=2, padding="same")
            ),
            "'same' at a stride of 2",
        ),
        (chain([1], ONE, lif(), output=[3]), "has the shape (3,), and the nodes before it give"),
        (chain([2, 4, 6], node("SumPool2d", kernel_size=2), output=[2, 3, 2]), "give (2, 2, 3)"),
        (chain([1, 4, 4], node("SumPool2d", kernel_size=2), output=[5, 2, 2]), "give (1, 2, 2)"),
        (nested(17), "nested too deeply"),
        (nested(200), "nested too deeply"),
        (chain([1], *[node("Flatten")] * 2100), "too many nodes"),
        (lif(), "a single node"),
    ],
)
def test_bad_graph(cli, top, message):
    write(top)
    assert message in refusal(cli)


def test_the_deepest_nesting_allowed_compiles(cli):
    assert cli("compile --from sinabs --unchecked -o net", write(nested(16))).status == 0


@pytest.mark.parametrize("kept", [0, 10, 900, -200])
def test_a_file_cut_short(cli, kept):
    path = write(small_mlp())
    path.write_bytes(path.read_bytes()[:kept])
    assert "is not a NIR file, or is cut short" in refusal(cli)


def test_other_kinds_of_file(cli):
    assert "No such file" in refusal(cli)
    with h5py.File("net.nir", "w") as file:
        file["weights"] = [1, 2]
    assert "is not a NIR file" in refusal(cli)


def test_files_that_stand_in_a_networks_place_are_named(cli):
    recording = nir.NIRNodeData({"spikes": nir.TimeGriddedData(np.zeros((1, 2, 3)), 1e-3)})
    nir.write_data("net.nir", nir.NIRGraphData({"lif": recording}))
    assert "it is NIRData" in refusal(cli)
    Path("net.nir").write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 9\n"
    )
    assert "git lfs pull" in refusal(cli)
    Path("net.nir").rename("check.npz")
    write(small_mlp())
    assert "git lfs pull" in refusal(cli, "--check check.npz")


@pytest.mark.parametrize("name", ["traced_view", "traced_residual"])
def test_an_export_that_an_operation_cut_is_named(cli, name):
    Path("net.nir").symlink_to(PITFALLS / f"{name}.nir")
    assert "operation in `forward`" in refusal(cli)


def test_a_small_file_that_claims_a_huge_array(cli):
    with h5py.File(write(small_mlp()), "a") as file:
        del file["node/nodes/n0/weight"]
        file.create_dataset("node/nodes/n0/weight", (10**6, 10**6), "f4", chunks=True)
    assert "n0/weight' of shape (1000000, 1000000)" in refusal(cli)


def test_links_are_not_followed(cli):
    write(small_mlp(), "other.nir")
    with h5py.File(write(small_mlp()), "a") as file:
        file["node/nodes/n0/bias"] = h5py.ExternalLink("other.nir", "node/nodes/n0/weight")
    assert "is a link to other data" in refusal(cli)
    with h5py.File(write(small_mlp()), "a") as file:
        file["node/nodes/again"] = file["node"]
    assert "too " in refusal(cli)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give --from"),
        ("--from torch", "allowed: snntorch"),
        ("--from nir", "--dt"),
        ("--from nir --dt nan", "--dt is nan"),
        ("--from snntorch --mode count", "give --steps"),
        ("--from snntorch --weight-bits 1", "--weight-bits is 1"),
        ("--from snntorch --state-bits 4", "raise --state-bits"),
        ("--from snntorch --speed 0", "--speed is 0"),
        ("--from snntorch --name module", "keyword"),
        ("--from snntorch --name harness", "needs the name"),
        ("--from snntorch --verilog-samples 5", "need --check"),
        ("--check silent.npz", "all zero"),
        ("--check inputs.npz --layout samples-first", "give --from too"),
        ("--check pickled.npz", "cannot read x"),
        ("--check short.npz", "counts has shape (2, 2)"),
    ],
)
def test_bad_options(cli, options, message):
    write(small_mlp())
    x = np.ones((2, 3, 6))
    np.savez("silent.npz", x=x, counts=np.zeros((2, 3)))
    np.savez("short.npz", x=x, counts=np.ones((2, 2)))
    np.savez("inputs.npz", x=x)
    np.savez("pickled.npz", x=np.array([{}], object))
    assert message in refusal(cli, options)


def test_count_mode_refuses_recurrence(cli):
    write(chain([1], lif(), more={"back": ONE}, edges=[("n0", "back"), ("back", "n0")]))
    assert "'n0' (LIF) is recurrent" in refusal(cli, "--from snntorch --mode count --steps 5")
