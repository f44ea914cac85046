from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

from snnrtl.models.conv_layer import convolve_maps
from snnrtl.models.line_buffer import windows
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Deadline, Stimulus
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import alone, draw_max_count, some_lanes
from snnrtl.tb.dense_layer import bank_points, draw_banks, draw_weights
from snnrtl.tb.families.images import draw_raster, in_rows
from snnrtl.tb.families.layers import LayerBench, Step, by_sign, draw_divisor
from snnrtl.tb.pool_layer import raster_points, taps_on

_KERNELS_AT_THEIR_ENDS = 4
_REGISTERS = 7  # that a window passes, beside the tables' stages


def draw_kernels(
    rng: Random, raster: Mapping[str, Any], channels: int, kernels: int = 0
) -> dict[str, Any]:
    groups = draw_divisor(rng, channels)
    kernels, (rows, columns) = kernels or groups * rng.randint(1, 2), raster["kernel"]
    drawn = {**raster, **draw_weights(rng, kernels * rows * columns * channels // groups)} | {
        "channels": channels,
        "groups": groups,
        "kernels": kernels,
        "radix": rng.choice((2, 2, 4, 16)),
        "tables": rng.choice(("luts", "luts", "ram")),
        "output_lanes": rng.choice((None, draw_divisor(rng, kernels))),
        "packing": rng.choice(("none", "none", "xc7")),
    }
    return drawn | _draw_memory(rng, channels, kernels) if rng.random() < 0.5 else drawn


def _draw_memory(rng: Random, channels: int, kernels: int) -> dict[str, Any]:
    """The parameters of weights in memory."""
    lanes, input_lanes = draw_divisor(rng, kernels), draw_divisor(rng, channels)
    return draw_banks(rng, input_lanes) | {
        "parallel": lanes * rng.randint(1, kernels // lanes),
        "input_lanes": rng.choice((None, input_lanes)),
        "output_lanes": lanes,
    }


class Bench(LayerBench[ConvLayerSpec]):
    spec_type = ConvLayerSpec

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: convolve_maps(self.spec, samples)}

    def examples(self, rng: Random) -> Stimulus:
        """One count alone gives, in each window, the weight that lies on it."""
        spec, top = self.spec, self.spec.max_input
        rows = enumerate(spec.rows.tolist())
        kernels = [dict(zip(spec.taps_of(n), row, strict=True)) for n, row in rows]
        for place in some_lanes(rng, spec.input.size)[: 1 + 2000 // spec.step_cycles]:
            pixel, channel = divmod(place, spec.channels)
            answer = [
                0 if tap is None else top * kernel.get(tap * spec.channels + channel, 0)
                for tap in taps_on(spec, pixel)
                for kernel in kernels
            ]
            yield self.sample([alone(spec.input.size, place, top)], [answer])

    def extreme_steps(self, rng: Random) -> Iterable[Step]:
        """In the window that has the least padding."""
        spec = self.spec
        numbered = in_rows(range(spec.height * spec.width), spec.width)
        pixels = min(windows(spec.raster, numbered, -1), key=lambda window: window.count(-1))
        for n in range(min(spec.kernels, _KERNELS_AT_THEIR_ENDS)):
            for counts in by_sign([spec.rows[n].tolist()], spec.max_input):
                step = [0] * spec.input.size
                for tap, count in zip(spec.taps_of(n), counts, strict=True):
                    if (pixel := pixels[tap // spec.channels]) >= 0:
                        step[pixel * spec.channels + tap % spec.channels] = count
                yield step

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        """On lookup units, a window takes only the digits that its largest count has."""
        spec = self.spec
        if spec.parallel or spec.digits.places == 1:
            return
        size, beats = spec.input.size, spec.kernels // spec.output.lanes
        for place in some_lanes(rng, spec.digits.places)[: 1 + 500 // spec.step_cycles]:
            count = 1 << place * spec.digits.bits
            steps = [[count] * size, alone(size, rng.randrange(size), count), [0] * size]
            cycles = len(steps) * spec.raster.padded_pixels + spec.lookup_stages + _REGISTERS
            for step in steps:
                largest = [max(pixel) for pixel in in_rows(step, spec.channels)]
                for window in windows(spec.raster, in_rows(largest, spec.width), 0):
                    cycles += max(place + 1 if any(window) else 1, beats) - 1
            yield Deadline([self.sample(steps)], cycles)

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            self.range_point(),
            *raster_points(spec),
            *bank_points(spec),
            parameter_point("stored_windows", spec.input_lanes is not None, False, True),
            parameter_point("counts", spec.max_input > 1, False, True),
            parameter_point("grouped", spec.groups > 1, False, True),
            parameter_point("in_ram", spec.tables == "ram" and not spec.parallel, False, True),
            parameter_point("accumulators", spec.parallel is not None, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        drawn = draw_kernels(rng, draw_raster(rng, 5), rng.randint(1, 3))
        return drawn | {"max_input": draw_max_count(rng, 5)}
