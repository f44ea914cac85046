"""Signed weights, and the port that loads them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import Field
from snnrtl.spec.rules import Numbers, Whole
from snnrtl.spec.values import signed_range

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import WeightArray


@dataclass(frozen=True)
class LayerWeights(Numbers):
    """A list that may be long, and so stays an array. An array of any shape is read row by row."""

    most: int = 1 << 23

    def accept(self, name: str, value: Any) -> "WeightArray":
        from snnrtl.spec.shared.weight_array import WeightArray

        weights = value if isinstance(value, WeightArray) else WeightArray.at_once(value)
        if weights is None:
            return WeightArray(tuple(super().accept(name, getattr(value, "flat", value))))
        self.check_length(name, len(weights))
        return weights

    def text(self, value: Any) -> str:
        return str(value.text())

    def stored(self, value: Any) -> object:
        return value.array


@dataclass(frozen=True, kw_only=True)
class WeightSpec(Spec):
    weight_bits: int = parameter(8, Whole(1, 32), "width of a two's-complement weight")

    @property
    def weight_range(self) -> range:
        return signed_range(self.weight_bits)

    def weight_field(self, lanes: int) -> Field:
        meaning = "a whole set of weights" if lanes > 1 else "one weight"
        return Field("weights", self.weight_range, meaning, lanes)
