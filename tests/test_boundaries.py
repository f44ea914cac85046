"""A generator chooses its hardware by comparing sizes. A design sits on each side of each choice.

The named configurations hold most of them; `BOUNDARIES` holds the rest.
"""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from support import ALL_CONFIGS, SHORT, design, design_from

from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.conversion.convert import memory_wrapper

COMPARISONS = [sys.executable, Path(__file__).with_name("comparisons.py")]

FULL_PIPELINE = "neuron_layer neurons=6"
SEVEN_TAPS = "lut_conv weights=5,-3,7,2,-8,1,6"
TOP_SUM = "lut_conv weights=3 weight_bits=3 threshold=3"
PACKED = "lut_conv packing=xc7"
UNEVEN_LANES = [
    ["neuron_layer", {"neurons": 6, "lanes": 2, "threshold": "5"}],
    ["dense_layer", {"inputs": 6, "input_lanes": 3, "outputs": 2}],
]
ONE_NEURON = ["neuron_layer", {"neurons": 1, "threshold": "1"}]
ONE_WEIGHT = ["dense_layer", {"inputs": 1, "input_lanes": 1, "outputs": 1, "weights": "1"}]
THREE_ROWS = [
    "event_pool_layer",
    {"height": 3, "width": 1, "channels": 1, "kernel": 1, "stride": 1, "max_input": 7},
]
UNEVEN_SHARES = [
    ["neuron_layer", {"neurons": 2, "threshold": "1"}],
    ["scale_layer", {"size": 2, "factors": "-1,-2", "shift": 0}],
]
LOOP = [
    ["feedback_layer", {"size": 1, "min_input": -1, "max_input": 1}],
    ["join_layer", {"sizes": "1,1", "min_inputs": "0,-1", "max_inputs": "1,1"}],
    ONE_NEURON,
]


def layers(*each):
    return f"layers={json.dumps(each, separators=(',', ':'))}"


BOUNDARIES = [
    FULL_PIPELINE,
    "neuron_layer neurons=7",
    "neuron_layer fire=multi reset=value threshold=9 neurons=2",
    f"{SEVEN_TAPS} arrangement=7",
    f"{SEVEN_TAPS} arrangement=6+1 packing=xc7",
    f"{SEVEN_TAPS},3,-2 arrangement=6+2+1 packing=xc7",
    TOP_SUM,
    "lut_conv weights=3 weight_bits=3 threshold=4",
    "lut_conv weights=3,-2 weight_bits=3",
    "lut_conv loadable=true taps=2 arrangement=sum load=serial",
    f"{PACKED} loadable=true taps=1",
    f"{PACKED} loadable=true taps=2 kernels=2",
    f"{PACKED} loadable=true taps=2 kernels=3 weight_bits=6",
    f"{PACKED} loadable=true taps=2 kernels=3 weight_bits=7",
    f"{PACKED} loadable=true taps=6 kernels=3 weight_bits=5",
    f"{PACKED} weight_bits=11 weights=1,-1024,-74,384,423,78,-1001,-495,-183,-795",
    f"{PACKED} weight_bits=12 weights=1,-1979,-1738,-266,1727,2047,-1742,794,1,1498",
    f"{PACKED} weight_bits=7 arrangement=sum weights=26,-62,-26,19,-47,7,29,33,-44,-50",
    "count_conv max_count=5 radix=4 weight_bits=2 packing=xc7 kernels=3 "
    "weights=1,-1,-2,1,-2,0,-1,-2,-2",
    "integrator max_count=12 signed=true radix=16 weight_bits=10 packing=xc7 inputs=6 order=msb",
    "aggregator targets_per_packet=2 capacity=2 chip_bits=1 core_bits=2",
    "pipeline height=4 width=4 max_count=1 threshold=1 fan_out=1 tile=1 axon_bits=1",
    "conv_layer height=3 width=3 max_input=3 channels=1 kernel=2",
    "conv_layer height=3 width=2 max_input=7 kernel=2x1 kernels=3 output_lanes=1",
    "conv_layer height=2 width=2 kernel=1 parallel=1",
    "conv_layer height=3 width=3 parallel=1",
    "conv_layer height=1 width=2 kernel=1x2 parallel=1 input_lanes=2 table_inputs=2",
    "dense_layer inputs=4 outputs=18 weight_bits=2 packing=xc7",
    "dense_layer inputs=4 outputs=1 banks=2 max_input=2",
    "chip_link flit_bits=15",
    "pool_layer height=2 width=2 channels=33 mode=max min_input=-1",
    "event_pool_layer height=2 width=2 min_input=-1",
    "event_conv_layer height=1 width=4 channels=1 kernel=1x2",
    "global_pool_layer pixels=2 channels=32 lanes=32 min_input=-1",
    "delay_layer size=12 lanes=3 delays=0,1,0,7,2,0 max_input=5",
    "scale_layer factors=0 offset=3",
    "scale_layer factors=2 offset=1 shift=0",
    "scale_layer factors=-2 offset=0 shift=0",
    # Each end of the potential's range is just passed, and just not.
    *(
        f"neuron_layer neurons=1 decay=0 fire=never reset=none min_input={low} max_input={high}"
        for low, high in ((-129, 127), (-128, 128))
    ),
    "event_neuron_layer reset=soft adaptation_step=16,9 adaptation_decay=12,8",
    *(f"event_neuron_layer neurons={n} reset=value decay=16" for n in (512, 513)),
    "neuron_layer state_bits=2 decay_bits=7 decay=233 threshold=1",
    f"network {layers(*UNEVEN_LANES)}",
    f"network {layers(UNEVEN_LANES[0])} input_stream=events input_lanes=3",
    f"network {layers(*LOOP)} sources=[[2],[-1,0],[1]] queues=[[1],[1,0],[0]]",
    f"mesh_network {layers(*LOOP, ONE_WEIGHT, ONE_WEIGHT, ONE_NEURON)} "
    "sources=[[3],[-1,0],[1],[2],[2],[4]] size=2x2",
    f"mesh_network {layers(*UNEVEN_SHARES)} core_neurons=1 size=2x2",
    f"mesh_network {layers(THREE_ROWS)} size=3x1 placement=[[1,0,0,0,0,1],[2,0,0,0,2,2]]",
]
# Sides that no parameters lead to, by a part of their name.
OUT_OF_REACH = {
    "instance.py joined": "it runs only as the text is written, as does the next",
    "lookup_unit.py __str__": "each table has one last entry, and others",
    "shifted: bits > 0, a difference of 0": "a shift of 0 has returned before",
    "1 < taps, a difference of -1": "two taps leave no single one over",
}


