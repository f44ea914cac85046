"""Events on a mesh: their packets, their credits, and stages that are split."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from networks import unchecked
from nir_graphs import small_mlp, write
from support import design, failure_of, plant, verilog

import snnrtl
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.models.mesh_network import event_packets
from snnrtl.spec.shared.event_link import EventLink
from snnrtl.spec.shared.grid import FLIT_BITS

TESTS = ["corners", "random_bursty_source_jittery_sink", "throughput", "latency"]


def pool(height, width, channels, side=1, **more):
    shape = {"height": height, "width": width, "channels": channels}
    return "event_pool_layer", shape | {"kernel": side, "stride": side} | more


def events(*shape, share, low=0, high=1):
    """With values of every magnitude."""
    rng = np.random.default_rng(0)
    values = rng.integers(low, high + 1, shape) >> rng.integers(0, high.bit_length(), shape)
    return values * (rng.random(shape) < share)


def test_worked_packets():
    """1 and 3 share a flit beside the base; 300 takes two bytes more; page 1 has its own packet."""
    spec = design("mesh_network", layers=[pool(1, 1, 300, max_input=300)]).spec
    x = np.zeros((1, 3, 300), int)
    x[0, 1, [4, 9]] = 1, 3
    x[0, 2, [4, 9, 255, 256]] = 1, 3, 300, 2
    packets = event_packets(x, *spec.cores, spec.event_links[-1])
    assert packets.flits.tolist() == [[1, 3, 5]] and packets.credits.tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("low", "high", "most"), [(0, 1, 15), (0, 3, 1), (-(1 << 20), 1 << 17, 64), (0, 255, 4)]
)
def test_the_links_carry_the_flits_of_the_model(low, high, most):
    layers = [pool(1, 1, 600, min_input=low, max_input=high)]
    mesh = design("mesh_network", layers=layers, targets_per_packet=most)
    shares = np.array([0, 0.02, 1, 0.4, 0])[:, None]
    x = events(1, 5, 600, share=shares, low=low, high=high)
    result, link = run(mesh, {"x": x}), mesh.spec.event_links[-1]
    _, flits, credits = event_packets(x, *mesh.spec.cores, link)
    assert np.array_equal(result.outputs["y"], x) and credits.max() > 1
    # Both ways carry the same. At the end, each core has asked for one more step.
    assert result.link_bits == FLIT_BITS * 2 * (flits.sum() + credits.sum() + 1)
    assert flits.max() <= link.step_flits(range(600))


def test_an_empty_step_is_not_scanned():
    layers = [pool(16, 16, 16, 2), pool(8, 8, 16, 8, lanes=16)]
    placement = [[1, 0, 0, 0, 0, 1023], [2, 0, 1, 1, 0, 15]]
    mesh = design("mesh_network", layers=layers, size="3x1", placement=placement)
    assert run(mesh, {"x": np.zeros((1, 50, 4096), int)}).cycles < 50 * 22


@pytest.mark.parametrize(
    "settings",
    [
        # Two cores each feed two; the second row of windows has a source of its own.
        {
            "layers": [pool(6, 1, 2, max_input=9), pool(6, 1, 2, kernel="2x1", stride="2x1")],
            "placement": [
                *([1, 0, 0, 0, 0, 5], [2, 0, 0, 0, 6, 11]),
                *([2, 1, 1, 1, 0, 3], [1, 1, 1, 1, 4, 5]),
            ],
        },
        # Dense layers lie on either side, and no window takes the last row.
        {
            "layers": [
                ("scale_layer", {"size": 6, "lanes": 3, "factors": [1, -2, 90]}),
                pool(3, 1, 2),
                ("pool_layer", {"height": 3, "width": 1, "kernel": "2x1"}),
            ],
            "placement": [
                *([1, 0, 0, 0, 0, 1], [2, 0, 0, 0, 2, 5]),
                *([2, 1, 1, 1, 0, 3], [1, 1, 1, 1, 4, 5], [0, 1, 2, 2, 0, 1]),
            ],
            "chips": "1x2",
        },
    ],
)
def test_split_stages_pass_the_bench(settings):
    mesh = design("mesh_network", size="3x2", **settings)
    outcome = simulate(Simulation(mesh, tests=TESTS))
    assert outcome.passed, outcome.report("snnrtl")


def test_cores_that_share_a_source_hold_a_whole_step():
    """The second's output waits for the first's step, which ends only once the source's does."""
    placement = [[1, 0, 0, 0, 0, 699], [2, 0, 0, 0, 700, 1399]]
    mesh = design(
        "mesh_network", layers=[pool(2, 700, 1)], size="3x1", placement=placement, scope="request"
    )
    link, x = mesh.spec.event_links[-1], np.ones((1, 2, 1400), int)
    assert not link.has_turns and link.queue > link.credit_flits == 701
    assert np.array_equal(run(mesh, {"x": x}).outputs["y"], x)


def test_a_receivers_queue_does_not_grow_with_the_map():
    links = [EventLink.between(8, 15, [[range(axons)]], False) for axons in (1024, 4096)]
    assert links[0] == links[1] and links[0].queue == 511


def test_compile_gives_a_mesh_an_event_port():
    path, x = write(small_mlp(inputs=64)), {"x": events(2, 6, 64, share=0.3)}
    options = {"framework": "snntorch", "input_stream": "events"}
    unchecked(path, "one", **options)
    unchecked(path, "many", **options, mesh="2x1", targets_per_packet=1)
    alone, on_mesh = snnrtl.run(Path("one"), x, on="model"), snnrtl.run(Path("many"), x)
    assert np.array_equal(on_mesh.outputs["counts"], alone.outputs["counts"])
    assert alone.outputs["counts"].any()
    assert 0 <= on_mesh.link_bits - on_mesh.unicast_bits <= 2 * FLIT_BITS


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(\w*has_room = ).*;", r"\g<1>1'b1;"),
        (r"(\w*may_send = ).*;", r"\g<1>1'b1;"),
        (r"(\w*is_held <= )\(.*;", r"\g<1>1'b0;"),
    ],
)
def test_the_bench_catches_a_fault(pattern, replacement):
    faulty = plant(verilog("mesh_network", "events"), pattern, replacement)
    assert failure_of("mesh_network", faulty, "events").is_verdict


@pytest.mark.parametrize("axon", ["8'd0", "8'd200"], ids=["repeated", "beyond the step"])
def test_an_event_for_no_place_is_counted_and_blocks_nothing(axon):
    """Input 5 is left over by the windows, so only the count shows that its events go astray."""
    mesh = design("mesh_network", layers=[pool(1, 7, 1, kernel="1x4", stride="1x4")])
    text = plant(
        snnrtl.verilog("mesh_network", **mesh.spec.settings()),
        r"(\w*axon_low = )(\w+\[7:0\]);",
        rf"\1\2 == 5 ? {axon} : \2;",
    )
    job = Simulation(mesh, tests=["corners"], verilog=text)
    message = simulate(replace(job, is_netlist=True)).failure.message
    assert message == "status_dropped and status_fault are (5, 1), not (0, 0)"
