"""Every named configuration passes its whole bench, and so do odd corners of the parameters."""

import pytest
from support import ALL_CONFIGS, SHORT, design, design_from

from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.tb.common.traffic import list_tests


@pytest.mark.parametrize(("block", "config"), ALL_CONFIGS)
def test_named_configuration(block, config):
    chosen = design(block, config)
    outcome = simulate(Simulation(chosen, seed=2))
    assert outcome.passed, outcome.report("snnrtl")
    assert [tally.test for tally in outcome.tallies] == list_tests(chosen.bench())
    assert all(tally.transactions > 0 for tally in outcome.tallies)


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("encoder", "inputs=2 max_count=2048"),
        ("pool", "inputs=2 max_count=1 signed=true"),
        ("pool", "inputs=33 max_count=4294967295 mode=sum"),
        ("integrator", "inputs=2 weight_bits=32 max_count=2147483647 radix=256 order=lsb"),
        ("integrator", "inputs=3 weight_bits=1 max_count=1 signed=true radix=16"),
        ("integrator", "inputs=67 radix=32 signed=true max_count=65535"),
        ("rate_integrator", "inputs=3 max_count=2 weight_bits=1"),
        ("lut_conv", "weights=0,0,0,0,0,0,0,0,0 arrangement=9"),
        ("lut_conv", "weights=-128,-128,-128,-128,-128,-128,-128,-128,-128 threshold=-1152"),
        ("lut_conv", "weights=127,127,127,127,127,127,127,127,127 arrangement=9 threshold=1143"),
        ("lut_conv", "weights=-1 weight_bits=1 threshold=99999999999"),
        ("lut_conv", "weights=-2147483648,2147483647,1073741824 weight_bits=32 threshold=-1"),
        ("lut_conv", "loadable=true taps=25 arrangement=10+6+1+8 weight_bits=3 threshold=-9999"),
        ("lut_conv", "loadable=true taps=2 weight_bits=32 threshold=2147483648"),
        ("line_buffer", "height=1 width=1 kernel=3 padding=2 value_bits=1"),
        ("line_buffer", "height=7 width=3 kernel=1x3 stride=4 channels=3 value_bits=32"),
        ("line_buffer", "height=34 width=33 kernel=2x1 stride=32 value_bits=11"),
        ("global_pool_layer", "pixels=1 channels=3"),
        ("dense_layer", "inputs=2 input_lanes=2 outputs=65 output_lanes=13 max_input=3"),
        ("delay_layer", "size=1 delays=1024"),
        ("repeat_layer", "size=1 steps=1"),
        ("readout_layer", "size=2 first=6 stop=7 min_input=-3"),
        ("delay_layer", "size=2 lanes=2 delays=0"),
        ("aggregator", "targets_per_packet=7 capacity=1 core_bits=1 chip_bits=1"),
        ("aggregator", "targets_per_packet=2 capacity=29 axon_bits=32"),
        ("deaggregator", "targets_per_packet=64 axon_bits=1 core_bits=1"),
        ("pipeline", "height=4 width=4 max_count=1 threshold=1 fan_out=1 tile=1 axon_bits=1"),
        ("pipeline", "height=7 width=9 max_count=300 arrangement=9 pool=2x3 fan_out=7 tile=2"),
    ],
)
def test_corner_of_the_parameters(block, words):
    chosen = design_from(f"{block} {words}")
    outcome = simulate(Simulation(chosen, tests=SHORT))
    assert outcome.passed, outcome.report("snnrtl")


@pytest.mark.parametrize(
    "words",
    [
        "neuron_layer reset=late threshold=-1",
        "neuron_layer reset=late threshold=0 fire=at reset_value=-1",
        "router depth=1",
        "mesh depth=1",
        "pipeline height=2 width=2 padding=2x2",
    ],
)
def test_the_whole_bench_holds_at_an_odd_value(words):
    """In turn: over the threshold from the start; half the rate; and no corner in reach."""
    outcome = simulate(Simulation(design_from(words)))
    assert outcome.passed, outcome.report("snnrtl")
