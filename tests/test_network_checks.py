"""That a network's bench can fail: its worked answers, its bounds of cycles, its inner checks."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from support import ALL_CONFIGS, design, failure_of, verilog

import snnrtl
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.design import Stored
from snnrtl.models import pool_layer
from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.tb.common.predictor import BenchFailure, Predictor

NETWORKS = [each for each in ALL_CONFIGS if each[0].endswith("network")]


@pytest.mark.parametrize(("block", "config"), NETWORKS)
def test_a_worked_answer_catches_a_wrong_model(block, config, monkeypatch):
    bench = design(block, config).bench()

    def check_examples():
        for example in bench.examples(Random(1)):
            Predictor(bench).accept(example)

    check_examples()
    monkeypatch.setattr(Neurons, "_decayed", lambda self, state, factor: 0 * state)
    if not any(isinstance(layer, NeuronLayerSpec) for layer in bench.spec.layers):
        monkeypatch.setattr(pool_layer, "window_sums", pool_layer.window_maxima)
    with pytest.raises(BenchFailure, match="contradicts a worked example"):
        check_examples()


def mlp(block, parallel):
    dense = {"inputs": 64, "input_lanes": 8, "outputs": 20, "parallel": parallel}
    return design(block, layers=[["dense_layer", dense], ["neuron_layer", {"neurons": 20}]])


@pytest.mark.parametrize("block", ["network", "mesh_network"])
def test_the_bound_of_a_step_is_the_slowest_layers_and_is_nearly_reached(block):
    network = mlp(block, 5)
    spec, cycles = (
        network.spec,
        [run(network, {"x": np.ones((1, n, 64), int)}).cycles for n in (1, 5)],
    )
    assert spec.step_cycles == spec.layers[0].step_cycles == 4 * 66
    assert 0.96 * spec.step_cycles < (cycles[1] - cycles[0]) / 4 <= spec.step_cycles
    assert 0.6 * spec.latency < cycles[0] <= spec.latency


@pytest.mark.parametrize(("test", "parallel"), [("throughput", 4), ("latency", 2)])
@pytest.mark.parametrize("block", ["network", "mesh_network"])
def test_a_layer_with_too_many_passes_is_too_slow(block, test, parallel):
    """It has five, or ten, in place of four."""
    slower = mlp(block, parallel)
    planted = Stored(Path(), block, generate_verilog(slower), memory_files(slower), [])
    failure = simulate(Simulation(replace(mlp(block, 5), stored=planted), tests=[test])).failure
    assert failure.message.startswith("too slow")


@pytest.mark.parametrize(
    ("block", "wire"),
    [("network", "layer0_m_axis_tlast"), ("mesh_network", "received_tlast")],
)
def test_a_missing_inner_wire_fails_unless_the_caller_expects_none(block, wire):
    renamed = verilog(block).replace(wire, "renamed")
    assert re.search(rf"no wire \S*{wire}", failure_of(block, renamed, tests=["examples"]).message)
    netlist = Simulation(design(block), tests=["examples"], verilog=renamed, is_netlist=True)
    assert simulate(netlist).passed
    x = np.ones((1, 1, design(block).spec.input.size), int)
    with pytest.raises(snnrtl.CheckError, match=wire):
        run(design(block), {"x": x}, verilog=renamed)


def test_a_board_says_that_only_its_ports_are_checked():
    assert "only the ports" in design("mesh_network", chips="2x1").bench().caveat
    assert design("mesh_network").bench().caveat is None


@pytest.mark.parametrize(("dropped", "status"), [("saturated|framing|range", 0), ("range", 2)])
def test_a_users_network_has_all_three_flags_or_none(cli, dropped, status):
    """With none, it has the contract that networks had before them."""
    text = verilog("network", "clamped")
    text = re.sub(rf",\n +status_({dropped})\b(?=[,\n])", "", text)
    text = re.sub(rf"output status_({dropped});\n", "", text)
    Path("own.v").write_text(re.sub(r"(\w*padding <= )\(\w+ && .*;", r"\g<1>0;", text))
    done = cli("sim network --config clamped --rtl own.v --test random_steady_source_steady_sink")
    assert done.status == status
    assert ("status_range is missing" in done.err) == bool(status)
