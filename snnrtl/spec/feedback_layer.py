"""A layer that closes a loop: it gives its source's step before, and zeros in a sample's first."""

from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, MOST_VALUES_A_STEP, FlatLayerSpec, Steps


@dataclass(frozen=True, kw_only=True)
class FeedbackLayerSpec(FlatLayerSpec):
    size: int = parameter(6, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)

    @property
    def output(self) -> Steps:
        return self.input

    @property
    def keeps_state(self) -> bool:
        return True

    @property
    def step_cycles(self) -> int:
        """It stores a whole step before it gives any of it."""
        return 2 * self.input.beats
