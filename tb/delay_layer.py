from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, islice
from random import Random
from typing import Any

from snnrtl.models.delay_layer import model
from snnrtl.spec.delay_layer import STAGES, DelayLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import draw
from snnrtl.tb.families.layers import LayerBench, Step, draw_divisor
from snnrtl.tb.pool_layer import draw_range

BEATS_HELD = 3
LONGEST_SAMPLE = 1 << 17  # beats
LONGEST_RANDOM_SAMPLE = 40  # steps


class Bench(LayerBench[DelayLayerSpec]):
    spec_type = DelayLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: model(self.spec)(samples)}

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        return BEATS_HELD

    @property
    def _longest(self) -> int:
        """The longest delay that a sample can show."""
        return min(max(self.spec.delays), LONGEST_SAMPLE // self.spec.input.beats)

    @property
    def caveat(self) -> str | None:
        is_cut = self._longest < max(self.spec.delays)
        return f"no sample lasts long enough for a delay over {self._longest}" if is_cut else None

    def examples(self, rng: Random) -> Stimulus:
        """Each value of a lone full step comes out after its own delay."""
        spec, steps = self.spec, range(self._longest + 2)
        delays = list(islice(cycle(spec.delays), spec.size))
        yield self.sample(
            [[spec.max_input * (step == 0)] * spec.size for step in steps],
            [[spec.max_input * (step == delay) for delay in delays] for step in steps],
        )

    def corners(self, rng: Random) -> Stimulus:
        """First a sample in which a count of its steps would wrap. It leaves the memory full."""
        spec = self.spec
        steps = (1 << self._longest.bit_length()) + 2
        yield self.sample([draw(rng, spec.input_range, spec.size) for _ in range(steps)])
        yield from super().corners(rng)

    def random_steps(self, rng: Random) -> list[Step]:
        most = min(2 * self._longest + 2, LONGEST_RANDOM_SAMPLE)
        return [self.random_step(rng) for _ in range(rng.randint(1, most))]

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        """Neither a sample's end nor its start costs a cycle."""
        samples = [self.sample([self.random_step(rng)]) for _ in range(2)]
        return [Deadline(samples, 2 * self.spec.step_cycles + STAGES, at_once=True)]

    def plan(self) -> list[Point]:
        spec = self.spec

        def outlasts(seen: Seen) -> bool:
            return len(seen.beats) > max(spec.delays) * spec.input.beats

        return [
            *super().plan(),
            point("length", "corners", within_a_delay=lambda s: not outlasts(s), longer=outlasts),
            parameter_point("signed", spec.min_input < 0, False, True),
            parameter_point("some_undelayed", 0 in spec.delays, False, True),
            parameter_point("varies_by_beat", spec.lanes % len(spec.delays) > 0, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, Any]:
        size, longest = rng.randint(1, 12), rng.choice((1, 3, 8, 20))
        return draw_range(rng) | {
            "size": size,
            "lanes": draw_divisor(rng, size),
            "delays": draw(rng, range(longest + 1), draw_divisor(rng, size)),
        }
