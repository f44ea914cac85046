from collections.abc import Iterable, Mapping
from random import Random
from typing import ClassVar

from snnrtl.models.slice_layer import model
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.slice_layer import SliceLayerSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import alone, draw_max_count, some_lanes
from snnrtl.tb.families.layers import LayerBench

CYCLES_THROUGH = 2


class Bench(LayerBench[SliceLayerSpec]):
    spec_type = SliceLayerSpec
    waves: ClassVar = {"slice": ("datapath_position", "datapath_is_kept")}

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: model(self.spec)(samples)}

    def examples(self, rng: Random) -> Stimulus:
        """One value alone comes out `start` places earlier, or not at all."""
        spec, top = self.spec, self.spec.max_input
        edges = spec.start - 1, spec.start, spec.stop - 1, spec.stop
        for place in (*some_lanes(rng, spec.size), *(n for n in edges if 0 <= n < spec.size)):
            answer = [top * (n + spec.start == place) for n in range(spec.outputs)]
            yield self.sample([alone(spec.size, place, top)], [answer])

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        last_beat = self.spec.step_cycles - 1 + CYCLES_THROUGH
        return [Deadline([self.sample([self.random_step(rng)])], last_beat)]

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            self.range_point(),
            parameter_point("drops_the_first", spec.start > 0, False, True),
            parameter_point("drops_the_last", spec.stop < spec.size, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        lanes, (before, after) = rng.randint(1, 3), rng.choices((0, 0, 1, 4), k=2)
        start, outputs = before * lanes, rng.randint(1, 4) * lanes
        return {
            "size": start + outputs + after * lanes,
            "start": start,
            "outputs": outputs,
            "lanes": lanes,
            "min_input": rng.choice((0, -draw_max_count(rng, 8))),
            "max_input": draw_max_count(rng, 8),
        }
