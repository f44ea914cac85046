"""A network's flags and its way back into step: by hand, and with faults planted in each check."""

from random import Random

import numpy as np
import pytest
from support import design, failure_of, plant, verilog

import snnrtl
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.run import run
from snnrtl.flows.bulk.soak import Soak
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.spec.network import FLAGS, FRAMING, RANGE, SATURATED
from snnrtl.tb.common.bench import STATUS

SUMMING = {"fire": "never", "reset": "none", "decay": [16], "min_input": 0}


def neurons(block="network", **settings):
    return design(block, layers=[["neuron_layer", settings]])


def predicted(network, values):
    beats = [
        {"values": (value,), "last": int(n == len(values))} for n, value in enumerate(values, 1)
    ]
    outputs = network.bench().predict(beats, {})
    assert [beat["last"] for beat in outputs["m_axis"]][::-1].index(1) == 0
    assert sum(beat["last"] for beat in outputs["m_axis"]) == 1
    raised = {name for name in FLAGS if outputs[STATUS][0][name]}
    return [beat["values"][0] for beat in outputs["m_axis"]], raised


@pytest.mark.parametrize("block", ["network", "mesh_network"])
@pytest.mark.parametrize(
    ("values", "sums", "raised"),
    [
        ([1, 2, 3, 4, 5, 5], [1, 2, 3, 5, 7, 8], set()),
        ([1, 2, 3, 4, 5], [1, 2, 3, 5, 7, 3], {FRAMING}),
        ([1, 2, 3, 4], [1, 2, 3, 5, 2, 3], {FRAMING}),
        ([6, 7, 0], [5, 5, 0], {RANGE}),
        ([5, 0, 0] * 3, [5, 0, 0, 10, 0, 0, 15, 0, 0], set()),
        ([5, 0, 0] * 3 + [1, 0, 0], [5, 0, 0, 10, 0, 0, 15, 0, 0, 15, 0, 0], {SATURATED}),
    ],
)
def test_the_model_by_hand(block, values, sums, raised):
    network = neurons(block, neurons=3, max_input=5, state_bits=5, **SUMMING)
    assert predicted(network, values) == (sums, raised)


@pytest.mark.parametrize(
    ("settings", "inputs", "saturations"),
    [
        (SUMMING, [100, 27], 0),
        (SUMMING, [100, 28, 1], 2),
        ({**SUMMING, "decay": [0], "synapse_decay": [16]}, [100, 28], 1),
        # A late reset throws the sum away, so nothing is lost to the limit.
        ({"reset": "late", "decay": [16], "threshold": [99]}, [100, 100], 0),
        ({"reset": "late", "decay": [16], "threshold": [100]}, [100, 100], 1),
        ({"fire": "multi", "reset": "soft", "threshold": [10], "max_count": 3}, [39], 0),
        ({"fire": "multi", "reset": "soft", "threshold": [10], "max_count": 3}, [40], 1),
        (
            {"fire": "multi", "reset": "soft", "threshold": [10], "max_count": 3}
            | {"cap_is_natural": True},
            [40],
            0,
        ),
    ],
)
@pytest.mark.parametrize("on", ["model", "icarus"])
def test_a_run_tells_of_saturations(settings, inputs, saturations, on):
    network = neurons(neurons=1, max_input=100, **settings)
    result = run(network, {"x": np.reshape(inputs, (1, -1, 1))}, on)
    assert result.saturations == saturations
    assert result.status == {SATURATED: saturations > 0, FRAMING: False, RANGE: False}


@pytest.mark.parametrize("block", ["network", "mesh_network"])
def test_without_state_a_source_need_never_raise_tlast(block):
    counting = neurons(block, neurons=3, max_input=5, **SUMMING | {"decay": [0]})
    drawn = counting.bench().random(Random(1))
    assert any(not next(drawn).beats[-1]["last"] for _ in range(40))
    tests = ["faults", "random_steady_source_steady_sink", "random_jittery_source_jittery_sink"]
    assert simulate(Simulation(counting, tests=tests, seeds=3)).passed


