from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from snnrtl.models.line_buffer import windows
from snnrtl.models.pool_layer import pool_maps
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import alone, draw_max_count, some_lanes
from snnrtl.tb.families.images import draw_raster, in_rows, pixels_for_windows
from snnrtl.tb.families.layers import LayerBench, draw_divisor

WINDOWS_HELD = 4
TOTALS_HELD = 3  # beats, with `lanes`


def taps_on(spec: MapLayerSpec, pixel: int) -> list[int | None]:
    """For each window, the tap that lies on this pixel, if one does."""
    numbered = in_rows(range(spec.height * spec.width), spec.width)
    found = windows(spec.raster, numbered, -1)
    return [window.index(pixel) if pixel in window else None for window in found]


def raster_points(spec: MapLayerSpec) -> list[Point]:
    return [
        parameter_point("padded", any(spec.padding), False, True),
        parameter_point("square", spec.kernel[0] == spec.kernel[1], False, True),
        parameter_point("pixels_left_over", spec.raster.leaves_pixels, False, True),
    ]


def pooling_points(spec: PoolLayerSpec | GlobalPoolLayerSpec) -> list[Point]:
    kind = f"{spec.mode}_of_{'currents' if spec.min_input < 0 else 'spikes'}"
    kinds = ("sum_of_spikes", "sum_of_currents", "max_of_spikes", "max_of_currents")
    return [parameter_point("pooling", kind, *kinds)]


def draw_range(rng: Random) -> dict[str, Any]:
    most, least = draw_max_count(rng, 10), -draw_max_count(rng, 10)
    return {"max_input": most, "min_input": rng.choice((0, least))}


def draw_pooling(rng: Random) -> dict[str, Any]:
    return draw_range(rng) | {"mode": rng.choice(("sum", "max"))}


def draw_tiles(rng: Random, most_left_over: int) -> dict[str, Any]:
    """Windows that abut, and lanes."""
    kernel, channels = (rng.randint(1, 3), rng.randint(1, 3)), rng.choice((1, 2, 3, 4, 6, 16))
    height, width = (side * rng.randint(1, 3) + rng.randint(0, most_left_over) for side in kernel)
    shape = {"height": height, "width": width, "kernel": kernel, "stride": kernel}
    return shape | draw_pooling(rng) | {"channels": channels, "lanes": draw_divisor(rng, channels)}


class Bench(LayerBench[PoolLayerSpec]):
    spec_type = PoolLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: pool_maps(self.spec, samples)}

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        spec = self.spec
        held = TOTALS_HELD if spec.lanes else WINDOWS_HELD + spec.raster.leaves_pixels
        steps, more = divmod(held - 1, spec.output.beats)
        window, part = divmod(more, spec.pixel_beats)
        pixels = pixels_for_windows(spec.raster, window + 1)
        return steps * spec.input.beats + (pixels - 1) * spec.pixel_beats + part + 1

    def examples(self, rng: Random) -> Stimulus:
        """One value comes out of each window that covers it. In a maximum, no padding does."""
        spec, top = self.spec, self.spec.max_input
        rest = spec.min_input if spec.mode == "max" else 0
        for place in some_lanes(rng, spec.input.size):
            pixel, channel = divmod(place, spec.channels)
            pixels = [
                alone(spec.channels, channel, rest if tap is None else top, rest)
                for tap in taps_on(spec, pixel)
            ]
            answer = [value for each in pixels for value in each]
            yield self.sample([alone(spec.input.size, place, top, rest)], [answer])

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        spec = self.spec
        last_sum = spec.step_cycles + spec.stages + 1 + spec.raster.leaves_pixels
        return [Deadline([self.sample([self.random_step(rng)])], last_sum) for _ in range(3)]

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            self.range_point(),
            *raster_points(spec),
            *pooling_points(spec),
            parameter_point("tiles", spec.lanes is not None, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, Any]:
        if rng.random() < 0.4:
            return draw_tiles(rng, 0)
        return draw_raster(rng, 7) | draw_pooling(rng) | {"channels": rng.randint(1, 3)}