def test_a_design_sits_on_each_side_of_each_comparison():
    designs = [*(design(*each) for each in ALL_CONFIGS), *map(design_from, BOUNDARIES)]
    request = json.dumps([(each.block.name, each.spec.settings()) for each in designs])
    seen = json.loads(subprocess.check_output([*COMPARISONS, "watch"], input=request, text=True))
    missed = set(seen["needed"]).difference(*seen["met"])
    excused = {part: {side for side in missed if part in side} for part in OUT_OF_REACH}
    assert not sorted(missed.difference(*excused.values())), "add a design to BOUNDARIES"
    assert all(excused.values())


@pytest.mark.parametrize("words", BOUNDARIES)
def test_a_design_at_a_boundary(words):
    outcome = simulate(Simulation(design_from(words), tests=SHORT))
    assert outcome.passed, outcome.report("snnrtl")


def shifted_verilog(comparison, chosen):
    name = chosen.block.name
    Path("request.pickle").write_bytes(pickle.dumps({"block": name, "spec": chosen.spec}))
    subprocess.run([*COMPARISONS, "shift", comparison], check=True)
    text = Path("design.v").read_text().replace("module top (", f"module {name} (")
    return text + memory_wrapper("top")


@pytest.mark.parametrize(
    ("comparison", "words"),
    [
        ("neuron_layer.py neurons: count <= latency", FULL_PIPELINE),
        ("parts/arithmetic.py reaches: threshold <= values[-1]", TOP_SUM),
        ("aggregator.py target_limit: 0 < code", "aggregator targets_per_packet=3 capacity=2"),
        ("link.py to_flits: n + 1 < least", "link"),
    ],
)
def test_a_comparison_that_is_off_by_one_is_caught(comparison, words):
    chosen = design_from(words)
    outcome = simulate(Simulation(chosen, tests=SHORT, verilog=shifted_verilog(comparison, chosen)))
    assert not outcome.passed and outcome.failure.is_verdict
