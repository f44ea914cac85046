from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from snnrtl.models.readout_layer import read_out
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.readout_layer import STAGES, ReadoutLayerSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import alone, draw, ends
from snnrtl.tb.families.layers import LayerBench, Step, draw_divisor
from snnrtl.tb.global_pool_layer import RESULTS_HELD
from snnrtl.tb.pool_layer import draw_pooling

LONGEST_SAMPLE = 1 << 13  # beats
LONGEST_RANDOM_SAMPLE = 24  # steps


class Bench(LayerBench[ReadoutLayerSpec]):
    spec_type = ReadoutLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: read_out(self.spec, samples)}

    def cycles(self, transaction: Transaction) -> int:
        return len(transaction.beats) + self.spec.output.beats

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        """It goes on until it holds its results, and then takes one more beat if it can."""
        samples, more = divmod(RESULTS_HELD, self.spec.output.beats)
        whole = traffic[: samples + (more > 0)]
        return sum(len(each.beats) for each in whole) + (not more and len(traffic) > samples)

    @property
    def _reach(self) -> int:
        """The most steps that a sample gets."""
        return max(2, LONGEST_SAMPLE // self.spec.input.beats)

    @property
    def caveat(self) -> str | None:
        is_cut = self._reach <= self.spec.stop
        return f"no sample lasts more than {self._reach} steps" if is_cut else None

    def examples(self, rng: Random) -> Stimulus:
        """One value stands out, just inside and just outside each end of the steps that count."""
        spec, length = self.spec, min(self.spec.stop + 1, self._reach)
        rest = spec.min_input if spec.mode == "max" else 0
        for step in sorted({spec.first - 1, spec.first, spec.stop - 1, spec.stop} - {-1}):
            peak, steps = alone(spec.size, step % spec.size, spec.max_input, rest), range(length)
            flat = [rest] * spec.size
            answer = peak if step in steps[spec.first : spec.stop] else flat
            yield self.sample(
                [peak if n == step else flat for n in steps],
                [answer if length > spec.first else [0] * spec.size],
            )

    def corners(self, rng: Random) -> Stimulus:
        """Also each end of the range throughout, and so many steps that their count would wrap."""
        spec = self.spec
        yield from super().corners(rng)
        for value in ends(spec.input_range):
            yield self.sample([[value] * spec.size] * min(spec.stop, self._reach))
        steps = min((1 << spec.stop.bit_length()) + spec.stop, self._reach)
        yield self.sample([draw(rng, spec.input_range, spec.size) for _ in range(steps)])

    def random_steps(self, rng: Random) -> list[Step]:
        most = min(self.spec.stop + 2, LONGEST_RANDOM_SAMPLE, self._reach)
        return [self.random_step(rng) for _ in range(rng.randint(1, most))]

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        sample = self.sample(self.random_steps(rng))
        return [Deadline([sample], self.cycles(sample) + STAGES, at_once=True)]

    def plan(self) -> list[Point]:
        spec = self.spec

        def steps(seen: Seen) -> int:
            return len(seen.beats) // spec.input.beats

        return [
            *super().plan(),
            self.range_point(),
            parameter_point("mode", spec.mode, "sum", "max"),
            parameter_point("signed", spec.min_input < 0, False, True),
            point(
                "ends",
                "corners",
                too_early=lambda seen: steps(seen) <= spec.first,
                within=lambda seen: spec.first < steps(seen) < spec.stop,
                at_stop=lambda seen: steps(seen) == spec.stop,
                later=lambda seen: steps(seen) > spec.stop,
            ),
            parameter_point("one_beat", spec.input.beats == 1, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, Any]:
        size, first = rng.randint(1, 8), rng.choice((0, rng.randint(1, 4)))
        steps = {"first": first, "stop": first + rng.randint(1, 5)}
        return draw_pooling(rng) | steps | {"size": size, "lanes": draw_divisor(rng, size)}
