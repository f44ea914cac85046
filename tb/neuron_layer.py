from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar, TypeVar

import numpy as np

from snnrtl.models.network import layer_output
from snnrtl.spec.neuron_layer import FIRINGS, RESETS, NeuronLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.values import signed_bits, span
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Stimulus
from snnrtl.tb.common.layers import LayerBench, draw_divisor
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import draw, draw_max_count, ends

NeuronT = TypeVar("NeuronT", bound=NeuronLayerSpec)

LONG_RUN = 12
SEARCH_CYCLES = 6000


def draw_neurons(rng: Random, neurons: int, inputs: range, fires: bool = False) -> dict[str, Any]:
    """With thresholds that such inputs reach."""

    def each(low: int, high: int) -> tuple[int, ...]:
        return draw(rng, span(low, high), rng.choice((1, draw_divisor(rng, neurons))))

    fire = rng.choice(FIRINGS[: -1 if fires else None])
    reset = rng.choice({"multi": ("soft", "value"), "never": ("none",)}.get(fire, RESETS))
    fraction_bits, decay_bits = rng.randint(0, 3), rng.randint(0, 8)
    reach, one = max(2, inputs[-1] << fraction_bits >> rng.randint(0, 3)), 1 << decay_bits
    return {
        "neurons": neurons,
        "lanes": min(draw_divisor(rng, neurons) for _ in range(3)) if neurons < 9 else 1,
        "state_bits": signed_bits(span(0, 2 * reach)) + rng.randint(0, 4),
        "fraction_bits": fraction_bits,
        "decay_bits": decay_bits,
        "fire": fire,
        "reset": reset,
        "floor": each(-reach, 0) if fire != "never" and rng.random() < 0.3 else None,
        "max_count": draw_max_count(rng, 4),
        "threshold": each(1 + reach // 8, reach),
        "bias": rng.choice(((0,), each(-reach // 4, reach // 2))),
        "decay": rng.choice(((one,), (0,), each(one // 2, one), each(0, 2 * one))),
        "synapse_decay": rng.choice((None, None, each(0, one))),
        "rest": rng.choice(((0,), (0,), each(-2, 3))),
        "reset_value": rng.choice(((0,), each(-reach, reach))),
    }


class NeuronBench(LayerBench[NeuronT]):
    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: layer_output(self.spec, samples).values}

    def examples(self, rng: Random) -> Stimulus:
        """In a sample's first step there is only the input: it meets the threshold directly."""
        spec = self.spec
        for _ in range(LONG_RUN):
            step, answer = draw(rng, spec.input_range, spec.neurons), []
            for n, value in enumerate(step):
                own = {name: values[n % len(values)] for name, values in spec.constants.items()}
                level = value * 2**spec.fraction_bits + own["bias"]
                level = self._held(self._held(level, bool(spec.synapse_decay)) + own["rest"], True)
                threshold = own["threshold"]
                answers = {"never": level, "above": level > threshold, "at": level >= threshold}
                count = min(max(level, 0) // max(threshold, 1), spec.max_count)
                answer.append(int(answers.get(spec.fire, count)))
            yield self.sample([step], [answer])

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
        """Spikes hide the state's low bits, so it takes many steps for an error there to show."""
        yield from super().patterns(rng)
        for _ in range(1 + SEARCH_CYCLES // (LONG_RUN * self.spec.step_cycles)):
            yield self.sample([self.random_step(rng) for _ in range(LONG_RUN)])

    def plan(self) -> list[Point]:
        spec = self.spec

        def saturates(seen: Seen) -> bool:
            return layer_output(spec, np.array([self.steps_of(seen.beats)])).saturations > 0

        state = point("state", "corners", saturates=saturates, fits=lambda s: not saturates(s))
        return [
            *super().plan(),
            self.range_point(),
            state,
            parameter_point("synapse", spec.keeps_current, False, True),
            parameter_point("many_spikes", spec.fire == "multi", False, True),
        ]


class Bench(NeuronBench[NeuronLayerSpec]):
    spec_type = NeuronLayerSpec
    waves: ClassVar = {"state": ("datapath_position", "datapath_step_ends", "datapath_ends_sample")}

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            parameter_point("fire", spec.fire, *FIRINGS),
            parameter_point("reset", spec.reset, *RESETS),
            parameter_point("floor", bool(spec.floor), False, True),
            parameter_point("stateless", not spec.keeps_potential, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        inputs = span(rng.choice((0, -draw_max_count(rng, 8))), draw_max_count(rng, 8))
        drawn = draw_neurons(rng, rng.choice((1, 2, 4, 6, 8, 30)), inputs)
        return drawn | {"min_input": inputs[0], "max_input": inputs[-1]}
