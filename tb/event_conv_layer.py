from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, count
from random import Random
from typing import ClassVar

from snnrtl.models.line_buffer import windows
from snnrtl.spec.event_conv_layer import EventConvLayerSpec
from snnrtl.tb import conv_layer
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import draw_max_count
from snnrtl.tb.dense_layer import draw_weights
from snnrtl.tb.families.gathering import GatherBench, draw_gathering
from snnrtl.tb.families.images import draw_raster, in_rows
from snnrtl.tb.families.layers import Step, draw_divisor
from snnrtl.tb.pool_layer import raster_points


class Bench(GatherBench[EventConvLayerSpec], conv_layer.Bench):
    spec_type = EventConvLayerSpec  # type: ignore[assignment]
    waves: ClassVar = {
        "columns": tuple(f"datapath_columns_{wire}" for wire in ("tvalid", "pixel", "length")),
        "windows": tuple(f"datapath_windows_{wire}" for wire in ("tvalid", "tready", "number")),
    }

    def windows_of(self, step: Step) -> Iterable[Sequence[int]]:
        spec = self.spec
        pixels = in_rows(list(in_rows(step, spec.channels)), spec.width)
        return (list(chain(*each)) for each in windows(spec.raster, pixels, [0] * spec.channels))

    def search_cycles(self, step: Step) -> int:
        spec, (height, width) = self.spec, self.spec.kernel
        rows = defaultdict[int, set[int]](set)
        for row, column in {
            divmod(n // spec.channels, spec.width) for n in compress(count(), step)
        }:
            for down in range(height):
                rows[row + down].add(column)
        return sum(
            spec.sweep_cycles(len(own), len({n + right for n in own for right in range(width)}))
            for own in rows.values()
        )

    def plan(self) -> list[Point]:
        spec = self.spec
        banks = (
            "one" if spec.banks == 1 else "a_row_each" if spec.banks == spec.kernel[0] else "some"
        )
        return [
            *self.gathering_points(),
            *raster_points(spec),
            parameter_point("banks", banks, "one", "some", "a_row_each"),
            parameter_point("grouped", spec.groups > 1, False, True),
            parameter_point("one_row", spec.kernel[0] == 1, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        raster, channels = draw_raster(rng, 5), rng.randint(1, 3)
        groups, (rows, columns) = draw_divisor(rng, channels), raster["kernel"]
        kernels = groups * rng.randint(1, 4)
        return {
            **raster,
            **draw_weights(rng, kernels * rows * columns * channels // groups),
            **draw_gathering(rng, kernels, draw_max_count(rng, 3)),
            "channels": channels,
            "groups": groups,
            "kernels": kernels,
            "banks": rng.randint(1, rows),
            "backlog": rng.choice((1, 3, 31)),
        }