def test_neurons_that_no_core_holds_raise_no_flag():
    """The pool leaves out the last row, so the two cores have no neurons for it."""
    layers = [
        ["neuron_layer", {"neurons": 10, "max_input": 9, "state_bits": 5, "threshold": [15]}],
        ["pool_layer", {"height": 5, "width": 2, "channels": 1}],
    ]
    split = design("mesh_network", layers=layers, size="3x1", core_neurons=4)
    for row, is_shown in ((3, True), (4, False)):
        result = run(split, {"x": np.tile(np.arange(10) // 2 == row, (1, 2, 1)) * 9})
        assert (result.saturations, result.status[SATURATED]) == (2, is_shown)


def test_a_board_shows_a_saturation_on_its_second_chip():
    layers = [["neuron_layer", {"neurons": 2, "max_input": 100, **SUMMING}]]
    board = design("mesh_network", layers=layers, chips="2x1", link_bits=33)
    assert [run(board, {"x": [[[100, 0], [x, 0]]]}).status[SATURATED] for x in (27, 28)] == [
        False,
        True,
    ]


def test_a_fault_that_cannot_happen_has_no_logic():
    assert "assign status_range = 1'h0;" in verilog("network")
    assert "assign status_framing = 1'h0;" in verilog("mesh_network", "split")


NEVER_PADS = r"(\w*padding <= )\(\w+ && .*;", r"\g<1>0;"
FAULTS = {
    "never rises": (r"(status_framing <= )\(.*;", r"\g<1>0;", "status_framing is low"),
    "does not stick": (r"(status_range <= \()status_range \|\| ", r"\1", "status_range"),
    "rises for idle noise": (
        r"(\w*is_outside = \()s_axis_tvalid && ",
        r"\1",
        "status_range is high",
    ),
    "misses a lane": (r"(all_beyond & 4'h)f", r"\g<1>3", "status_range is low"),
    "rises for no cause": (r"(assign clips = \(\w+) && .*;", r"\1);", "status_saturated is high"),
    "misses a count": (r"(assign clips = ).*;", r"\g<1>0;", "status_saturated is low"),
    "is unknown": (r"status_range <= 0;", "status_range <= 1'bx;", "status_range is X"),
    "outlives a reset": (
        r"status_saturated <= 0;",
        "status_saturated <= status_saturated === 1'b1;",
        "status_saturated is high",
    ),
    "does not clamp": (r"(lane0_top_result = )\w+ \?", r"\g<1>0 ?", "differs from the model"),
    "pads with noise": (r"(intake_sink_tdata = )\w+ \?", r"\g<1>0 ?", "differs from the model"),
    "ignores tlast in mid-step": (*NEVER_PADS, "differs from the model"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_bench_catches_a_flag_that(fault):
    *change, message = FAULTS[fault]
    planted = plant(verilog("network", "clamped"), *change)
    assert message in failure_of("network", planted, "clamped", ["faults"]).message


def test_the_bench_catches_a_flag_that_falls_later():
    fading = (
        r"(status_framing <= \()status_framing",
        r"\1(status_framing && !(m_axis_tvalid && m_axis_tready && m_axis_tlast))",
    )
    failure = failure_of("network", plant(verilog("network"), *fading), tests=["faults"])
    assert failure.message == "status_framing fell without a reset"


def test_the_bench_catches_a_core_whose_saturations_are_left_out():
    planted = plant(verilog("mesh_network", "split"), r"\(saturated_now != 0\)", "saturated_now[0]")
    failure = failure_of("mesh_network", planted, "split", ["faults"])
    assert "status_saturated is low" in failure.message


@pytest.mark.parametrize(
    ("replacement", "steps", "message"),
    [
        ("0", 3, "status_saturated is low, and the model has raised it"),
        ("1", 1, "status_saturated is high, and the model does not raise it"),
        ("1'bx", 1, "status_saturated is X or Z"),
        ("saturated_now", 3, "status_saturated fell without a reset"),
        ("status_saturated || m_axis_tvalid && m_axis_tlast", 3, "status_saturated is low"),
    ],
)
def test_a_run_catches_a_wrong_flag(replacement, steps, message):
    network = neurons(neurons=1, max_input=100, **SUMMING)
    planted = plant(
        generate_verilog(network), r"(status_saturated <= )\(.*;", rf"\g<1>{replacement};"
    )
    with pytest.raises(snnrtl.CheckError, match=message):
        run(network, {"x": np.full((1, steps, 1), 100)}, verilog=planted)


def test_the_soak_catches_a_wrong_flag(tmp_path):
    planted = plant(verilog("network", "clamped"), *FAULTS["never rises"][:2])
    soak = Soak(design("network", "clamped"), planted, tmp_path, seed=1)
    assert "status_framing is low" in soak.finding(tmp_path)
