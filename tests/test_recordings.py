"""Recordings of (x, y, p, t) events as the input of `run` and `--check`."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from networks import checked, outputs, unchecked
from nir_graphs import chain, linear, neurons, node, write

import snnrtl
from snnrtl.flows.network import events
from snnrtl.flows.network.folder import Compiled, read_folder, stored_design
from snnrtl.flows.network.running import run_network
from snnrtl.flows.network.samples import InputOptions

TONIC = np.dtype([("x", np.int16), ("y", np.int16), ("t", np.int64), ("p", bool)])
SHAPE = (2, 3, 4)


def wires(shape=SHAPE):
    """Each input has a neuron that fires as often as it does, so the spikes are the frames."""
    return chain(shape, node("Flatten"), linear(np.eye(np.prod(shape))), neurons())


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    unchecked(write(wires(), folder / "net.nir"), folder / "net", framework="sinabs", max_input=7)
    return folder / "net"


def recording(*rows, dtype=TONIC):
    return np.array(list(rows), dtype)


def random_recordings(count=4, steps=6):
    """With their frames in steps of 1000. Each has an event at 0, and one to end its last step."""
    rng = np.random.default_rng(3)
    frames = rng.poisson(0.3, (count, steps, *SHAPE))
    frames[:, 0, 0, 0, 0] = 1
    recordings = []
    for sample in frames:
        step, p, y, x = np.repeat(np.nonzero(sample), sample[sample > 0], axis=1)
        t = 1000 * step + rng.integers(0, 1000, len(step)) * (np.arange(len(step)) > 0)
        rows = sorted(zip(x, y, t + 77, p, strict=True), key=lambda row: row[2])
        recordings.append(recording(*rows, (0, 0, 1000 * steps + 77, 0)))
    return recordings, frames.reshape(count, steps, -1)


def frames_of(folder, given, **options):
    return snnrtl.run(folder, given, on="model", **options).outputs["spikes"]


def test_steps_are_those_of_tonic_s_to_frame(net):
    """Tonic 1.7 gives these: from the first event on, and without the unfinished last step."""
    given = recording((3, 1, 50, 1), (3, 1, 149, 1), (0, 2, 150, 0), (1, 0, 449, 0), (2, 2, 460, 1))
    frames = frames_of(net, given, time_step=100).reshape(-1, *SHAPE)
    assert np.argwhere(frames).tolist() == [[0, 1, 1, 3], [1, 0, 2, 0], [3, 0, 0, 1]]
    assert frames[frames > 0].tolist() == [2, 1, 1] and len(frames) == 4


def test_short_and_empty_recordings_are_padded_and_steps_cuts(net):
    (long, *_), frames = random_recordings()
    given = [recording((1, 0, 5, 0)), long, recording()]
    got = frames_of(net, given, time_step=1000)
    assert got.sum(axis=(1, 2)).tolist() == [1, frames[0].sum(), 0]
    assert (frames_of(net, given, time_step=1000, steps=2) == got[:, :2]).all()


def test_any_order_of_fields_and_events_and_signed_polarities(net):
    (given, *_), frames = random_recordings()
    other = np.zeros(len(given), [("p", np.int8), ("t", np.uint64), ("y", int), ("x", float)])
    other["x"], other["y"], other["p"] = given["x"], given["y"], 2 * given["p"] - 1
    other["t"] = given["t"] + 1_700_000_000_000_000_000
    assert (frames_of(net, other[::-1], time_step=1000) == frames[:1]).all()


def test_a_cochlea_has_no_y():
    unchecked(chain([5], linear(np.eye(5)), neurons()), framework="sinabs")
    given = recording((0, 4, 1), (9, 2, 1), (21, 0, 1), dtype=[(name, int) for name in "txp"])
    assert frames_of("net", given, time_step=10).tolist() == [[[0, 0, 1, 0, 1], [0] * 5]]


@pytest.mark.parametrize("port", ["dense", "events"])
def test_either_port_takes_them_a_few_recordings_at_a_time(net, port, monkeypatch):
    monkeypatch.setattr(events, "VALUES_AT_ONCE", 2 * 6 * 24)
    recordings, frames = random_recordings()
    _, spec, interface = read_folder(net)
    spec = replace(spec, input_stream=port)
    compiled = Compiled(stored_design(spec, net, "network"), spec, interface)
    run = run_network(compiled, {"events": recordings}, "icarus", how=InputOptions(time_step=1000))
    assert (run.outputs["spikes"] == frames).all() and run.transactions == 4
    assert run.synaptic_operations == np.count_nonzero(frames) / 4


def test_the_command_reads_npz_and_npy(net, cli):
    recordings, frames = random_recordings(count=12)
    labels = frames.sum(axis=1).argmax(axis=1)
    np.savez("in.npz", *recordings, labels=labels)
    np.save("one.npy", recordings[0])
    options = "--on model --time-step 1000 --output out.npz --json"
    assert json.loads(cli(f"run --input in.npz {options}", net).out)["accuracy"] == 100
    assert (np.load("out.npz")["spikes"] == frames).all()
    assert cli(f"run --input one.npy {options}", net).status == 0
    assert (np.load("out.npz")["spikes"] == frames[:1]).all()
    lost = cli("run --input one.npy --on model --time-step 1000 --output in.npz", net)
    assert lost.status == 2 and "would be lost" in lost.err


def test_check_takes_them_and_the_folder_keeps_the_time_step(cli):
    recordings, frames = random_recordings()
    np.savez("check.npz", *recordings, counts=frames.sum(axis=1))
    line = "compile --check check.npz --from sinabs --time-step 1000 --verilog-samples 0 -o net"
    assert cli(line, write(wires())).status == 0
    assert (frames_of("net", recordings) == outputs("net", frames)["spikes"]).all()
    check = {"events": recordings, "counts": frames.sum(axis=1)}
    assert checked(wires(), check, framework="sinabs", time_step=1000)["checked"]
    with pytest.raises(snnrtl.SnnrtlError):
        checked(wires(), check, framework="sinabs", time_step=1000, steps=3)


def test_memory_does_not_grow_with_the_number_of_recordings(monkeypatch):
    monkeypatch.setattr(events, "VALUES_AT_ONCE", 1 << 18)
    top = chain((2, 32, 32), node("Flatten"), linear(np.ones((1, 2048))), neurons())
    unchecked(top, framework="sinabs")
    given = [recording((0, 0, 0, 0), (1, 1, 100, 1))] * 200  # 41 MB as frames of bytes
    tracemalloc.start()
    frames_of("net", given, time_step=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6


GOOD = recording((0, 0, 0, 0), (1, 1, 30, 1))
FLOATS = [(name, float) for name in "xytp"]


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (GOOD, {"time_step": None}, "give --time-step"),
        (GOOD, {"time_step": 0}, "a number above 0"),
        (GOOD, {"time_step": float("nan")}, "a number above 0"),
        (GOOD, {"time_step": 1e-9}, "Give --time-step in the unit of t"),
        (GOOD, {"steps": 0}, "--steps"),
        (GOOD, {"layout": "steps-first"}, "events have no layout"),
        ([GOOD, recording((4, 0, 0, 0))], {}, "event 0 of recording 1 has x = 4"),
        (recording((0, -1, 0, 0)), {}, "has y = -1"),
        (recording((0.5, 0, 0, 0), dtype=FLOATS), {}, "has x = 0.5"),
        (recording((0, 0, 0, 2), dtype=FLOATS), {}, "has p = 2"),
        (recording((0, 0, np.nan, 0), dtype=FLOATS), {}, "NaN"),
        (recording((0, 0, 0, 0), (0, 0, 0, -1), dtype=FLOATS), {}, "both -1 and 0"),
        (recording(*[(1, 1, 0, 1)] * 8), {}, "8 events of one input"),
        (GOOD[["x", "y", "p"]], {}, "it needs x and t"),
        (GOOD[["x", "y", "t"]], {}, "no field p"),
        ([GOOD, 3], {}, "recording 1 is a int"),
        ({"x": np.zeros((1, 2, 24))}, {}, "--time-step is for events"),
        ({"x": np.zeros((1, 2, 24))}, {"time_step": None, "steps": 2}, "--steps is for events"),
    ],
)
def test_bad_events_get_a_short_error(net, given, options, message):
    with pytest.raises(snnrtl.InputError, match=message) as error:
        frames_of(net, given, **{"time_step": 10} | options)
    assert len(str(error.value)) < 250


def test_a_block_takes_no_time_step():
    with pytest.raises(snnrtl.InputError, match="--time-step is for a compiled folder"):
        snnrtl.run("pool", {"counts": [[1] * 4]}, on="model", time_step=1)
    assert not Path("build").exists()
