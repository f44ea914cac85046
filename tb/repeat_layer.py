from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from snnrtl.models.repeat_layer import model
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.repeat_layer import STAGES, RepeatLayerSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import alone, some_lanes
from snnrtl.tb.families.layers import LayerBench, draw_divisor
from snnrtl.tb.pool_layer import draw_range

STEPS_HELD = 2


class Bench(LayerBench[RepeatLayerSpec]):
    spec_type = RepeatLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: model(self.spec)(samples)}

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        return STEPS_HELD * self.spec.input.beats

    def examples(self, rng: Random) -> Stimulus:
        """All repeats of one step come before the next step."""
        spec, silence = self.spec, [0] * self.spec.size
        for place in some_lanes(rng, spec.size)[: 1 + 2000 // spec.step_cycles]:
            step = alone(spec.size, place, spec.max_input)
            yield self.sample([step, silence], [*[step] * spec.steps, *[silence] * spec.steps])

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        """Only the first step costs the time in which it enters."""
        spec, samples = self.spec, [self.sample([self.random_step(rng)]) for _ in range(3)]
        cycles = spec.input.beats + len(samples) * spec.step_cycles + STAGES
        return [Deadline(samples, cycles, at_once=True)]

    def plan(self) -> list[Point]:
        return [
            *super().plan(),
            parameter_point("one_beat", self.spec.input.beats == 1, False, True),
            parameter_point("signed", self.spec.min_input < 0, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, Any]:
        size, steps = rng.randint(1, 9), rng.randint(1, 5)
        return draw_range(rng) | {"size": size, "steps": steps, "lanes": draw_divisor(rng, size)}
