"""A layer that gives each step several times, so that what is constant is computed only once."""

from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, MOST_VALUES_A_STEP, FlatLayerSpec, Steps

MOST_STEPS = 1 << 20
STAGES = 2


@dataclass(frozen=True, kw_only=True)
class RepeatLayerSpec(FlatLayerSpec):
    size: int = parameter(3, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    steps: int = parameter(3, Whole(1, MOST_STEPS), "output steps for each input step")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)

    @property
    def output(self) -> Steps:
        return self.input

    @property
    def longest_silence(self) -> int:
        return STAGES + 1

    @property
    def step_cycles(self) -> int:
        """Of an input step, with all its repeats. The next one enters meanwhile."""
        return self.steps * self.output.beats
