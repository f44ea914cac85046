"""What the hardware is chosen for, and how two designs compare. No goal changes an output."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snnrtl.compiler.cost.resources import Resources

Amounts: TypeAlias = NDArray[np.float64]  # its last axis has the fields of `Resources`
# From a design's resources and its cycles a step; the lower is the better.
Score: TypeAlias = Callable[[Amounts, float], tuple[float, ...]]

# In LUTs. An FPGA has flip-flops to spare, and most block RAM holds weights whatever the design.
PRICES: Amounts = np.array([1, 0.125, 16, 0])
RAM: Amounts = np.array([0, 0, 1, 0])
MARGIN = 1.04
# What a plan may use of a device. The rest is for the estimate's error.
_FULLEST = np.array([0.87, 0.87, 0.98, 0.87])
# The nearer a design comes to so many LUTs or RAMB18, the more speed must buy its area.
_MANY_LUTS, _MANY_RAMS = 5000, 200
_WORTH_OF_AREA_AT_FULL_SPEED = 0.02  # twice the area must save some 1.4 % of the cycles


class Room(NamedTuple):
    """What one FPGA holds."""

    part: str
    family: str
    holds: Mapping[str, float]

    @property
    def amounts(self) -> Amounts:
        return np.array([self.holds[name] for name in Resources._fields], float)

    @property
    def usable(self) -> Amounts:
        """Without LUT RAM, it is less sure which small memories take a block."""
        return np.asarray(self.amounts * (_FULLEST if self.holds["ram_luts"] else _FULLEST.min()))

    def scaled(self, factors: Amounts | int) -> "Room":
        amounts = (self.amounts * factors).tolist()
        return self._replace(holds=dict(zip(Resources._fields, amounts, strict=True)))

    def shares(self, used: Amounts) -> Amounts:
        """Of what a plan may use."""
        return np.asarray(used / np.maximum(self.usable, 1))

    def excess(self, used: ArrayLike, with_margin: bool = True) -> Amounts:
        """Of each resource, as a share of what there is."""
        most = self.usable if with_margin else self.amounts
        return np.asarray(np.maximum(np.asarray(used) - most, 0) / np.maximum(most, 1))


class Goal(NamedTuple):
    speed: float = 1  # times that of the default design
    cycles: int | None = None  # the most for a step
    margin: float = MARGIN  # on estimated cycles, where a number of them is promised
    room: Room | None = None
    packing: str = "none"
    input_stream: str = "dense"
    mesh: Mapping[str, object] | None = None  # the parameters that a mesh adds

    @property
    def family(self) -> str:
        return self.room.family if self.room else "xc7"


def price(used: ArrayLike) -> float:
    return float(PRICES @ np.asarray(used))


def balanced(used: Amounts, cycles: float) -> tuple[float, ...]:
    """Area times cycles, with a bias against large designs."""
    return (cycles * price(used) * (1 + used[0] / _MANY_LUTS) * (1 + used @ RAM / _MANY_RAMS),)


def fastest(used: Amounts, cycles: float) -> tuple[float, ...]:
    return (cycles * price(used) ** _WORTH_OF_AREA_AT_FULL_SPEED,)


def smallest_within(most: float) -> Score:
    """Of those that miss it, the fastest is the best."""
    return lambda used, cycles: (1, *fastest(used, cycles)) if cycles > most else (0, price(used))


def fastest_within(most: float) -> Score:
    """`most` is a price."""
    return lambda used, cycles: (max(price(used), most), cycles)


def fitting(room: Room | None, score: Score) -> Score:
    """To fit comes first."""
    if room is None:
        return score
    return lambda used, cycles: (round(float(room.excess(used).sum()), 3), *score(used, cycles))
