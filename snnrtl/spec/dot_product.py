"""What the compressed integrator and its rate-coded baseline have in common."""

from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.counts import MOST_LANES, CountSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, WEIGHTS_IN, Field, Port
from snnrtl.spec.rules import Whole
from snnrtl.spec.values import product_range, sum_range
from snnrtl.spec.weights import WeightSpec

MOST_RESULT_BITS = 64


def check_result_width(result: Field) -> None:
    if result.bits > MOST_RESULT_BITS:
        raise InputError(
            f"{result.name} would take {result.bits} bits; allowed: at most {MOST_RESULT_BITS}. "
            "Lower max_count or weight_bits"
        )


@dataclass(frozen=True, kw_only=True)
class DotProductSpec(WeightSpec, CountSpec):
    inputs: int = parameter(16, Whole(1, MOST_LANES), "trains, and weights")

    def check(self) -> None:
        check_result_width(self.potential)

    @cached_property
    def counts(self) -> Field:
        return Field("counts", self.count_range, "one count for each input", self.inputs)

    @cached_property
    def weights(self) -> Field:
        return self.weight_field(self.inputs)

    @property
    def potential(self) -> Field:
        # Joining the weights' own range keeps the port signed for every pair of widths.
        products = product_range(self.code_range, self.weight_range)
        values = range(min(products.start, self.weight_range.start), products.stop)
        return Field("potential", sum_range(values, self.inputs), "the sum of count times weight")

    def ports_taking(self, trains: Field) -> list[Port]:
        return [
            Port(DATA_IN, (trains,)),
            Port(WEIGHTS_IN, (self.weights,)),
            Port(DATA_OUT, (self.potential,)),
        ]
