from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.banks import BankedSpec
from snnrtl.spec.shared.layer import (
    MOST_LANES,
    MOST_LAYER_WEIGHTS,
    MOST_VALUES_A_STEP,
    LayerSpec,
    Steps,
    weight_rows,
    weighted_range,
)
from snnrtl.spec.shared.weights import LayerWeights

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import Rows

MOST_INPUT_LANES = 64
CYCLES_AROUND_A_PASS = 8


@dataclass(frozen=True, kw_only=True)
class DenseLayerSpec(BankedSpec, LayerSpec):
    inputs: int = parameter(12, Whole(1, MOST_VALUES_A_STEP), "values in an input step")
    outputs: int = parameter(6, Whole(1, MOST_VALUES_A_STEP), "values in an output step")
    weights: Collection[int] | None = parameter(
        None, LayerWeights(), "for each output, one for each input; or a test pattern"
    )
    input_lanes: int = parameter(
        4, Whole(1, MOST_INPUT_LANES), "values in an input beat", hardware=True
    )
    output_lanes: int = parameter(
        1, Whole(1, MOST_LANES), "values in an output beat", hardware=True
    )
    parallel: int | None = parameter(
        None,
        Whole(1, MOST_LANES),
        "outputs that one pass over the spikes sums; by default all",
        hardware=True,
    )

    @classmethod
    def plainest(cls, function: Mapping[str, Any]) -> dict[str, Any]:
        return {"input_lanes": 1, "output_lanes": 1, "parallel": 1}

    def check(self) -> None:
        super().check()
        most = min(self.outputs, MOST_LANES)
        if self.accumulators > most or self.accumulators % self.output_lanes:
            raise InputError(
                f"parallel is {self.accumulators}; allowed: a multiple of output_lanes, "
                f"{self.output_lanes}, up to {most}"
            )
        lanes, size = self.input_lanes, self.table_inputs
        if lanes % size or self.banks * size > lanes:
            raise InputError(
                f"banks is {self.banks} and table_inputs {size}, but a beat has {lanes} values; "
                "allowed: a table_inputs that divides them into at least one group for each bank"
            )
        if size > 1 and (stored := sum(self.bank_depths) * self.accumulators) > MOST_LAYER_WEIGHTS:
            raise InputError(
                f"the tables would hold {stored:,} sums; allowed: at most "
                f"{MOST_LAYER_WEIGHTS:,}. Lower table_inputs"
            )

    @cached_property
    def rows(self) -> "Rows":
        return weight_rows(self.weights, self.weight_range, self.outputs, self.inputs)

    @property
    def accumulators(self) -> int:
        return self.parallel or self.outputs

    @property
    def passes(self) -> int:
        return -(-self.outputs // self.accumulators)

    @cached_property
    def lanes_of_banks(self) -> list[list[int]]:
        """A beat's lanes form groups of `table_inputs`, which the banks take in turn."""
        lanes, size = range(self.input_lanes), self.table_inputs
        return [[n for n in lanes if n // size % self.banks == bank] for bank in range(self.banks)]

    @property
    def bank_depths(self) -> list[int]:
        """The rows of each bank."""
        size, reads = self.table_inputs, self.passes * self.input.beats
        rows = 1 << size if size > 1 else 1
        return [reads * len(lanes) // size * rows for lanes in self.lanes_of_banks]

    @cached_property
    def input(self) -> Steps:
        return Steps(self.inputs, self.input_lanes, self.input_range)

    @cached_property
    def output(self) -> Steps:
        return Steps(self.outputs, self.output_lanes, weighted_range(self.rows, self.max_input))

    def cycles_for(self, reads: int) -> int:
        """The most for a step whose busiest banks have so many.

        A short one waits both for the next to enter and for the totals before it to leave. These
        overlap, but for the pipeline between them.
        """
        entering = max(0, self.input.beats - self.passes * reads)
        leaving = self.passes * max(0, self.accumulators // self.output_lanes + 1 - reads)
        waits = max(entering, leaving) + min(entering, leaving, CYCLES_AROUND_A_PASS)
        return self.passes * reads + waits + 1

    @property
    def pass_cycles(self) -> int:
        """The most for one pass."""
        reads = len(self.lanes_of_banks[0]) // self.table_inputs * self.input.beats
        reading = self.accumulators // self.output_lanes + CYCLES_AROUND_A_PASS
        return max((reads + 1) * self.input.bits + 1, reading)

    @property
    def step_cycles(self) -> int:
        return max(self.input.beats + 1, self.passes * self.pass_cycles)
