from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snnrtl.spec.base import parameter
from snnrtl.spec.pool import POOL_MODES
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, MOST_VALUES_A_STEP, SignedLayerSpec, Steps
from snnrtl.spec.values import sum_range


@dataclass(frozen=True, kw_only=True)
class GlobalPoolLayerSpec(SignedLayerSpec):
    pixels: int = parameter(4, Whole(1, MOST_VALUES_A_STEP), "pixels of the input map")
    channels: int = parameter(3, Whole(1, MOST_VALUES_A_STEP), "values in a pixel, and the output")
    mode: str = parameter("sum", POOL_MODES, "give each channel's largest value, or its sum")
    lanes: int = parameter(
        1, Whole(1, MOST_LANES), "values in a beat; a divisor of the channels", hardware=True
    )

    @classmethod
    def plainest(cls, function: Mapping[str, Any]) -> dict[str, Any]:
        return {"lanes": 1}

    @cached_property
    def input(self) -> Steps:
        return Steps(self.pixels * self.channels, self.lanes, self.input_range)

    @cached_property
    def output(self) -> Steps:
        terms = self.pixels if self.mode == "sum" else 1
        return Steps(self.channels, self.lanes, sum_range(self.input_range, terms))

    @property
    def step_cycles(self) -> int:
        return self.input.beats
