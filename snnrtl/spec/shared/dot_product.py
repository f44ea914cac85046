"""What the compressed integrator and its rate-coded baseline have in common."""

from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.arrangement import GROUPING, Arrangement, LoadedSpec
from snnrtl.spec.shared.counts import MOST_LANES, CountSpec
from snnrtl.spec.shared.stages import StagedSpec, tree_levels
from snnrtl.spec.values import product_range, sum_range

MOST_RESULT_BITS = 64


def check_result_width(result: Field) -> None:
    if result.bits > MOST_RESULT_BITS:
        raise InputError(
            f"{result.name} would take {result.bits} bits; allowed: at most {MOST_RESULT_BITS}. "
            "Lower max_count or weight_bits"
        )


@dataclass(frozen=True, kw_only=True)
class DotProductSpec(StagedSpec, LoadedSpec, CountSpec):
    arrangement: str = parameter("sum", Arrangement(), GROUPING)
    inputs: int = parameter(16, Whole(1, MOST_LANES), "trains, and weights")

    def check(self) -> None:
        check_result_width(self.potential)
        self.check_arrangement(self.inputs)

    @property
    def digit_levels(self) -> int:
        """Of the adders that join a digit's bit streams."""
        return 0

    @property
    def levels(self) -> int:
        return max(1, tree_levels(len(self.group_sizes(self.inputs)))) + self.digit_levels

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
            self.load_port(self.inputs),
            Port(DATA_OUT, (self.potential,)),
        ]
