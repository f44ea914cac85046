"""A layer that keeps one run of each step's values, such as one of a network's inputs."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.layer import MOST_LANES, MOST_VALUES_A_STEP, FlatLayerSpec, Steps

MOST_LATENCY = 4  # cycles


@dataclass(frozen=True, kw_only=True)
class SliceLayerSpec(FlatLayerSpec):
    size: int = parameter(8, Whole(1, MOST_VALUES_A_STEP), "values in an input step")
    start: int = parameter(0, Whole(0, MOST_VALUES_A_STEP - 1), "the first value that is kept")
    outputs: int = parameter(4, Whole(1, MOST_VALUES_A_STEP), "how many are kept")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)

    def check(self) -> None:
        if self.stop > self.size:
            raise InputError(
                f"start and outputs come to {self.stop}; allowed: at most the size, {self.size}"
            )
        if (common := gcd(self.size, self.start, self.outputs)) % self.lanes:
            raise InputError(
                f"lanes is {self.lanes}; allowed: a divisor of size, start and outputs, so of "
                f"{common}"
            )
        super().check()

    @property
    def stop(self) -> int:
        return self.start + self.outputs

    @cached_property
    def output(self) -> Steps:
        return Steps(self.outputs, self.lanes, self.input_range)

    @property
    def longest_silence(self) -> int:
        return MOST_LATENCY

    @property
    def step_cycles(self) -> int:
        return self.input.beats
