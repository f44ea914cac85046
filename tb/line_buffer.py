from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from random import Random
from typing import ClassVar

from snnrtl.models.line_buffer import windows
from snnrtl.spec.line_buffer import LineBufferSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.stimulus import draw, ends
from snnrtl.tb.families.images import (
    check_image_cost,
    draw_raster,
    in_rows,
    pattern_images,
    pixels_for_windows,
)

MOST_VALUES_AN_IMAGE = 25_000_000
WINDOWS_HELD = 3


class Bench(BlockBench[LineBufferSpec]):
    spec_type = LineBufferSpec
    waves: ClassVar = {
        "scan": tuple(
            f"datapath_window_scanned_columns_{axis}_{signal}"
            for axis in "yx"
            for signal in ("position", "in_image", "ends_window")
        )
    }

    def __init__(self, spec: LineBufferSpec) -> None:
        super().__init__(spec)
        window_values = spec.raster.windows * spec.raster.taps * spec.channels
        check_image_cost(self._values + window_values, MOST_VALUES_AN_IMAGE, "values")

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        spec = self.spec
        image = in_rows([beat["pixel"] for beat in beats], spec.width)
        end = spec.raster.windows - 1
        return {
            DATA_OUT: [
                {"window": tuple(chain(*pixels)), "last": int(n == end)}
                for n, pixels in enumerate(windows(spec.raster, image, (0,) * spec.channels))
            ]
        }

    def cycles(self, transaction: Transaction) -> int:
        return self.spec.raster.padded_pixels

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        return pixels_for_windows(self.spec.raster, WINDOWS_HELD)

    @property
    def longest_silence(self) -> int:
        return self.spec.raster.padded_pixels - self.spec.height * self.spec.width

    @property
    def longest_answer(self) -> int:
        return self.longest_silence

    def examples(self, rng: Random) -> Stimulus:
        """Every value differs from its neighbours, so a misplaced one shows."""
        yield self._image([n % len(self.spec.value_range) for n in range(self._values)])

    def corners(self, rng: Random) -> Stimulus:
        """Black after white shows any pixel that one image leaves for the next."""
        return (self._image([end] * self._values) for end in reversed(ends(self.spec.value_range)))

    def patterns(self, rng: Random) -> Stimulus:
        spec = self.spec
        for image in pattern_images(spec.height, spec.width, spec.value_bits):
            yield self._image([value for value in image for _ in range(spec.channels)])

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            yield self._image(draw(rng, self.spec.value_range, self._values))

    def plan(self) -> list[Point]:
        spec, top = self.spec, self.spec.value_range[-1]
        return [
            point(
                CORNER,
                "corners",
                black=lambda seen: not any(any(beat["pixel"]) for beat in seen.beats),
                white=lambda seen: all(min(beat["pixel"]) == top for beat in seen.beats),
            ),
            parameter_point("padded", any(spec.padding), False, True),
            parameter_point("strided", spec.stride != (1, 1), False, True),
            parameter_point("square", spec.kernel[0] == spec.kernel[1], False, True),
            parameter_point("channels", spec.channels, 1, 2),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        sizes = {"channels": rng.randint(1, 3), "value_bits": rng.randint(4, 10)}
        return draw_raster(rng, 10) | sizes

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        shape = ("N", spec.height, spec.width, spec.channels)
        pixels = take(arrays, "images", shape, spec.value_range).reshape(-1, spec.channels)
        return [Batch({"pixel": pixels}, spec.height * spec.width)]

    def to_arrays(self, columns: Columns) -> Arrays:
        spec = self.spec
        shape = (-1, *spec.raster.shape, *spec.kernel, spec.channels)
        return {"windows": columns[DATA_OUT]["window"].reshape(shape)}

    @property
    def _values(self) -> int:
        return self.spec.height * self.spec.width * self.spec.channels

    def _image(self, values: Sequence[int]) -> Transaction:
        pixels = in_rows(values, self.spec.channels)
        return Transaction([{"pixel": tuple(pixel)} for pixel in pixels])
