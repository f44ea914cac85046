from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, ClassVar, TypeVar

import numpy as np

from snnrtl.models.network import layer_output
from snnrtl.spec.neuron_layer import FIRINGS, OUTPUTS, RESETS, STATES, NeuronLayerSpec, can_adapt
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.values import signed_bits, span
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import NeuronSite, Stimulus
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import draw, draw_max_count, ends
from snnrtl.tb.families.layers import LayerBench, Step, draw_divisor, values_in
from snnrtl.tb.families.neuron_report import neuron_report

NeuronT = TypeVar("NeuronT", bound=NeuronLayerSpec)

LONG_RUN = 12
SEARCH_CYCLES = 3000

# For two named configurations: their settings, a sample, and its outputs worked out step by step.
WORKED: list[tuple[dict[str, Any], list[list[int]], list[list[int]]]] = [
    # Neuron 0: potentials 24 26 37 27 38 43, against thresholds 20 36 32 45 39 34.
    # Neuron 1: potentials 32 33 49 39 52 40, against thresholds 30 39 35 42 36 42.
    (
        {"neurons": 2, "fire": "at", "reset": "soft", "decay": "8", "threshold": "20,30"}
        | {"adaptation_step": "16,9", "adaptation_decay": "12,8"},
        [[24, 32]] * 6,
        [[1, 1], [0, 0], [1, 1], [0, 0], [0, 1], [1, 0]],
    ),
    # The currents 40 20 10 come a step late. 35 + 20 fires, and leaves 5; then 4 + 10.
    (
        {"neurons": 1, "reset": "soft", "emits": "potentials"}
        | {"synapse_decay": "8", "current_is_late": True},
        [[40], [0], [0], [0]],
        [[0], [40], [5], [14]],
    ),
]


