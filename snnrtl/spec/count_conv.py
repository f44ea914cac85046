from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port
from snnrtl.spec.rules import Flag
from snnrtl.spec.shared.arrangement import even_groups
from snnrtl.spec.shared.digits import Digits, RadixSpec
from snnrtl.spec.shared.dot_product import check_result_width
from snnrtl.spec.shared.kernels import MOST_WEIGHTS, Bank, KernelSpec
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import product_range, sum_range


@dataclass(frozen=True, kw_only=True)
class CountConvSpec(KernelSpec, RadixSpec):
    skip_empty: bool = parameter(True, Flag(), "a window of zeros takes one cycle")

    def check(self) -> None:
        self.check_kernels()
        check_result_width(self.total)
        if (terms := len(self.weights) * self.digit_bits) > MOST_WEIGHTS:
            raise InputError(
                f"{len(self.weights)} weights at radix={self.radix} make {terms} terms; "
                f"allowed: at most {MOST_WEIGHTS}. Lower the radix, or split the bank"
            )

    @property
    def digits(self) -> Digits:
        return Digits(self.count_bits, self.digit_bits, msb_first=False)

    @property
    def levels(self) -> int:
        return tree_levels(len(even_groups(self.size * self.digit_bits)))

    @property
    def bank(self) -> Bank:
        taps = [range(self.size)] * self.kernels
        return Bank(self, self.split(self.weights), taps, self.digits, self.depth, self.skip_empty)

    @cached_property
    def counts(self) -> Field:
        return Field("counts", self.count_range, "one window, row by row", self.size)

    @property
    def total(self) -> Field:
        values = sum_range(product_range(self.code_range, self.weight_range), self.size)
        return Field("sums", values, "each kernel's sum of count times weight", self.kernels)

    def list_ports(self) -> list[Port]:
        return [Port(DATA_IN, (self.counts,)), Port(DATA_OUT, (self.total,))]
