import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snnrtl.models.pipeline import process
from snnrtl.spec.pipeline import FEATURES_OUT, PACKETS_OUT, SPIKES_OUT, PipelineSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.values import signed_range
from snnrtl.tb.common.arrays import Array, Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, parameter_point, point
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.stimulus import WORKED_COUNTS, draw, draw_arrangement, draw_max_count
from snnrtl.tb.families.images import (
    check_image_cost,
    draw_raster,
    fashion_mnist,
    in_rows,
    pattern_images,
    pixels_for_windows,
)
from snnrtl.tb.families.packets import (
    clear_invalid_segments,
    draw_format,
    event_array,
    packet_array,
    packet_beats,
    target_beats,
)

MOST_BEATS_AN_IMAGE = 4_000_000
WINDOWS_HELD = 5


def numpy_convolution(spec: PipelineSpec, image: Array) -> Array:
    """A second opinion on the model, as (row, column, channel)."""
    padded = np.pad(image.astype(np.int64), [(side, side) for side in spec.padding])
    windows = sliding_window_view(padded, spec.kernel)[:: spec.stride[0], :: spec.stride[1]]
    kernels = np.reshape(spec.weights, (-1, *spec.kernel))
    features: Array = np.einsum("yxij,cij->yxc", windows, kernels)
    return features


def image(pixels: Sequence[int]) -> Transaction:
    return Transaction([{"count": count} for count in pixels])


def frame(field: str, values: Sequence[tuple[int, ...]]) -> list[Beat]:
    return [{field: value, "last": int(n == len(values) - 1)} for n, value in enumerate(values)]


