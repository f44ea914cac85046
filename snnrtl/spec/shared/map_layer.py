"""A layer whose window slides over a map, one pixel with all its channels to a beat."""

from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.line_buffer import MOST_WINDOW_BITS
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, LayerSpec, Steps
from snnrtl.spec.shared.raster import MOST_PIXELS_A_SIDE, RasterSpec


@dataclass(frozen=True, kw_only=True)
class MapLayerSpec(RasterSpec, LayerSpec):
    height: int = parameter(4, Whole(1, MOST_PIXELS_A_SIDE), "rows of the input map")
    width: int = parameter(6, Whole(1, MOST_PIXELS_A_SIDE), "columns of the input map")
    channels: int = parameter(2, Whole(1, MOST_LANES), "values in an input pixel")

    def check(self) -> None:
        RasterSpec.check(self)
        LayerSpec.check(self)
        if (bits := self.window_size * self.input.bits) > MOST_WINDOW_BITS:
            raise InputError(
                f"a window would take {bits:,} bits; allowed: at most {MOST_WINDOW_BITS:,}"
            )

    @property
    def window_size(self) -> int:
        return self.raster.taps * self.channels

    @cached_property
    def input(self) -> Steps:
        return Steps(self.height * self.width * self.channels, self.channels, self.input_range)

    @property
    def burst(self) -> int:
        return self.output.beats // self.raster.rows.windows if self.stride != (1, 1) else 0
