"""Parameters from the whole allowed range: each design is refused clearly, or works."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations_with_replacement, product
from random import Random

import pytest
from support import design

from snnrtl.errors import InputError
from snnrtl.flows.benches import regress
from snnrtl.flows.benches.draws import Towards, ends, ends_of, random_design
from snnrtl.flows.benches.simulate import Simulation
from snnrtl.flows.benches.sizes import SIZES, Reach, magnitude, reach
from snnrtl.flows.catalog import BLOCKS
from snnrtl.models import neuron_layer
from snnrtl.spec.network import Layers
from snnrtl.spec.rules import Choice, Flag, Numbers, Pair, Rule, Whole
from snnrtl.spec.shared.arrangement import Arrangement
from snnrtl.spec.shared.graph_rules import JsonList
from snnrtl.spec.shared.layer import LARGEST_VALUE
from snnrtl.tb.common.traffic import list_tests

TESTS_A_DESIGN = 3  # beside the worked examples
NEVER_DRAWN = {
    # The spec refuses these whatever the rest is: only spikes can be fed back, the feedback adds
    # to the input, and 2,896 neurons have all the weights that a layer may have.
    "recurrent_layer": {
        ("fire", "never"),
        ("emits", "potentials"),
        ("emits", "peaks"),
        ("min_input", -LARGEST_VALUE),
        ("max_input", LARGEST_VALUE),
        ("neurons", 1 << 22),
        ("lanes", 4096),
        ("parallel", 4096),
    },
    # With the zeros for the other groups, its memory would hold too many weights.
    "event_conv_layer": {("groups", 4096)},
    # Its windows must tile the map.
    "event_pool_layer": {("padding", ("rows", 31)), ("padding", ("columns", 31))},
    # One chip of a board has no bench.
    "mesh_network": {("chip", 255)},
}

every_block = pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)


@pytest.mark.hunt
def test_a_random_design_passes_a_short_bench_and_lint(property_seeds):
    for seed in property_seeds(12):
        rng = Random(seed)
        chosen = random_design(rng.choice(list(BLOCKS.values())), seed, rng.randrange(1000))
        tests = []
        if reach(chosen) == Reach.SIMULATED:
            others = [test for test in list_tests(chosen.bench()) if test != "examples"]
            tests = ["examples", *rng.sample(others, TESTS_A_DESIGN)]
        outcome, _ = regress.check(Simulation(chosen, seed, tests))
        again = f"SNNRTL_LONG=0.001:{seed} pytest -m hunt tests/test_random_blocks.py"
        assert outcome.passed, f"{outcome.report('snnrtl'):.4000}\n  or:       {again}"


@every_block
def test_any_two_ends_are_accepted_or_refused_clearly(block):
    sizes = SIZES.get(block.name, {})
    cheap = [
        (name, [value.number] if isinstance(value, Towards) else value)
        for name, value in ends(block)
        if name not in sizes or isinstance(value, Towards) or magnitude(value) <= 64
    ]
    accepted = 0
    for pair in combinations_with_replacement(cheap, 2):
        with suppress(InputError):
            accepted += bool(block.design(settings=dict(pair)).bench().ports)
    assert accepted


def wanted_values(rule):
    """Worked out apart from the draws. A pair counts side by side."""
    match rule:
        case Whole(low, high):
            return {low, high}
        case Pair(low, high):
            return set(product(("rows", "columns"), (low, high)))
        case Choice(options):
            return set(options)
        case Flag():
            return {False, True}
        case Arrangement():
            return {"auto", "sum", "1", "64"}
        case Layers():
            return {1, 1024}
        case JsonList():
            return {None}
    assert isinstance(rule, Numbers)
    return {"least", "most"}


def drawn_values(chosen, parameter, is_moved):
    name, _, rule, *_ = parameter
    value = getattr(chosen.spec, name)
    match rule:
        case Pair():
            return set(zip(("rows", "columns"), value, strict=True))
        case Layers():
            return {len(value)}
        case Numbers():
            steps = {"least": -1, "most": 1} if is_moved else {}
            return {end for end, step in steps.items() if is_at_its_limit(chosen.spec, name, step)}
    return {value}


def is_at_its_limit(spec, name, step):
    numbers = getattr(spec, name)
    for place, number in enumerate(numbers):
        try:
            replace(spec, **{name: (*numbers[:place], number + step, *numbers[place + 1 :])})
        except InputError:
            return True
    return False


@every_block
def test_a_regression_draws_every_choice_and_both_ends_of_every_range(block):
    parameters, walk = block.spec_type.parameters(), ends(block)
    missed = {(each.name, value) for each in parameters for value in wanted_values(each.rule)}
    for turn, end in enumerate(walk):
        chosen = random_design(block, 2 * turn + 1)
        for each in parameters:
            drawn = drawn_values(chosen, each, each.name == end.name)
            missed -= {(each.name, value) for value in drawn}
    assert missed == NEVER_DRAWN.get(block.name, set())


def test_a_design_with_its_own_weights_has_a_size():
    assert reach(design("dense_layer", weights=[1] * 72)) == Reach.SIMULATED


def test_a_new_kind_of_rule_cannot_be_forgotten():
    class Colour(Rule):
        allowed = "red"

    with pytest.raises(NotImplementedError, match="needs the ends of Colour"):
        ends_of(Colour())


def test_a_design_too_long_to_simulate_is_modelled_converted_and_linted(monkeypatch):
    run = Simulation(design("neuron_layer", neurons=5000))
    outcome, _ = regress.check(run)
    assert [tally.test for tally in outcome.tallies] == ["model_and_conversion"] and outcome.passed
    monkeypatch.setattr(regress, "lint", lambda *_: "a warning")
    assert "a warning" in regress.check(run)[0].failure.message
    monkeypatch.setattr(neuron_layer.Neurons, "step", lambda _, inputs: inputs)
    assert "the model's step is not 5000 of 0 to 1" in regress.check(run)[0].failure.message
