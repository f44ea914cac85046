"""`scale_layer` at the corners that its named configurations leave out."""

from random import Random

import pytest
from support import design, design_from, failure_of, plant, verilog

from snnrtl.errors import InputError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.rtl.scale_layer import lane_latency
from snnrtl.tb.scale_layer import draw_scale


@pytest.mark.parametrize(
    "words",
    [
        "factors=0 offset=-3",
        "factors=-1 min_input=0",
        "factors=1 shift=3 offset=5",
        "factors=0,-1 shift=9",
        "factors=-16383,10922 shift=20 max_input=140737488355327",
    ],
)
def test_odd_factors(words):
    chosen = design_from(f"scale_layer size=2 {words}")
    outcome = simulate(Simulation(chosen, tests=("examples", "corners")))
    assert outcome.passed, outcome.report("snnrtl")


def test_the_range_is_tight_so_an_offset_can_make_it_unsigned():
    plain, lifted = (design("scale_layer", factors="3,-5", shift=2, offset=n) for n in (0, 75))
    assert plain.spec.output.values == range(-75, 51) and lifted.spec.output.values == range(126)


def test_the_spec_bounds_the_pipeline():
    """Queues beside the layer are sized by this bound. The output's buffer adds to the lane."""
    rng = Random(1)
    for _ in range(300):
        spec = design("scale_layer", **draw_scale(rng, 4)).spec
        assert lane_latency(spec) < spec.longest_silence


def test_rounding_down_is_caught():
    """243 * 4 + 2 is 487 * 2: without its lowest bit, the constant has no half."""
    down = plant(verilog("scale_layer", "table"), "9'h1e7", "9'h1e6")
    assert "differs" in failure_of("scale_layer", down, "table", ["corners"]).message


def test_a_product_that_is_too_wide_is_refused():
    with pytest.raises(InputError, match="over 62 bits"):
        design("scale_layer", max_input=2**40, factors=[2**30], shift=40)
