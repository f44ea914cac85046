"""A layer that gives one step for a whole sample: a sum, or a maximum, over some of its steps."""

from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.pool import POOL_MODES
from snnrtl.spec.repeat_layer import MOST_STEPS
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, MOST_VALUES_A_STEP, FlatLayerSpec, Steps
from snnrtl.spec.values import sum_range

STAGES = 2


@dataclass(frozen=True, kw_only=True)
class ReadoutLayerSpec(FlatLayerSpec):
    size: int = parameter(4, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    mode: str = parameter("sum", POOL_MODES, "give each value's largest, or its sum")
    first: int = parameter(0, Whole(0, MOST_STEPS - 1), "the sample's first step that counts")
    stop: int = parameter(3, Whole(1, MOST_STEPS), "the first later step that does not")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)

    def check(self) -> None:
        if self.stop <= self.first:
            raise InputError(f"stop is {self.stop}; allowed: more than first, {self.first}")
        super().check()

    @property
    def keeps_state(self) -> bool:
        return True

    @cached_property
    def output(self) -> Steps:
        terms = self.stop - self.first if self.mode == "sum" else 1
        return Steps(self.size, self.lanes, sum_range(self.input_range, terms))

    @property
    def longest_silence(self) -> int:
        return STAGES + 1

    @property
    def step_cycles(self) -> int:
        """Of a sample's last step, after which it takes nothing while it gives its result."""
        return self.input.beats + self.output.beats
