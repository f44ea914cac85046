from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from math import gcd, prod
from typing import TYPE_CHECKING, Any

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.dense_layer import MOST_INPUT_LANES, DenseLayerSpec
from snnrtl.spec.rules import Choice, Whole
from snnrtl.spec.shared.arrangement import ArrangedSpec, even_groups
from snnrtl.spec.shared.banks import BLOCK_RAM_ROWS, LUT_RAM_ROWS, BankedSpec, WindowStore
from snnrtl.spec.shared.digits import Digits
from snnrtl.spec.shared.kernels import MOST_WEIGHTS
from snnrtl.spec.shared.layer import (
    MOST_LANES,
    MOST_LAYER_WEIGHTS,
    Steps,
    weight_rows,
    weighted_range,
)
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.spec.shared.summed_rows import RAM_TABLE_TAPS, RowTable, row_tables
from snnrtl.spec.shared.weights import LayerWeights
from snnrtl.spec.values import largest_divisor

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import Rows

RADIXES = tuple(2**x for x in range(1, 9))
SCAN_LANES = 16  # of each bank
CYCLES_BETWEEN_ROWS = 4  # of stored windows


@dataclass(frozen=True, kw_only=True)
class ConvLayerSpec(BankedSpec, ArrangedSpec, MapLayerSpec):
    kernels: int = parameter(2, Whole(1, MOST_LANES), "values in an output pixel")
    groups: int = parameter(1, Whole(1, MOST_LANES), "each has its own channels and kernels")
    weights: Collection[int] | None = parameter(
        None,
        LayerWeights(),
        "the kernels in turn, each by row, column and channel of its group; or a test pattern",
    )
    radix: int = parameter(
        2, Choice(RADIXES), "2^x: x bits of every count enter each cycle", hardware=True
    )
    tables: str = parameter(
        "luts",
        Choice(("luts", "ram")),
        "`ram` keeps the lookup units in block RAM, with nine taps each",
        hardware=True,
    )
    output_lanes: int | None = parameter(
        None,
        Whole(1, MOST_LANES),
        "values in an output beat; by default a pixel, or with `parallel` one",
        hardware=True,
    )
    parallel: int | None = parameter(
        None,
        Whole(1, MOST_LANES),
        "in place of lookup units: weights in memory, and this many kernels a pass",
        hardware=True,
    )
    input_lanes: int | None = parameter(
        None,
        Whole(1, MOST_INPUT_LANES),
        "with `parallel`: channels in a beat, and windows read from RAM; by default a pixel",
        hardware=True,
    )

    @classmethod
    def plainest(cls, function: Mapping[str, Any]) -> dict[str, Any]:
        """Lookup units, unless there are too many weights for them."""
        sizes: dict[str, Any] = {
            name: rule.accept(name, function.get(name, default))
            for name, default, rule, *_ in cls.parameters()
            if name in ("kernel", "kernels", "channels", "groups")
        }
        weights = prod(sizes["kernel"]) * sizes["kernels"] * sizes["channels"] // sizes["groups"]
        return {"parallel": 1 if weights > MOST_WEIGHTS else None}

    def check_groups(self) -> None:
        if self.channels % self.groups or self.kernels % self.groups:
            raise InputError(
                f"groups is {self.groups}; allowed: a divisor of the {self.channels} channels "
                f"and of the {self.kernels} kernels"
            )

    def check(self) -> None:
        self.check_groups()
        self._check_engine()
        super().check()
        self.check_arrangement(self.window_size // self.groups)
        if self.parallel and (stored := self.kernels * self.window_size) > MOST_LAYER_WEIGHTS:
            raise InputError(
                f"the memory would hold {stored:,} weights, with zeros for the other groups; "
                f"allowed: at most {MOST_LAYER_WEIGHTS:,}"
            )
        if not self.window_layer and (terms := self.lookup_terms) > MOST_WEIGHTS:
            raise InputError(
                f"the lookup units would sum {terms:,} terms; allowed: at most {MOST_WEIGHTS:,}. "
                "Lower the radix, or set parallel"
            )

    def _check_engine(self) -> None:
        if self.parallel is None:
            for name, plain in ("banks", 1), ("table_inputs", 1), ("input_lanes", None):
                if getattr(self, name) != plain:
                    raise InputError(f"{name} is for weights in memory; set parallel too")
        for name, size, what in (
            ("input_lanes", self.channels, "channels"),
            ("output_lanes", self.kernels, "kernels"),
        ):
            if size % (lanes := getattr(self, name) or 1):
                raise InputError(f"{name} is {lanes}; allowed: a divisor of the {size} {what}")

    @cached_property
    def rows(self) -> "Rows":
        taps = self.window_size // self.groups
        return weight_rows(self.weights, self.weight_range, self.kernels, taps)

    def taps_of(self, kernel: int) -> list[int]:
        """The places in a window that its weights belong to."""
        share = self.channels // self.groups
        group = kernel // (self.kernels // self.groups)
        starts = range(group * share, self.window_size, self.channels)
        return [tap for start in starts for tap in range(start, start + share)]

    def digits_at(self, radix: int) -> Digits:
        bits = self.input.bits
        return Digits(bits, min(radix.bit_length() - 1, bits))

    @property
    def digits(self) -> Digits:
        return self.digits_at(self.radix)

    @property
    def lookup_terms(self) -> int:
        return self.rows.size * self.digits.bits

    @cached_property
    def row_tables(self) -> list[RowTable]:
        """Those of one bit plane, with `tables=ram`."""
        return row_tables([self.taps_of(n) for n in range(self.kernels)], self.rows.tolist())

    @property
    def lookup_stages(self) -> int:
        """From a digit to its sums. Block RAM takes one, and ahead of plain adders two."""
        taps, planes = self.window_size // self.groups, self.digits.bits
        if self.tables == "luts":
            terms, reading = len(even_groups(taps * planes)), 0
        else:
            terms, reading = len(even_groups(taps, RAM_TABLE_TAPS)) * planes, 2 - self.packed
        return reading + next(n for n in count(1) if (2 + self.packed) ** n >= terms)

    @cached_property
    def window_layer(self) -> DenseLayerSpec | None:
        """With `parallel`, each window is a step of this dense layer."""
        if self.parallel is None:
            return None
        from snnrtl.spec.shared.weight_array import WeightArray, across_groups

        weights = self.weights
        if weights is None or self.groups > 1:
            weights = WeightArray(across_groups(self.rows, self.raster.taps, self.groups))
        return DenseLayerSpec(
            max_input=self.max_input,
            weight_bits=self.weight_bits,
            inputs=self.window_size,
            outputs=self.kernels,
            weights=weights,
            input_lanes=self.input_lanes or self._scanned_lanes,
            output_lanes=self.output.lanes,
            parallel=self.parallel,
            **self.banking,
        )

    @property
    def _scanned_lanes(self) -> int:
        """Of a window in registers: whole groups, and as many for each bank if that can be."""
        size = self.table_inputs
        groups, most = max(1, self.window_size // size), MOST_INPUT_LANES // size
        most = min(most, SCAN_LANES * self.banks)
        if groups % self.banks or most < self.banks:
            return gcd(size, self.window_size) * largest_divisor(groups, most)
        return size * self.banks * largest_divisor(groups // self.banks, most // self.banks)

    @property
    def window_store(self) -> WindowStore | None:
        """With `input_lanes`. It holds at least a window's rows, and the next window's."""
        if not self.input_lanes:
            return None
        rows, groups = self.raster.rows, self.input_lanes // self.table_inputs
        depth = 1 << ((rows.kernel + rows.stride) * self.input.beats // rows.size - 1).bit_length()
        depth = max(depth, BLOCK_RAM_ROWS * (self.block_ram or depth > LUT_RAM_ROWS))
        rotation_bits = min(2, (self.banks - 1).bit_length()) * (self.raster.taps > 1)
        parts = self.channels // self.input_lanes
        return WindowStore(self.raster, parts, depth, groups, rotation_bits)

    @cached_property
    def input(self) -> Steps:
        size = self.height * self.width * self.channels
        return Steps(size, self.input_lanes or self.channels, self.input_range)

    @cached_property
    def output(self) -> Steps:
        lanes = self.output_lanes or (self.kernels if self.parallel is None else 1)
        values = weighted_range(self.rows, self.max_input)
        return Steps(self.raster.windows * self.kernels, lanes, values)

    def scan_cycles(self, window_cycles: int) -> int:
        """Of a step: one for each padded pixel, and the scan waits while a window takes more."""
        if self.input_lanes:
            pauses = self.input.beats + self.raster.rows.windows * CYCLES_BETWEEN_ROWS
            return pauses + self.raster.windows * window_cycles
        return self.raster.padded_pixels + self.raster.windows * (window_cycles - 1)

    @property
    def _window_cycles(self) -> int:
        if self.window_layer:
            return self.window_layer.step_cycles
        return max(self.digits.places, self.kernels // self.output.lanes)

    @property
    def step_cycles(self) -> int:
        return self.scan_cycles(self._window_cycles)

    @property
    def longest_silence(self) -> int:
        return self.raster.padded_pixels + self._window_cycles
