"""How a weighted sum is cut into lookup units, and how its weights are loaded."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import WEIGHTS_IN, Port
from snnrtl.spec.rules import Choice, Rule
from snnrtl.spec.shared.weights import WeightSpec
from snnrtl.spec.values import refusal

MOST_GROUP_TAPS = 64
AUTO_GROUP_TAPS = 5
GROUPING = "how the taps are grouped into tables; `sum` has none"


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


def even_groups(taps: int, most: int = AUTO_GROUP_TAPS) -> list[int]:
    units = -(-taps // most)
    return [(taps + unit) // units for unit in range(units)]


def packing_parameter() -> Any:
    meaning = "`xc7` builds tables and adders from Xilinx cells"
    return parameter("none", Choice(("none", "xc7")), meaning, hardware=True)


class PackedSpec(WeightSpec):
    """A block that can be built from a vendor's cells. Each declares its `packing_parameter`."""

    packing: str

    @property
    def packed(self) -> bool:
        return self.packing == "xc7"

    def packed_for(self, family: str) -> Self:
        changes: dict[str, Any] = {"packing": family}
        return replace(self, **changes)


@dataclass(frozen=True, kw_only=True)
class ArrangedSpec(PackedSpec):
    arrangement: str = parameter("auto", Arrangement(), GROUPING, hardware=True)
    packing: str = packing_parameter()

    def group_sizes(self, taps: int) -> list[int]:
        """How many taps each lookup unit takes, from tap 0 up."""
        if self.arrangement == "sum":
            return [1] * taps
        if self.arrangement == "auto":
            return even_groups(taps)
        return [int(size) for size in self.arrangement.split("+")]

    def check_arrangement(self, taps: int) -> None:
        if (covered := sum(self.group_sizes(taps))) != taps:
            raise InputError(
                f"arrangement {self.arrangement} covers {covered} taps, and there are {taps}; "
                f"allowed: auto, sum, or group sizes that add up to {taps}"
            )


@dataclass(frozen=True, kw_only=True)
class LoadedSpec(ArrangedSpec):
    load: str = parameter(
        "parallel",
        Choice(("parallel", "serial")),
        "a beat of a load has a whole set of weights, or one",
    )

    def load_port(self, taps: int) -> Port:
        return Port(WEIGHTS_IN, (self.weight_field(taps if self.load == "parallel" else 1),))
