"""What the neurons leave out: bits that no rule reaches, and visits that change nothing."""

from random import Random

import numpy as np
import pytest
from support import design, failure_of, plant, verilog

from snnrtl.compiler.cost import layer_cycles
from snnrtl.compiler.cost.traffic import Traffic, Values
from snnrtl.errors import InputError
from snnrtl.flows.bulk.run import run
from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.shift_add import digits_of
from snnrtl.tb.neuron_layer import Bench

MAP = {"neurons": 256, "lanes": 2, "state_bits": 12}
COUNTING = MAP | {"fire": "multi", "reset": "soft", "threshold": "11,17", "divider_bits": 0}
FLOORED = COUNTING | {"decay": "16", "floor": "-11,-17"}


@pytest.mark.parametrize("seed", range(4))
def test_no_state_leaves_the_range_that_is_stored(seed):
    rng, noise = Random(seed), np.random.default_rng(seed)
    for _ in range(25):
        spec = NeuronLayerSpec.from_settings(Bench.draw_settings(rng))
        neurons, odds = Neurons(spec), np.linspace(0, 1, 9)[:, None]
        for _ in range(60):
            is_high = noise.random((len(odds), spec.neurons)) < odds
            neurons.step(np.where(is_high, spec.max_input, spec.min_input))
            for name, values in spec.states.items():
                state = neurons.state[name]
                assert values[0] <= state.min() and state.max() <= values[-1], (name, spec)


def test_a_floor_and_a_reset_narrow_the_state():
    assert design("neuron_layer", **FLOORED).spec.states == {"potential": range(-17, 17)}


def test_shifted_multiples_add_up_to_their_factor():
    for factor in range(-300, 4097):
        assert sum(multiple << place for multiple, place in digits_of([factor])) == factor


def cycles_a_step(settings, x):
    chosen = design("event_neuron_layer", **settings)
    return run(chosen, {"x": x}).cycles / (len(x) * x.shape[1])


@pytest.mark.parametrize("settings", [FLOORED, MAP | {"decay": "8"}], ids=["counting", "leaky"])
def test_empty_steps_and_new_samples_take_no_sweep(settings):
    """The leaky potentials have come to rest, though not at zero, after a few of these steps."""
    x = np.zeros((3, 200, MAP["neurons"]), int)
    x[:, 0] = 40
    assert cycles_a_step(settings, x) < 16
    assert cycles_a_step(settings, np.zeros_like(x[:, :1]).repeat(10, axis=0)) < 12


@pytest.mark.parametrize(
    ("block", "settings"),
    [
        ("event_neuron_layer", FLOORED),
        ("event_neuron_layer", MAP | {"decay": "8"}),
        ("event_neuron_layer", MAP | {"bias": "1"}),
        ("neuron_layer", COUNTING | {"decay": "0", "divider_bits": 1, "divides_by_table": True}),
    ],
)
def test_the_estimate_of_cycles_is_within_a_tenth(block, settings):
    chosen, noise = design(block, **settings), np.random.default_rng(0)
    shape = 2, 12, MAP["neurons"]
    x = noise.integers(-40, 61, shape) * (noise.random(shape) < 0.08)
    result = run(chosen, {"x": x})
    traffic = Traffic(Values(x), Values(result.outputs["y"]))
    assert layer_cycles(chosen.spec, traffic).sum() == pytest.approx(result.cycles, rel=0.1)


@pytest.mark.parametrize(
    ("config", "pattern", "replacement"),
    [
        ("default", r"(\w*forget = \(rst) \|\| .*;", r"\1);"),
        ("default", r"(assign potential_rises = ).*;", r"\g<1>0;"),
        ("default", r"(most_calm_potential = \d+'h)\w+", r"\g<1>7"),
        ("leaky", r"(assign potential_falls = ).*;", r"\g<1>1;"),
        ("repeating", r"(\w*is_open <= ).*\|\|.*;", r"\g<1>1;"),
    ],
    ids=["keeps its marks", "rests too low", "rests too high", "never rests", "overlaps steps"],
)
def test_the_bench_catches_an_event_layer_that(config, pattern, replacement):
    planted = plant(verilog("event_neuron_layer", config), pattern, replacement)
    assert failure_of("event_neuron_layer", planted, config).is_verdict


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_input": 1 << 24, "state_bits": 30, "max_count": 1 << 20}, "Raise divider_bits"),
        ({"divider_bits": 2, "divides_by_table": True}, "no remainder to keep"),
        (
            {"max_input": 1 << 24, "state_bits": 30, "max_count": 1 << 20, "decay": "0"}
            | {"divider_bits": None, "divides_by_table": True},
            "Lower divider_bits",
        ),
    ],
)
def test_a_count_that_the_hardware_cannot_find_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        design("neuron_layer", **COUNTING | settings)
