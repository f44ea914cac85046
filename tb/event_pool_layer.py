from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

from snnrtl.models.pool_layer import pool_maps
from snnrtl.spec.event_pool_layer import EventPoolLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.marks import tree_of
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import alone, some_lanes
from snnrtl.tb.families.layers import LayerBench, Step, values_in
from snnrtl.tb.pool_layer import draw_tiles, pooling_points, taps_on

CYCLES_THROUGH = 24


class Bench(LayerBench[EventPoolLayerSpec]):
    spec_type = EventPoolLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: pool_maps(self.spec, samples)}

    def cycles(self, transaction: Transaction) -> int:
        """A beat touches one word, which costs at most a cycle in each level, and its own."""
        following = len(transaction.beats) * (2 + len(tree_of(self.spec.row_words)))
        return min(following, super().cycles(transaction))

    @property
    def longest_silence(self) -> int:
        return super().longest_silence + CYCLES_THROUGH

    def examples(self, rng: Random) -> Stimulus:
        """A lone value comes out of its window. A negative one is no maximum beside zeros."""
        spec = self.spec
        for place in some_lanes(rng, spec.input.size):
            pixel, channel = divmod(place, spec.channels)
            for value in {spec.max_input, spec.min_input} - {0}:
                wins = value > 0 or spec.mode == "sum" or spec.raster.taps == 1
                answer = [
                    each
                    for tap in taps_on(spec, pixel)
                    for each in alone(spec.channels, channel, value * (wins and tap is not None))
                ]
                yield self.sample([alone(spec.input.size, place, value)], [answer])

    def extreme_steps(self, rng: Random) -> Iterable[Step]:
        """Two values that cancel in a sum; and the least everywhere, but for one pixel."""
        spec = self.spec
        size, least = spec.input.size, max(spec.min_input, -1)
        pair = alone(size, 0, 1)
        yield [least if n == spec.channels else value for n, value in enumerate(pair)]
        yield [0] * spec.channels + [spec.min_input] * (size - spec.channels)

    def paced(self, rng: Random) -> Stimulus:
        """Lone events leave no time to make up for a scan."""
        size = self.spec.input.size
        while True:
            yield self.sample([alone(size, rng.randrange(size), 1), [0] * size])
            yield self.sample([self.random_step(rng)])

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        samples = (
            self.sample([step]) for step in ([0] * self.spec.input.size, self.random_step(rng))
        )
        return [Deadline([each], self.cycles(each) + CYCLES_THROUGH) for each in samples]

    def plan(self) -> list[Point]:
        spec = self.spec

        def gives_nothing(seen: Seen) -> bool:
            return any(values_in(seen.beats)) and not any(values_in(seen.results))

        levels = min(len(tree_of(spec.row_words)), 3)
        return [
            *super().plan(),
            self.range_point(),
            *pooling_points(spec),
            point("events", "corners", give_nothing=gives_nothing),
            parameter_point("pixels_left_over", spec.raster.leaves_pixels, False, True),
            parameter_point("several_lanes", spec.lanes > 1, False, True),
            parameter_point("levels_of_marks", levels, 1, 2, 3),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, Any]:
        return draw_tiles(rng, 1)
