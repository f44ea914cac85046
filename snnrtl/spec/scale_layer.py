from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Numbers, Whole
from snnrtl.spec.shared.constants import MOST_PRODUCT_BITS, check_repeating
from snnrtl.spec.shared.layer import (
    LARGEST_VALUE,
    MOST_LANES,
    MOST_VALUE_BITS,
    MOST_VALUES_A_STEP,
    FlatLayerSpec,
    Steps,
)
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import product_range, signed_bits, signed_range, span

CYCLES_AROUND_THE_ADDERS = 3  # one to subtract, and two in the output buffer
CYCLES_FOR_THE_TABLE = 2


@dataclass(frozen=True, kw_only=True)
class ScaleLayerSpec(FlatLayerSpec):
    max_input: int = parameter(60, Whole(1, LARGEST_VALUE), "the largest input value")
    min_input: int = parameter(-40, Whole(-LARGEST_VALUE, 0), "the least input value")
    size: int = parameter(6, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)
    factors: tuple[int, ...] = parameter(
        (1,), Numbers(MOST_VALUES_A_STEP), "multiply the values; the list repeats over a step"
    )
    shift: int = parameter(
        0, Whole(0, MOST_PRODUCT_BITS - 1), "a product is divided by 2^this, and rounded"
    )
    offset: int = parameter(0, Whole(-LARGEST_VALUE, LARGEST_VALUE), "added last")

    def check(self) -> None:
        check_repeating("factors", self.factors, signed_range(MOST_VALUE_BITS), self.size)
        if signed_bits(self.product_range) > MOST_PRODUCT_BITS:
            raise InputError(
                f"a product would take over {MOST_PRODUCT_BITS} bits; lower the factors and "
                "the shift"
            )
        super().check()

    @cached_property
    def product_range(self) -> range:
        return product_range(self.input_range, span(min(self.factors), max(self.factors)))

    @cached_property
    def factors_vary(self) -> bool:
        return len(set(self.factors)) > 1

    @cached_property
    def output(self) -> Steps:
        ends, half = (self.product_range[0], self.product_range[-1]), 1 << self.shift >> 1
        low, high = ((end + half >> self.shift) + self.offset for end in ends)
        # A lane has at least one bit, even if every result is 0.
        return Steps(self.size, self.lanes, span(min(low, 0), max(high, int(low >= 0))))

    @cached_property
    def longest_silence(self) -> int:
        """There is at most a term for each bit that any factor has, and one that is constant."""
        mask = (1 << signed_bits(span(min(self.factors), max(self.factors)))) - 1
        levels = tree_levels((reduce(or_, self.factors) & mask).bit_count() + 1)
        return levels + CYCLES_AROUND_THE_ADDERS + CYCLES_FOR_THE_TABLE * self.factors_vary

    @property
    def step_cycles(self) -> int:
        return self.input.beats
