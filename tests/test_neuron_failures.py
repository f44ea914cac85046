"""A wrong neuron is reported with its input, potential and threshold, and shown in the waves."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import design, plant
from vcd.reader import TokenKind, tokenize

from snnrtl.errors import CheckError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.flows.simulators import base

CELLS = {"neurons": 4, "lanes": 2, "threshold": (50, 40, 30, 20), "decay": (8,), "reset": "soft"}
PASS_ON = {"inputs": 4, "outputs": 4, "weights": np.eye(4, dtype=int).ravel().tolist()}
LAYERS = [
    ["dense_layer", PASS_ON | {"max_input": 63}],
    ["neuron_layer", CELLS],
    ["dense_layer", PASS_ON],
    ["neuron_layer", {"neurons": 4, "fire": "never", "reset": "none"}],
]
DESIGNS = {
    "neuron_layer": CELLS,
    "event_neuron_layer": CELLS,
    "recurrent_layer": CELLS | {"weights": [0] * 16},
    "network": {"layers": LAYERS},
    "mesh_network": {"layers": LAYERS, "size": "3x1"},
}
# Neuron 3 keeps half of 16, and with 12 more it just meets its threshold: it must not fire.
TIE = np.array([[[1, 2, 3, 16], [4, 5, 6, 12], [0, 0, 0, 0]]])


@pytest.fixture(autouse=True)
def waves_as_text(monkeypatch):
    real = base.run_program
    monkeypatch.setattr(
        base,
        "run_program",
        lambda command, *rest: real(["-vcd" if w == "-fst" else w for w in command], *rest),
    )


def firing_early(chosen, by):
    return plant(generate_verilog(chosen), r"(fires_right = \w+)", rf"\1 - {by}")


def reported(report):
    line = re.search(r"(?m)^  model: +(.*)", report)[1]
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\S+)", line)}


def at_the_marker(layout, lane):
    """The values of the layout's group for this lane, as GTKWave shows them."""
    text = layout.read_text()
    marker = int(re.search(r"(?m)^\*\S+ (\d+)", text)[1])
    group = text.split(f"\n-{lane}\n")[1]
    labels = {name: label for label, name in re.findall(r"\{(\w+)\} \w+\.(\w+)", group)}
    wires, values = {}, {}
    with layout.with_suffix(".fst").open("rb") as dump:
        for kind, _, data in tokenize(dump):
            if kind is TokenKind.VAR and data.reference in labels:
                wires[data.id_code] = labels[data.reference], data.size
            elif kind is TokenKind.CHANGE_VECTOR and data.id_code in wires:
                values[wires[data.id_code]] = data.value
            elif kind is TokenKind.CHANGE_TIME and data > marker:
                break
    return {
        label: value - (label != "threshold") * (value >> bits - 1 << bits)
        for (label, bits), value in values.items()
    }


@pytest.mark.parametrize(
    ("block", "lane"),
    [
        ("neuron_layer", "datapath_lane1"),
        ("recurrent_layer", "cells_lane1"),
        ("network", "layer1.datapath_lane1"),
        ("mesh_network", "layer1.datapath_lane1"),
    ],
)
def test_a_bulk_run_names_the_neuron_and_shows_it(block, lane):
    chosen = design(block, **DESIGNS[block])
    with pytest.raises(CheckError, match="step 1, neuron 3") as caught:
        run(chosen, {"x": TIE}, waves=True, verilog=firing_early(chosen, 1))
    report = str(caught.value)
    assert reported(report) == {"input": 12, "potential": 20, "threshold": 20}
    found = re.search(r"lane: +(\S+)", report)[1]
    layout = Path(re.search(r"\S+\.gtkw", report)[0])
    assert found.endswith(lane) and f"\n-{found}\n" in layout.read_text()
    # On a mesh, the failure shows where the spike arrives, after it has left its lane.
    if block != "mesh_network":
        assert at_the_marker(layout, found) == reported(report)


@pytest.mark.parametrize(
    "block", ["neuron_layer", "event_neuron_layer", "recurrent_layer", "network"]
)
def test_under_stalls_the_waves_stay_in_step_with_the_output(block):
    """The fault is in the comparator, so the hardware's values up to there are the model's."""
    chosen = design(block, **DESIGNS[block])
    faulty, tests = firing_early(chosen, 20), ["random_jittery_source_jittery_sink"]
    outcome = simulate(Simulation(chosen, tests=tests, waves=True, verilog=faulty))
    values = reported(outcome.failure.message)
    lane = re.search(r"lane: +(\S+)", outcome.failure.message)[1]
    assert 0 <= values["threshold"] - values["potential"] < 20
    assert at_the_marker(outcome.waves.layout, lane) == values
