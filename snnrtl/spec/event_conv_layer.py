from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.gathering import CYCLES_A_STEP, Gathering, GatherSpec
from snnrtl.spec.shared.layer import LayerSpec, Steps, weighted_range
from snnrtl.spec.shared.raster import MOST_KERNEL_SIDE

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import Rows

CYCLES_A_COLUMN = 2  # through the line buffer
_CYCLES_A_ROW = 4  # at least: into the line buffer and out again


@dataclass(frozen=True, kw_only=True)
class EventConvLayerSpec(GatherSpec, ConvLayerSpec):
    banks: int = parameter(
        1,
        Whole(1, MOST_KERNEL_SIDE),
        "spikes a cycle: the rows of the kernel are dealt to so many memories",
        hardware=True,
    )
    backlog: int = parameter(
        31, Whole(1, 1 << 16), "pixels with spikes that may wait for their turn", hardware=True
    )

    def check(self) -> None:
        self.check_groups()
        self.raster.check("kernel")
        if self.banks > self.kernel[0]:
            raise InputError(
                f"banks is {self.banks}; allowed: at most the kernel's {self.kernel[0]} rows"
            )
        self.check_gathering()
        LayerSpec.check(self)

    @cached_property
    def gathering(self) -> Gathering:
        rows, columns = self.kernel
        pixels = min((rows - 1) * self.width + columns, self.height * self.width) + 1
        return Gathering(
            rows=rows,
            run=columns * self.channels,
            windows=self.raster.windows,
            slides=True,
            outputs=self.kernels,
            lanes=self.output_lanes,
            parallel=self.parallel,
            banks=self.banks,
            multiples=self.multiples,
            max_count=self.max_input,
            listed=pixels * self.channels + 1,
        )

    @property
    def window_weights(self) -> "Rows":
        from snnrtl.spec.shared.weight_array import across_groups

        return across_groups(self.rows, self.raster.taps, self.groups)

    @cached_property
    def input(self) -> Steps:
        return Steps(self.height * self.width * self.channels, 1, self.input_range, sparse=True)

    @cached_property
    def output(self) -> Steps:
        sums = weighted_range(self.rows, self.max_input)
        return Steps(self.raster.windows * self.kernels, self.output_lanes, sums, sparse=True)

    @property
    def swept(self) -> tuple[int, int]:
        """The rows and columns of all places where a window would cover any pixel."""
        return self.height + self.kernel[0] - 1, self.width + self.kernel[1] - 1

    @property
    def pixel_bits(self) -> tuple[int, int]:
        """Of a column's place: its lowest row, and its column."""
        return max(1, (self.swept[0] - 1).bit_length()), max(1, (self.width - 1).bit_length())

    @property
    def rows_with_windows(self) -> tuple[int, int]:
        """A mask of low bits, and what those are in every window's lowest row."""
        _, kernel, stride, padding = self.raster.rows
        mask = min(stride & -stride, 1 << self.pixel_bits[0]) - 1
        return mask, (kernel - 1 - padding) & mask

    def sweep_cycles(self, columns: int, places: int) -> int:
        """The most for a row with so many columns that have spikes, and places that cover any."""
        return max(_CYCLES_A_ROW, places + columns * (CYCLES_A_COLUMN - 1))

    @property
    def step_cycles(self) -> int:
        sweep = self.swept[0] * self.sweep_cycles(self.width, self.swept[1]) + CYCLES_A_STEP
        return self.input.size + sweep + self.raster.windows * self.gathering.window_cycles
