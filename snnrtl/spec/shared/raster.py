"""The geometry of a window that slides over an image."""

from dataclasses import dataclass
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.rules import Pair, Whole

MOST_PIXELS_A_SIDE = 4096
MOST_KERNEL_SIDE = 32


class Axis(NamedTuple):
    """The slide along rows, or along columns."""

    size: int
    kernel: int
    stride: int = 1
    padding: int = 0

    @property
    def padded_size(self) -> int:
        return self.size + 2 * self.padding

    @property
    def windows(self) -> int:
        return (self.padded_size - self.kernel) // self.stride + 1


class Raster(NamedTuple):
    rows: Axis
    columns: Axis

    @property
    def taps(self) -> int:
        return self.rows.kernel * self.columns.kernel

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of windows."""
        return self.rows.windows, self.columns.windows

    @property
    def windows(self) -> int:
        return self.rows.windows * self.columns.windows

    @property
    def padded_pixels(self) -> int:
        return self.rows.padded_size * self.columns.padded_size

    @property
    def leaves_pixels(self) -> bool:
        """The last window ends before the last pixel."""
        return any((axis.padded_size - axis.kernel) % axis.stride > axis.padding for axis in self)

    def check(self, name: str) -> None:
        for axis, lines in zip(self, ("rows", "columns"), strict=True):
            if axis.padding >= axis.kernel:
                raise InputError(
                    f"padding is {axis.padding} {lines}; allowed: less than the {name}'s "
                    f"{axis.kernel}, so that every window holds a pixel"
                )
            if axis.kernel > axis.padded_size:
                raise InputError(
                    f"{name} has {axis.kernel} {lines}; allowed: at most the "
                    f"{axis.padded_size} that it slides over"
                )


@dataclass(frozen=True, kw_only=True)
class RasterSpec(Spec):
    height: int = parameter(28, Whole(1, MOST_PIXELS_A_SIDE), "rows of an image")
    width: int = parameter(28, Whole(1, MOST_PIXELS_A_SIDE), "columns of an image")
    kernel: tuple[int, int] = parameter(
        (3, 3), Pair(1, MOST_KERNEL_SIDE), "rows x columns of the window"
    )
    stride: tuple[int, int] = parameter((1, 1), Pair(1, MOST_KERNEL_SIDE), "step between windows")
    padding: tuple[int, int] = parameter(
        (0, 0), Pair(0, MOST_KERNEL_SIDE - 1), "zeros on each side; less than the kernel"
    )

    def check(self) -> None:
        self.raster.check("kernel")

    @property
    def raster(self) -> Raster:
        sizes = self.height, self.width
        return Raster(*map(Axis, sizes, self.kernel, self.stride, self.padding))
