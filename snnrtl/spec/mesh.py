from dataclasses import dataclass

from snnrtl.errors import InputError
from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import Pin, Port
from snnrtl.spec.router import RoutingSpec
from snnrtl.spec.rules import Pair, Whole
from snnrtl.spec.shared.grid import CHIP_AXIS_BITS, CORE_AXIS_BITS, Grid

MOST_CORES = 1024
MOST_A_SIDE = 1 << CORE_AXIS_BITS + CHIP_AXIS_BITS


@dataclass(frozen=True, kw_only=True)
class GridSpec(Spec):
    size: tuple[int, int] = parameter((2, 2), Pair(1, MOST_A_SIDE), "cores, as width x height")
    chips: tuple[int, int] = parameter(
        (1, 1), Pair(1, 1 << CHIP_AXIS_BITS), "chips that share them, as width x height"
    )
    dropped_bits: int = parameter(16, Whole(1, 32), "`status_dropped` saturates at this width")

    def check(self) -> None:
        grid, sizes = self.grid, "{}x{} cores on {}x{} chips".format(*self.size, *self.chips)
        if grid.width * grid.height > MOST_CORES:
            raise InputError(f"{sizes} are too many; allowed: at most {MOST_CORES:,} cores")
        if max(grid.chip_width, grid.chip_height) > 1 << CORE_AXIS_BITS:
            raise InputError(f"{sizes} need more chips; one holds at most 32x32")
        if grid.chips != self.chips[0] * self.chips[1]:
            raise InputError(f"{sizes} leave a chip empty; use fewer chips")

    @property
    def grid(self) -> Grid:
        (width, height), (across, down) = self.size, self.chips
        return Grid(width, height, -(-width // across), -(-height // down))

    @property
    def pins(self) -> dict[str, Pin]:
        return {
            "status_dropped": Pin(self.dropped_bits, "packets and spikes that had no place to go"),
            "status_fault": Pin(1, "there has been one since the reset"),
        }


@dataclass(frozen=True, kw_only=True)
class MeshSpec(RoutingSpec, GridSpec):
    def list_ports(self) -> list[Port]:
        return self.flit_ports([node.name for node in self.grid.nodes])
