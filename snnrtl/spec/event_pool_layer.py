from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, Steps
from snnrtl.spec.shared.marks import full_walk


@dataclass(frozen=True, kw_only=True)
class EventPoolLayerSpec(PoolLayerSpec):
    lanes: int = parameter(
        1, Whole(1, MOST_LANES), "channels in a beat, in and out; it divides them", hardware=True
    )

    def _check_windows(self) -> None:
        if not self.windows_abut:
            raise InputError(
                "the windows overlap, lie apart or are padded; allowed: a stride equal to the "
                "kernel, with no padding. Use pool_layer"
            )

    @cached_property
    def input(self) -> Steps:
        return super().input._replace(sparse=True)

    @cached_property
    def output(self) -> Steps:
        return super().output._replace(sparse=True)

    @property
    def row_words(self) -> int:
        """The output beats in a row of windows, which is what it stores."""
        return self.raster.columns.windows * self.pixel_beats

    @property
    def count_bits(self) -> int:
        """A beat that was left out can be a window's largest, so a word counts those that came."""
        return self.raster.taps.bit_length() * (self.mode == "max" and self.min_input < 0)

    @property
    def word_bits(self) -> int:
        return self.lanes * self.output.bits + self.count_bits

    @property
    def step_cycles(self) -> int:
        return self.input.beats + self.raster.rows.windows * full_walk(self.row_words)

    @property
    def burst(self) -> int:
        return self.row_words
