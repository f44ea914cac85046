from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from snnrtl.models.global_pool_layer import pool_channels
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import alone, some_lanes
from snnrtl.tb.families.layers import LayerBench, draw_divisor
from snnrtl.tb.pool_layer import draw_pooling, pooling_points

RESULTS_HELD = 3


class Bench(LayerBench[GlobalPoolLayerSpec]):
    spec_type = GlobalPoolLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: pool_channels(self.spec, samples)}

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        spec = self.spec
        steps, more = divmod(RESULTS_HELD - 1, spec.output.beats)
        return (steps + 1) * spec.input.beats - spec.output.beats + more + 1

    def examples(self, rng: Random) -> Stimulus:
        """One value stands out, in its own channel alone: from zeros, or from the least value."""
        spec, top = self.spec, self.spec.max_input
        rest = spec.min_input if spec.mode == "max" else 0
        for place in some_lanes(rng, spec.input.size):
            answer = alone(spec.channels, place % spec.channels, top, rest)
            yield self.sample([alone(spec.input.size, place, top, rest)], [answer])

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        return [Deadline([self.sample([self.random_step(rng)])], self.spec.step_cycles + 1)]

    def plan(self) -> list[Point]:
        beats = self.spec.output.beats
        kept_in = "accumulators" if beats == 1 else "registers" if beats <= 3 else "ram"
        return [
            *super().plan(),
            self.range_point(),
            *pooling_points(self.spec),
            parameter_point("totals_in", kept_in, "accumulators", "registers", "ram"),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, Any]:
        channels = rng.randint(1, 8)
        sizes = {"pixels": rng.randint(1, 6), "channels": channels}
        return draw_pooling(rng) | sizes | {"lanes": draw_divisor(rng, channels)}