class Bench(BlockBench[PipelineSpec]):
    spec_type = PipelineSpec
    waves: ClassVar = {
        "channel 0": (
            "conv_kernels_planes_tlast",
            "conv_kernels_kernel0_total",
            "conv_kernels_shift_add_lane0_state",
            "fire_pool0_result",
        ),
        "aggregator": (
            "targets_tvalid",
            "targets_tlast",
            "aggregator_joins",
            "aggregator_ring_lane",
        ),
    }

    def __init__(self, spec: PipelineSpec) -> None:
        super().__init__(spec)
        beats = self._pixels + spec.raster.windows * len(spec.kernels) // 4 + self._most_targets
        check_image_cost(beats, MOST_BEATS_AN_IMAGE, "beats")

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        spec = self.spec
        counts = in_rows([beat["count"] for beat in beats], spec.width)
        stages = process(spec, counts)
        direct = numpy_convolution(spec, np.array(counts)).reshape(spec.raster.windows, -1)
        if not np.array_equal(direct, stages.features):
            raise BenchFailure("the model's convolution differs from numpy's")
        return {
            FEATURES_OUT: frame("features", stages.features),
            SPIKES_OUT: frame("spikes", stages.spikes),
            PACKETS_OUT: [beat for each in stages.packets for beat in packet_beats(spec, each)],
            DATA_OUT: [beat for each in stages.events for beat in target_beats(each)],
        }

    def without_free_bits(self, beat: Beat) -> Beat:
        return clear_invalid_segments(self.spec, beat)

    def cycles(self, transaction: Transaction) -> int:
        """b for each window, 1 for each other pixel; and unless nothing can fire, all fan-out."""
        spec, raster = self.spec, self.spec.raster
        silent = spec.threshold > 0 and not any(beat["count"] for beat in transaction.beats)
        convolution = raster.padded_pixels + raster.windows * (spec.count_bits - 1)
        return convolution + (0 if silent else self._most_targets)

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        return pixels_for_windows(self.spec.raster, WINDOWS_HELD)

    @property
    def longest_silence(self) -> int:
        return self.spec.raster.padded_pixels - self._pixels

    @property
    def longest_answer(self) -> int:
        return self.cycles(image([1]))

    def directed(self) -> dict[str, Callable[[Random], Stimulus]]:
        return {"fashion_mnist": self.real_images, **super().directed()}

    def real_images(self, rng: Random) -> Stimulus:
        """Three of the shipped images, resampled if the block's are another size."""
        spec, shipped = self.spec, fashion_mnist()
        for name in rng.sample(list(shipped), 3):
            ys, xs = (np.arange(size) * 28 // size for size in (spec.height, spec.width))
            counts = shipped[name][np.ix_(ys, xs)].astype(np.int64) * spec.max_count // 255
            yield image(counts.ravel().tolist())

    def paced(self, rng: Random) -> Stimulus:
        """Only on a black image does `cycles` leave no slack."""
        return [image([0] * self._pixels), image(draw(rng, self.spec.count_range, self._pixels))]

    def examples(self, rng: Random) -> Stimulus:
        """Bands of the worked counts."""
        counts = [min(count, self.spec.max_count) for count, _ in WORKED_COUNTS]
        yield image([counts[n * len(counts) // self._pixels] for n in range(self._pixels)])

    def corners(self, rng: Random) -> Stimulus:
        """Tiles that drive each kernel to its largest and its smallest sum; then all and none."""
        spec = self.spec
        tiles = [
            np.reshape([sign * weight > 0 for weight in kernel], spec.kernel)
            for kernel in spec.kernels
            for sign in (1, -1)
        ]
        strip = np.hstack([*tiles, np.ones(spec.kernel, bool), np.zeros(spec.kernel, bool)])
        ys, xs = np.indices((spec.height, spec.width))
        band, y = np.divmod(ys, spec.kernel[0])
        x = (xs + band * (spec.width - spec.width % spec.kernel[1])) % strip.shape[1]
        yield image((strip[y, x] * spec.max_count).ravel().tolist())

    def patterns(self, rng: Random) -> Stimulus:
        spec = self.spec
        full_planes = (spec.max_count + 1).bit_length() - 1
        return map(image, pattern_images(spec.height, spec.width, full_planes))

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            yield image(draw(rng, self.spec.count_range, self._pixels))

    def plan(self) -> list[Point]:
        spec = self.spec

        def fired(seen: Seen) -> list[int]:
            return [sum(beat["spikes"]) for beat in seen.outputs[SPIKES_OUT]]

        def reaches(seen: Seen, sign: int) -> bool:
            most = spec.max_count * sum(w for w in spec.kernels[0] if sign * w > 0)
            return any(beat["features"][0] == most for beat in seen.outputs[FEATURES_OUT])

        return [
            point(
                CORNER,
                "corners",
                lowest_feature=lambda seen: reaches(seen, -1),
                highest_feature=lambda seen: reaches(seen, 1),
            ),
            point(
                "spikes",
                "fashion_mnist",
                silent_position=lambda seen: 0 in fired(seen),
                several_channels_at_once=lambda seen: max(fired(seen)) > 1,
                first_position=lambda seen: fired(seen)[0],
                last_position=lambda seen: fired(seen)[-1],
                over_several_packets=lambda seen: len(seen.outputs[PACKETS_OUT]) > sum(fired(seen)),
            ),
            parameter_point("pool_mode", spec.pool_mode, "max", "sum"),
            parameter_point("padded", any(spec.padding), False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        raster = draw_raster(rng, 8)
        taps, bits = math.prod(raster["kernel"]), rng.randint(2, 8)
        return (
            raster
            | draw_format(rng)
            | {
                "weights": draw(rng, signed_range(bits), taps * rng.randint(1, 3)),
                "weight_bits": bits,
                "max_count": draw_max_count(rng, 6),
                "arrangement": draw_arrangement(rng, taps),
                "packing": rng.choice(("none", "xc7")),
                "pool": (rng.randint(1, 2), rng.randint(1, 3)),
                "pool_mode": rng.choice(("max", "sum")),
                "threshold": rng.randint(-2, 20),
                "fan_out": rng.choice((1, 3, 3, 5)),
                "tile": rng.randint(1, 3),
                "capacity": rng.randint(1, 6),
            }
        )

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        images = take(arrays, "images", ("N", spec.height, spec.width), spec.count_range)
        return [Batch({"count": images.ravel()}, self._pixels)]

    def to_arrays(self, columns: Columns) -> Arrays:
        spec, channels = self.spec, len(self.spec.kernels)
        features = columns[FEATURES_OUT]["features"].reshape(-1, *spec.raster.shape, channels)
        spikes = columns[SPIKES_OUT]["spikes"].reshape(-1, *spec.pool_raster.shape, channels)
        return {
            "features": np.moveaxis(features, -1, 1),
            "spikes": np.moveaxis(spikes, -1, 1),
            "packets": packet_array(spec, columns[PACKETS_OUT]),
            "events": event_array(columns[DATA_OUT]),
        }

    @property
    def _most_targets(self) -> int:
        spec = self.spec
        return spec.pool_raster.windows * len(spec.kernels) * spec.fan_out**2

    @property
    def _pixels(self) -> int:
        return self.spec.height * self.spec.width
