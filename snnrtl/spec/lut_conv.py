import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, WEIGHTS_IN, Field, Port
from snnrtl.spec.rules import Flag, Numbers, Rule, Whole
from snnrtl.spec.values import BIT, refusal, sum_range, wholes
from snnrtl.spec.weights import WeightSpec

MOST_TAPS = 1024
MOST_GROUP_TAPS = 64
AUTO_GROUP_TAPS = 5
EXAMPLE_KERNEL = (3, -1, 4, -2, 7, -8, 2, -6, 5)
THRESHOLDS = Whole(-(2**63), 2**63 - 1)


class Arrangement(Rule):
    allowed = f"auto, sum, or sizes up to {MOST_GROUP_TAPS}: 4+4+1, 4+5, 9"

    def accept(self, name: str, value: Any) -> str:
        text = str(value)
        if text in ("auto", "sum") or all(
            re.fullmatch("[1-9][0-9]?", size) and int(size) <= MOST_GROUP_TAPS
            for size in text.split("+")
        ):
            return text
        raise refusal(name, value, self.allowed)


@dataclass(frozen=True, kw_only=True)
class LutConvSpec(WeightSpec):
    weights: tuple[int, ...] = parameter(
        EXAMPLE_KERNEL, Numbers(MOST_TAPS), "the kernel, row by row; its length is the taps"
    )
    arrangement: str = parameter("auto", Arrangement(), "how the taps are grouped into tables")
    threshold: int = parameter(0, THRESHOLDS, "`fired` is 1 when the sum is this or more")
    loadable: bool = parameter(False, Flag(), "take the weights from a port, at run time")
    taps: int | None = parameter(
        None, Whole(1, MOST_TAPS), "size of a loadable kernel, in place of `weights`"
    )

    def check(self) -> None:
        if not (self.loadable and self.weights == EXAMPLE_KERNEL):
            wholes("weights", self.weights, self.weight_range, self.size)
        if sum(self.groups) != self.size:
            raise InputError(
                f"arrangement {self.arrangement} covers {sum(self.groups)} taps, and the kernel "
                f"has {self.size}; allowed: auto, sum, or group sizes that add up to {self.size}"
            )

    @property
    def size(self) -> int:
        return self.taps or len(self.weights)

    @property
    def groups(self) -> list[int]:
        """How many taps each lookup unit takes, from tap 0 up."""
        if self.arrangement == "sum":
            return [1] * self.size
        if self.arrangement == "auto":
            units = -(-self.size // AUTO_GROUP_TAPS)
            return [(self.size + unit) // units for unit in range(units)]
        return [int(size) for size in self.arrangement.split("+")]

    @cached_property
    def spikes(self) -> Field:
        return Field("spikes", BIT, "one window, row by row", self.size)

    @cached_property
    def kernel(self) -> Field:
        return self.weight_field(self.size)

    @property
    def total(self) -> Field:
        return Field("sum", sum_range(self.weight_range, self.size), "the selected weights, added")

    def list_ports(self) -> list[Port]:
        fired = Field("fired", BIT, "the sum reached the threshold", wire="tuser")
        return [
            Port(DATA_IN, (self.spikes,)),
            *([Port(WEIGHTS_IN, (self.kernel,))] if self.loadable else []),
            Port(DATA_OUT, (self.total, fired)),
        ]
