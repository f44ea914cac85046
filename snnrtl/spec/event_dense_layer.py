from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.shared.gathering import CYCLES_A_STEP, Gathering, GatherSpec
from snnrtl.spec.shared.layer import LayerSpec, Steps, weighted_range

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import Rows


@dataclass(frozen=True, kw_only=True)
class EventDenseLayerSpec(GatherSpec, DenseLayerSpec):
    def check(self) -> None:
        self.check_gathering()
        LayerSpec.check(self)

    @cached_property
    def gathering(self) -> Gathering:
        return Gathering(
            rows=1,
            run=self.inputs,
            windows=1,
            slides=False,
            outputs=self.outputs,
            lanes=self.output_lanes,
            parallel=self.parallel,
            banks=1,
            multiples=self.multiples,
            max_count=self.max_input,
            listed=2 * self.inputs + 1,
        )

    @property
    def window_weights(self) -> "Rows":
        return self.rows

    @cached_property
    def input(self) -> Steps:
        return Steps(self.inputs, 1, self.input_range, sparse=True)

    @cached_property
    def output(self) -> Steps:
        sums = weighted_range(self.rows, self.max_input)
        return Steps(self.outputs, self.output_lanes, sums, sparse=True)

    @property
    def step_cycles(self) -> int:
        return self.inputs + CYCLES_A_STEP + self.gathering.window_cycles
