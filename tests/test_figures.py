"""The figures of a run: operations, activity, latency and memory accesses."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from networks import checked, spikes, unchecked
from nir_graphs import chain, linear, neurons
from support import design

import snnrtl
from snnrtl.flows.bulk.run import run
from snnrtl.flows.network.evidence import run_integers
from snnrtl.flows.network.folder import stored_design
from snnrtl.flows.network.operations import OperationCounter
from snnrtl.flows.simulators.meters import Accesses
from snnrtl.models import network as model

WINDOW = {"height": 5, "width": 6, "channels": 4, "kernels": 2}


def network(*layers):
    return design("network", layers=json.dumps(layers))


def operations(spec, x):
    counter = OperationCounter(spec)
    run_integers(spec, x, watch=counter)
    return counter.mean(len(x))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("dense_layer", {"inputs": 12, "outputs": 5}),
        ("conv_layer", WINDOW | {"padding": 1, "stride": 2}),
        ("conv_layer", WINDOW | {"groups": 2, "padding": 1}),
    ],
)
def test_operations_are_what_the_verilog_sums_with_weights_of_one(kind, settings):
    """With inputs and weights of 0 and 1, each effective operation adds 1 to an output."""
    shape = np.shape(network([kind, settings]).spec.layers[0].rows)
    weights = np.random.default_rng(1).integers(-1, 2, shape).ravel()
    spec, marks, ones = (
        network([kind, settings | {"weights": each.tolist()}])
        for each in (weights, abs(weights), weights * 0 + 1)
    )
    x = spikes(3, 2, spec.spec.input.size).astype(int)
    counted = operations(spec.spec, x)
    assert counted.effective_acs == run(marks, {"x": x}).outputs["y"].sum() / 3 > 0
    assert counted.dense_operations == run(ones, {"x": x * 0 + 1}, "model").outputs["y"].sum() / 3
    assert counted.effective_macs == 0 and counted.activation_sparsity is None


def test_a_step_with_a_count_above_one_has_macs():
    dense = {"inputs": 2, "outputs": 2, "weights": [3, 0, -1, 2], "max_input": 2, "input_lanes": 1}
    counted = operations(network(["dense_layer", dense]).spec, np.array([[[1, 0], [2, 1]]]))
    assert counted[:3] == (2, 3, 8)


@pytest.mark.parametrize("values_at_once", [1 << 22, 8])
def test_recurrent_weights_take_the_spikes_of_the_step_before(values_at_once, monkeypatch):
    monkeypatch.setattr(model, "_VALUES_AT_ONCE", values_at_once)
    looped = network(["recurrent_layer", {"neurons": 4, "weights": [1, 0, 2, -1] * 4}])
    x = np.random.default_rng(2).integers(0, 40, (2, 7, 4))
    fired, counted = run(looped, {"x": x}).outputs["y"], operations(looped.spec, x)
    assert fired[:, -1].any() and counted.dense_operations == 7 * 16
    assert counted.effective_acs == 4 * fired[:, :-1, [0, 2, 3]].sum() / 2
    assert counted.activation_sparsity == pytest.approx(1 - fired.mean())


def _stored(*layers):
    return stored_design(network(*layers).spec, Path("net"), "network")


@pytest.mark.parametrize("on", ["icarus", "verilator"])
def test_the_meter_counts_a_memory_s_accesses(on):
    """A RAM is added whose traffic is known: in 16 cycles, 4 writes and 7 addresses read."""
    plain, x = _stored(["neuron_layer", {"neurons": 8}]), np.ones((2, 5, 8), int)
    extra = """reg [4:0] n; always @(posedge clk) n <= rst ? 0 : n + !n[4];
        network_memory #(.WIDTH(5), .DEPTH(16), .ADDRESS_BITS(4)) extra (
            .clk(clk), .write(!n[4] && n[1:0] == 0), .write_address(4'd0), .value(n),
            .read(!n[4]), .clear(n[3:1] == 5), .address({1'b1, n[3:1]}), .entry());
    """
    verilog = plain.stored.verilog.replace("\nendmodule", f"\n{extra}\nendmodule", 1)
    edited = replace(plain, stored=plain.stored._replace(verilog=verilog))
    before, after = (run(each, {"x": x}, on).meters.accesses for each in (plain, edited))
    assert Accesses(*np.subtract(after, before)) == (7, 4, 35, 20)
    # Each neuron's potential is read and written once a step.
    assert before.writes == x.size and x.size <= before.reads <= x.size + 1


def test_a_memory_of_the_user_s_with_other_names_is_not_metered():
    plain = _stored(["neuron_layer", {"neurons": 8}])
    verilog = plain.stored.verilog.replace("FILE", "CONTENTS")
    edited = replace(plain, stored=plain.stored._replace(verilog=verilog))
    meters = run(edited, {"x": np.ones((1, 2, 8), int)}).meters
    assert meters.accesses is None and len(meters.latencies) == 1


def two_layers():
    rng = np.random.default_rng(4)
    first, second = (linear(rng.integers(-2, 4, shape)) for shape in ((9, 6), (3, 9)))
    return chain([6], first, neurons(3.0), second, neurons(4.0))


def test_run_gives_the_figures_and_a_lone_sample_s_latency_is_its_cycles(cli):
    unchecked(two_layers(), framework="sinabs")
    np.savez("in.npz", x=(x := spikes()))
    line = "run ./net --input in.npz --output out.npz --json --on"
    timed, untimed = (json.loads(cli(line, on).out) for on in ("icarus", "model"))
    alone = snnrtl.run("net", {"x": x[:1]})
    assert alone.latency == alone.cycles == timed["first_latency"]
    assert timed["cycles"] / 4 < timed["latency"] <= timed["worst_latency"] < timed["cycles"]
    assert timed["synaptic_operations"] == untimed["synaptic_operations"] > 0
    assert timed["dense_operations"] == 9 * (54 + 27) and 0 < timed["activity"] < 1
    assert timed["memory_reads"] > 0 < timed["memory_writes"] and timed["saturations"] == 0
    assert untimed["latency"] is untimed["memory_reads"] is None


def test_compile_reports_what_run_does():
    top = chain([6], linear(np.eye(6)), neurons())
    x = spikes()
    check = {"x": x, "counts": x.sum(axis=1)}
    assert checked(top, check, framework="sinabs")["figures"]["latency"] is None
    figures = snnrtl.compile("net.nir", "net", check=check, framework="sinabs")["figures"]
    assert figures == snnrtl.run("net", {"x": x}, on="verilator").as_record()
    assert figures["synaptic_operations"] == x.sum() / 4
    assert figures["activity"] == pytest.approx(x.mean())
    page = Path("net/report.html").read_text()
    assert all(words in page for words in ("latency is", "synaptic operations", "memory reads"))
