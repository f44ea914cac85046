from dataclasses import dataclass
from functools import cached_property

from snnrtl.spec.base import parameter
from snnrtl.spec.pool import POOL_MODES
from snnrtl.spec.rules import Pair
from snnrtl.spec.shared.layer import SignedLayerSpec, Steps
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.spec.shared.raster import MOST_KERNEL_SIDE
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import sum_range

_SIDES = Pair(1, MOST_KERNEL_SIDE)


@dataclass(frozen=True, kw_only=True)
class PoolLayerSpec(MapLayerSpec, SignedLayerSpec):
    kernel: tuple[int, int] = parameter((2, 2), _SIDES, "rows x columns of the window")
    stride: tuple[int, int] = parameter((2, 2), _SIDES, "step between windows")
    mode: str = parameter("sum", POOL_MODES, "give each window's largest value, or its sum")

    @cached_property
    def output(self) -> Steps:
        values = sum_range(self.input_range, self.raster.taps if self.mode == "sum" else 1)
        return Steps(self.raster.windows * self.channels, self.channels, values)

    @property
    def stages(self) -> int:
        return max(1, tree_levels(self.raster.taps))

    @property
    def step_cycles(self) -> int:
        return self.raster.padded_pixels
