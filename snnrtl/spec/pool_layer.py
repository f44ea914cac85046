from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.pool import POOL_MODES
from snnrtl.spec.rules import Pair, Whole
from snnrtl.spec.shared.layer import MOST_LANES, SignedLayerSpec, Steps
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
    lanes: int | None = parameter(
        None,
        Whole(1, MOST_LANES),
        "channels in a beat, for windows that tile the map; else all, through a line buffer",
        hardware=True,
    )

    def check(self) -> None:
        if self.channels % (self.lanes or 1):
            raise InputError(
                f"lanes is {self.lanes}; allowed: a divisor of the {self.channels} channels"
            )
        super().check()
        self._check_windows()

    def _check_windows(self) -> None:
        if self.lanes and (not self.windows_abut or self.raster.leaves_pixels):
            raise InputError(
                "lanes needs windows that tile the map: a stride equal to the kernel, no padding, "
                "and no pixel left over. Leave out lanes"
            )

    @property
    def windows_abut(self) -> bool:
        return self.kernel == self.stride and not any(self.padding)

    @cached_property
    def input(self) -> Steps:
        return super().input._replace(lanes=self.lanes or self.channels)

    @cached_property
    def output(self) -> Steps:
        values = sum_range(self.input_range, self.raster.taps if self.mode == "sum" else 1)
        return Steps(self.raster.windows * self.channels, self.input.lanes, values)

    @property
    def pixel_beats(self) -> int:
        return self.channels // self.input.lanes

    @cached_property
    def passes(self) -> dict[str, GlobalPoolLayerSpec]:
        """With `lanes`, it pools runs of pixels in a row, and then runs of such rows."""
        rows, columns = self.raster
        runs = {"across": (columns.kernel, 1), "down": (rows.kernel, columns.windows)}
        runs = {name: run for name, run in runs.items() if run[0] > 1} or {"across": (1, 1)}
        passes, values = {}, self.input_range
        for name, (length, pixels) in runs.items():
            passes[name] = GlobalPoolLayerSpec(
                pixels=length,
                channels=pixels * self.channels,
                mode=self.mode,
                lanes=self.input.lanes,
                min_input=values[0],
                max_input=values[-1],
            )
            values = passes[name].output.values
        return passes

    @property
    def stages(self) -> int:
        return len(self.passes) if self.lanes else max(1, tree_levels(self.raster.taps))

    @property
    def step_cycles(self) -> int:
        return self.raster.padded_pixels * self.pixel_beats
