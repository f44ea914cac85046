"""Signed weights, and the port that loads them."""

from dataclasses import dataclass

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import Field
from snnrtl.spec.rules import Whole
from snnrtl.spec.values import signed_range


@dataclass(frozen=True, kw_only=True)
class WeightSpec(Spec):
    weight_bits: int = parameter(8, Whole(1, 32), "width of a two's-complement weight")

    @property
    def weight_range(self) -> range:
        return signed_range(self.weight_bits)

    def weight_field(self, lanes: int) -> Field:
        meaning = "a whole set of weights" if lanes > 1 else "one weight"
        return Field("weights", self.weight_range, meaning, lanes)
