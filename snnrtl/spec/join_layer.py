"""A layer in which branches meet: it adds their values, or puts them one after another."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import Any, ClassVar

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Choice, Numbers, Whole
from snnrtl.spec.shared.layer import (
    LARGEST_VALUE,
    MOST_LANES,
    MOST_VALUE_BITS,
    MOST_VALUES_A_STEP,
    LayerSpec,
    Steps,
)
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import span, wholes

MODES = ("sum", "concat")
MOST_SOURCES = 64


def _each(default: tuple[int, ...] | None, meaning: str) -> Any:
    return parameter(default, Numbers(MOST_SOURCES), f"for each source, {meaning}")


@dataclass(frozen=True, kw_only=True)
class JoinLayerSpec(LayerSpec):
    max_input: ClassVar[int] = 1  # type: ignore[misc]  # no parameter: each source has its own
    mode: str = parameter("sum", Choice(MODES), "add the sources, or concatenate them")
    sizes: tuple[int, ...] = _each((6, 6), "the values in a step")
    min_inputs: tuple[int, ...] | None = _each(None, "its least value; by default 0")
    max_inputs: tuple[int, ...] | None = _each(None, "its largest value; by default 1")
    shifts: tuple[int, ...] | None = _each(None, "a sum takes it times 2^this; by default 0")
    pixels: int = parameter(
        1, Whole(1, MOST_VALUES_A_STEP), "concat gives each source's share of each pixel in turn"
    )
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in an output beat", hardware=True)

    def check(self) -> None:
        if (count := len(self.sizes)) < 2:
            raise InputError(
                f"sizes has 1 value; allowed: 2 to {MOST_SOURCES}, one for each source"
            )
        wholes("sizes", self.sizes, span(1, MOST_VALUES_A_STEP))
        for name, allowed in (
            ("min_inputs", span(-LARGEST_VALUE, 0)),
            ("max_inputs", span(0, LARGEST_VALUE)),
            ("shifts", range(MOST_VALUE_BITS if self.mode == "sum" else 1)),
        ):
            if (numbers := getattr(self, name)) is not None:
                wholes(name, numbers, allowed, count)
        if any(len(values) < 2 for values in self.input_ranges):
            raise InputError("a source ranges from 0 to 0; raise its max_inputs to 1")
        if self.mode == "sum" and len(set(self.sizes)) > 1:
            raise InputError(f"sizes is {self.sizes}; a sum needs sources of one size")
        if any(size % self.pixels for size in self.sizes):
            raise InputError(f"pixels is {self.pixels}; allowed: a divisor of every size")
        if self.takes_turns and gcd(*self.shares) % self.lanes:
            raise InputError(
                f"lanes is {self.lanes}; allowed: a divisor of {gcd(*self.shares)}, or the "
                f"{sum(self.shares)} values of a whole pixel"
            )
        super().check()

    @property
    def input_ranges(self) -> list[range]:
        count = len(self.sizes)
        return list(map(span, self.min_inputs or [0] * count, self.max_inputs or [1] * count))

    @property
    def source_shifts(self) -> tuple[int, ...]:
        return self.shifts or (0,) * len(self.sizes)

    @property
    def shares(self) -> list[int]:
        """Each source's values in a pixel."""
        return [size // self.pixels for size in self.sizes]

    @property
    def takes_turns(self) -> bool:
        """Whether an output beat comes from one source. Otherwise it has a beat of each."""
        return self.mode == "concat" and self.lanes != sum(self.shares)

    @cached_property
    def input_streams(self) -> tuple[Steps, ...]:
        by_pixel = self.mode == "concat" and not self.takes_turns
        lanes = self.shares if by_pixel else [self.lanes] * len(self.sizes)
        return tuple(map(Steps, self.sizes, lanes, self.input_ranges))

    @property
    def input(self) -> Steps:
        return self.input_streams[0]

    @cached_property
    def output(self) -> Steps:
        shifted = list(zip(self.input_ranges, self.source_shifts, strict=True))
        lows, highs = ([values[end] << shift for values, shift in shifted] for end in (0, -1))
        if self.mode == "sum":
            return Steps(self.sizes[0], self.lanes, span(sum(lows), sum(highs)))
        return Steps(sum(self.sizes), self.lanes, span(min(lows), max(highs)))

    @property
    def stages(self) -> int:
        return tree_levels(len(self.sizes)) if self.mode == "sum" else 0

    @property
    def step_cycles(self) -> int:
        return self.output.beats
