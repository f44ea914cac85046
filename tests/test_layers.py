"""The neurons' model against examples worked by hand, and planted faults in each layer."""

import re

import numpy as np
import pytest
from support import design, failure_of, plant, verilog

import snnrtl
from snnrtl.flows.conversion.convert import generate_verilog

PLAIN = {"neurons": 1, "threshold": [10], "decay": [16], "max_input": 100, "min_input": -100}


@pytest.mark.parametrize(
    ("settings", "inputs", "expected"),
    [
        # v: 10, 11, then 11 - 10 + 9 = 10
        ({"reset": "delayed"}, [10, 1, 9, 1], [0, 1, 0, 1]),
        # The threshold comes off after the decay: 16, 8 - 10 + 12 = 10
        ({"reset": "delayed", "decay": [8]}, [16, 12], [1, 0]),
        # At once: 16 - 10, then 3 + 8 = 11
        ({"reset": "soft", "decay": [8]}, [16, 8], [1, 1]),
        # 35 leaves 25, which is still over. 25 - 10 fires, and stays; 15 - 10 does not.
        ({"reset": "subtract"}, [35, 0, 0, 0], [1, 1, 0, 0]),
        ({"reset": "value", "reset_value": [-3], "fire": "at"}, [10, 12, 1], [1, 0, 1]),
        ({"reset": "late"}, [11, 50, 10, 1], [1, 0, 0, 1]),
        ({"reset": "none"}, [11, 0, -1], [1, 1, 0]),
        ({"fire": "multi", "reset": "soft"}, [37, 3, -50, 59], [3, 1, 0, 0]),
        ({"fire": "multi", "reset": "soft", "floor": [-10]}, [37, 3, -50, 59], [3, 1, 0, 4]),
        ({"fire": "multi", "reset": "soft", "max_count": 2}, [39, 9, 1], [2, 0, 1]),
        # Halves round up: -2.5 is -2, and 1.5 is 2.
        ({"fire": "never", "reset": "none", "decay": [8]}, [-5, 0, 4, 0], [-5, -2, 3, 2]),
        # It saturates, and never wraps.
        (
            {"fire": "never", "reset": "none"},
            [100, 100, -100, -100, -100],
            [100, 127, 27, -73, -128],
        ),
        ({"fire": "never", "reset": "none", "synapse_decay": [8]}, [8, 0, 0], [8, 12, 14]),
        (
            {"fire": "never", "reset": "none", "fraction_bits": 2, "bias": [1], "rest": [-3]},
            [1, 2],
            [2, 8],
        ),
    ],
)
def test_worked_neuron(settings, inputs, expected):
    twice = np.reshape(inputs * 2, (2, -1, 1))
    run = snnrtl.run("neuron_layer", {"x": twice}, **PLAIN | settings)
    assert run.outputs["y"][..., 0].tolist() == [expected] * 2


def test_feedback_comes_a_step_later_and_not_from_the_sample_before():
    settings = PLAIN | {"neurons": 2, "reset": "value", "weights": [0, 0, 11, 0]}
    x = [[[0, 0], [11, 0], [11, 0]], [[0, 0]] * 3]
    spikes = snnrtl.run("recurrent_layer", {"x": x}, **settings).outputs["y"]
    assert spikes.tolist() == [[[0, 0], [1, 0], [1, 1]], [[0, 0]] * 3]


def test_silence_costs_a_dense_layer_nothing():
    def cycles(spikes):
        x = np.tile(np.arange(256) < spikes, (1, 20, 1))
        return snnrtl.run("dense_layer", {"x": x}, inputs=256, input_lanes=32).cycles / 20

    assert cycles(0) < 16 and 64 < cycles(64) < 72 and 256 < cycles(256) < 264


@pytest.mark.parametrize(
    ("block", "sizes", "fixed"),
    [
        ("conv_layer", ("kernels", "parallel"), {"kernel": 1}),
        ("pool_layer", ("channels",), {"mode": "max"}),
        ("global_pool_layer", ("channels", "lanes"), {}),
    ],
)
def test_a_layers_verilog_hardly_grows_with_its_channels(block, sizes, fixed):
    few, many = (
        generate_verilog(design(block, **fixed, **dict.fromkeys(sizes, count))).count("\n")
        for count in (64, 2048)
    )
    assert many < 2.5 * few  # for 32 times the channels


def test_a_delay_takes_only_the_memory_that_it_needs():
    chosen = design("delay_layer", size=9, lanes=3, delays=[1024, 0, 2])
    assert re.findall(r"\.DEPTH\((\d+)\)", generate_verilog(chosen)) == ["3073", "7"]


@pytest.mark.parametrize(
    ("block", "config", "pattern", "replacement"),
    [
        ("dense_layer", "counts", r"(\w*in_step) <= \(\1 \| (\w+)\)", r"\1 <= \2"),
        ("dense_layer", "default", r"(\w*orders_clear <= ).*;", r"\g<1>rst;"),
        ("conv_layer", "grouped", r"(\w*kept_tlast = )\(\w+ && \w+\)", r"\g<1>1'b0"),
        ("pool_layer", "signed", r"(\w*due_tvalid) \|\| \(!\w+\)", "1'b1"),
        ("pool_layer", "max_padded", r"(outside = 8'h)aa", r"\g<1>00"),
        ("global_pool_layer", "currents", r"(\w* = )\(\w*pixel == 0\);", r"\g<1>1'b0;"),
        ("delay_layer", "default", r" && \(\w*age != \d+\)", ""),
        ("delay_layer", "lanes", r"\(\w*moves && \w*restart\w*\)", "1'b0"),
        ("repeat_layer", "default", r"(\w*both_full <= )\w*reads_tvalid", r"\g<1>1'b0"),
        ("readout_layer", "max", r"(\w*least = 8'h)aa", r"\g<1>00"),
        ("neuron_layer", "default", r"(\w*has_room = ).*;", r"\g<1>1'b1;"),
        ("neuron_layer", "readout", r"(\w*inside_frame <= )\(!\w+\)", r"\g<1>1"),
        ("recurrent_layer", "default", r"(\w*pipe_counts = )\(!\w+\)", r"\g<1>1'b1"),
        ("network", "maps", r"\(\w*queue\w*after_tail == \w+\)", "1'b0"),
    ],
)
def test_each_layers_bench_catches_a_fault(block, config, pattern, replacement):
    assert failure_of(block, plant(verilog(block, config), pattern, replacement), config).is_verdict
