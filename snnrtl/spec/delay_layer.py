from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import lcm
from typing import Any

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Numbers, Whole
from snnrtl.spec.shared.layer import MOST_LANES, MOST_VALUES_A_STEP, FlatLayerSpec, Steps
from snnrtl.spec.values import span, wholes

LONGEST_DELAY = (1 << 16) - 1
MOST_VALUES_HELD = 1 << 24
STAGES = 5


@dataclass(frozen=True, kw_only=True)
class DelayLayerSpec(FlatLayerSpec):
    size: int = parameter(6, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    delays: tuple[int, ...] = parameter(
        (2, 0, 3),
        Numbers(MOST_VALUES_A_STEP),
        f"the steps by which each value comes late, 0 to {LONGEST_DELAY}; the list repeats",
    )
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)

    @classmethod
    def plainest(cls, function: Mapping[str, Any]) -> dict[str, Any]:
        return {"lanes": 1}

    def check(self) -> None:
        super().check()
        wholes("delays", self.delays, span(0, LONGEST_DELAY))
        if self.size % len(self.delays):
            raise InputError(
                f"delays has {len(self.delays)} values; allowed: a divisor of size, {self.size}"
            )
        if self.values_held > MOST_VALUES_HELD:
            raise InputError(
                f"the delays would hold {self.values_held:,} values; "
                f"allowed: at most {MOST_VALUES_HELD:,}"
            )

    @property
    def values_held(self) -> int:
        return sum(self.delays) * (self.size // len(self.delays))

    @cached_property
    def rings(self) -> dict[tuple[int, ...], list[int]]:
        """The lanes, by their delays. Those that have the same in every beat share a ring."""
        period, groups = lcm(self.lanes, len(self.delays)), defaultdict(list)
        for lane in range(self.lanes):
            own = tuple(self.delays[n % len(self.delays)] for n in range(lane, period, self.lanes))
            groups[own if len(set(own)) > 1 else own[:1]].append(lane)
        return groups

    @property
    def keeps_state(self) -> bool:
        return any(self.delays)

    @property
    def output(self) -> Steps:
        return self.input

    @property
    def step_cycles(self) -> int:
        return self.input.beats