def draw_neurons(rng: Random, neurons: int, inputs: range, fires: bool = False) -> dict[str, Any]:
    """With thresholds that such inputs reach."""

    def each(low: int, high: int) -> tuple[int, ...]:
        return draw(rng, span(low, high), rng.choice((1, draw_divisor(rng, neurons))))

    fire = rng.choice(FIRINGS[: -1 if fires else None])
    reset = rng.choice({"multi": ("soft", "value"), "never": ("none",)}.get(fire, RESETS))
    fraction_bits, decay_bits = rng.randint(0, 3), rng.randint(0, 8)
    reach, one = max(2, inputs[-1] << fraction_bits >> rng.randint(0, 3)), 1 << decay_bits
    synapse = {"synapse_decay": each(0, one), "current_is_late": rng.random() < 0.3}
    adaptation = {"adaptation_step": each(0, reach), "adaptation_decay": each(one // 2, one)}
    extras = rng.choice(({}, {}, synapse)) | rng.choice(
        ({}, adaptation if can_adapt(fire, reset) else {})
    )
    return extras | {
        "neurons": neurons,
        "lanes": min(draw_divisor(rng, neurons) for _ in range(3)) if neurons < 9 else 1,
        "state_bits": signed_bits(span(0, 2 * reach)) + rng.randint(0, 4),
        "fraction_bits": fraction_bits,
        "decay_bits": decay_bits,
        "fire": fire,
        "reset": reset,
        "emits": "spikes" if fires or rng.random() < 0.7 else rng.choice(OUTPUTS),
        "floor": each(-reach, 0) if fire != "never" and rng.random() < 0.3 else None,
        "max_count": draw_max_count(rng, 4),
        "divider_bits": rng.choice((None, 0, 0, 1, 2)) if fire == "multi" else None,
        "threshold": each(1 + reach // 8, reach),
        "bias": rng.choice(((0,), each(-reach // 4, reach // 2))),
        "decay": rng.choice(((one,), (0,), each(one // 2, one), each(0, 2 * one))),
        "rest": rng.choice(((0,), (0,), each(-2, 3))),
        "reset_value": rng.choice(((0,), each(-reach, reach))),
    }


def _special_counts(rng: Random, drawn: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Changes that let a table count the spikes, and that make a lane keep the room."""
    levels = {"bias": (0,), "rest": (0,)}
    table = {"divides_by_table": True, "divider_bits": rng.choice((None, 1, 2))}
    yield table | rng.choice(({"reset": "value"}, {"decay": (0,), "emits": "spikes"} | levels))
    yield levels | {
        "reset": "soft",
        "emits": "spikes",
        "divider_bits": 0,
        "decay": (1 << drawn["decay_bits"],),
        "synapse_decay": None,
        "current_is_late": False,
        "floor": tuple(-rng.randint(0, each) for each in drawn["threshold"]),
        "state_bits": drawn["state_bits"] + 8,
    }


class NeuronBench(LayerBench[NeuronT]):
    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: layer_output(self.spec, samples).values}

    @property
    def neuron_sites(self) -> Sequence[NeuronSite]:
        return [NeuronSite("", self.spec)]

    def explain(self, port: str, index: int, inputs: Array) -> Sequence[str]:
        return neuron_report(self.spec, inputs, index, self.neuron_sites)

    def examples(self, rng: Random) -> Stimulus:
        """In a sample's first step there is only the input: it meets the threshold directly."""
        spec = self.spec
        for _ in range(LONG_RUN):
            step = draw(rng, spec.input_range, spec.neurons)
            yield self.sample([step], [[self._first_answer(*each) for each in enumerate(step)]])

    def _first_answer(self, neuron: int, value: int) -> int:
        spec = self.spec
        own = {name: values[neuron % len(values)] for name, values in spec.constants.items()}
        level = value * 2**spec.fraction_bits + own["bias"]
        level *= not spec.current_is_late
        level = self._held(self._held(level, bool(spec.synapse_decay)) + own["rest"], True)
        threshold = own["threshold"]
        if spec.reset == "late" and threshold < (spec.fire == "at"):
            level = own["reset_value"]  # a sample's start, zero, is over this threshold
        counts = {"never": 0, "above": level > threshold, "at": level >= threshold}
        count = int(counts.get(spec.fire, max(level, 0) // max(threshold, 1)))
        if spec.gives_spikes:
            return min(count, spec.max_count)
        if spec.emits == "peaks":
            return level
        left = 0 if count > spec.max_count else level - count * threshold
        resets = {"value": own["reset_value"], "soft": left, "subtract": left}
        level = resets.get(spec.reset, level) if count else level
        return max(level, own.get("floor", level))

    def _held(self, level: int, saturates: bool) -> int:
        low, high = ends(self.spec.state_range)
        return min(max(level, low), high) if saturates else level

    def corners(self, rng: Random) -> Stimulus:
        """Long runs at each end saturate the state; the way back shows where it stood."""
        yield from super().corners(rng)
        size, (low, high) = self.spec.neurons, ends(self.spec.input_range)
        for there, back in ((high, low), (low, high)):
            steps = [[there] * size] * LONG_RUN + [[back // 4] * size] * LONG_RUN
            yield self.sample(steps)

    def patterns(self, rng: Random) -> Stimulus:
        """Spikes hide the state's low bits: an error there shows only at the threshold."""
        yield from super().patterns(rng)
        for steps in (2, 3, 4, LONG_RUN):
            yield from self.near_thresholds(rng, steps)

    def near_thresholds(self, rng: Random, steps: int, pause: int = 0) -> Stimulus:
        """Samples of so many random steps, then empty ones, of which the last is changed."""
        count = 1 + SEARCH_CYCLES // (2 * (steps + pause) * self.spec.step_cycles)
        kinds = [(self.random_step, self._strong_step)[n % 2] for n in range(count)]
        samples = np.array([[step(rng) for _ in range(steps)] for step in kinds])
        samples = np.pad(samples, ((0, 0), (0, pause), (0, 0)))
        return map(self.sample, self._at_the_threshold(samples).tolist())

    def _strong_step(self, rng: Random) -> Step:
        """Spikes in a row build up an adaptation, and bring the resets into play."""
        return draw(rng, span(self.spec.max_input // 2, self.spec.max_input), self.spec.neurons)

    def _at_the_threshold(self, samples: Array) -> Array:
        """Each sample twice: its last step just misses each threshold, and just hits it."""
        decisive = -1 - self.spec.current_is_late

        def ending_in(step: Array) -> Array:
            changed = samples.copy()
            changed[:, decisive] = step
            return changed

        low, high = (np.full_like(samples[:, -1], end) for end in ends(self.spec.input_range))
        unchanged = self.model(ending_in(low))[DATA_OUT][:, -1]
        for _ in range(self.spec.input.bits):
            middle = (low + high) // 2
            is_short = self.model(ending_in(middle))[DATA_OUT][:, -1] == unchanged
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return np.concatenate([ending_in(low), ending_in(high)])

    def plan(self) -> list[Point]:
        spec = self.spec

        def saturates(seen: Seen) -> bool:
            return layer_output(spec, np.array([self.steps_of(seen.beats)])).saturations > 0

        state = point("state", "corners", saturates=saturates, fits=lambda s: not saturates(s))
        return [
            *super().plan(),
            self.range_point(),
            state,
            parameter_point("many_spikes", spec.fire == "multi", False, True),
        ]


class Bench(NeuronBench[NeuronLayerSpec]):
    spec_type = NeuronLayerSpec
    waves: ClassVar = {"state": ("datapath_position", "datapath_step_ends", "results_tlast")}

    def examples(self, rng: Random) -> Stimulus:
        yield from super().examples(rng)
        for settings, steps, answer in WORKED:
            if NeuronLayerSpec.from_settings(settings) == self.spec:
                yield self.sample(steps, answer)

    def plan(self) -> list[Point]:
        spec = self.spec

        def matters(**without: Any) -> Callable[[Seen], bool]:
            def changes_an_output(seen: Seen) -> bool:
                plain = layer_output(
                    replace(spec, **without), np.array([self.steps_of(seen.beats)])
                )
                return values_in(seen.results) != plain.values.ravel().tolist()

            return changes_an_output

        history = point(
            "history",
            "examples",
            raised_threshold=matters(adaptation_step=None, adaptation_decay=None),
            late_current=matters(current_is_late=False),
        )
        return [
            *super().plan(),
            history,
            *(
                parameter_point(f"keeps_{name}", name in spec.states, False, True)
                for name in STATES
            ),
            parameter_point("fire", spec.fire, *FIRINGS),
            parameter_point("reset_rule", spec.reset, *RESETS),
            parameter_point("floor", bool(spec.floor), False, True),
            parameter_point("divides", bool(spec.divided_bits), False, True),
            parameter_point("repeats", bool(spec.most_repeats), False, True),
            parameter_point("divides_by_table", spec.divides_by_table, False, True),
            parameter_point("emits", spec.emits, *OUTPUTS),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        inputs = span(rng.choice((0, -draw_max_count(rng, 8))), draw_max_count(rng, 8))
        drawn = draw_neurons(rng, rng.choice((1, 2, 4, 6, 8, 30)), inputs)
        if drawn["fire"] == "multi":
            drawn |= rng.choice(({}, *_special_counts(rng, drawn)))
        return drawn | {"min_input": inputs[0], "max_input": inputs[-1]}
