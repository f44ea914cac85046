"""How a count is cut into digits, one for each cycle."""

from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Choice
from snnrtl.spec.shared.counts import CountSpec
from snnrtl.spec.values import span


@dataclass(frozen=True)
class Digits:
    count_bits: int
    bits: int = 1
    msb_first: bool = True
    signed: bool = False

    @property
    def places(self) -> int:
        return -(-self.count_bits // self.bits)

    @property
    def padded_bits(self) -> int:
        return self.places * self.bits

    @property
    def values(self) -> range:
        """Of any one digit. Only the top one has a sign."""
        lowest = -(1 << self.bits - 1) if self.signed else 0
        return span(lowest, (1 << self.bits) - 1 + (lowest if self.places == 1 else 0))


@dataclass(frozen=True, kw_only=True)
class RadixSpec(CountSpec):
    radix: int = parameter(
        2, Choice(tuple(2**x for x in range(1, 9))), "2^x: x bits of every count enter each cycle"
    )

    @property
    def digit_bits(self) -> int:
        return min(self.radix.bit_length() - 1, self.count_bits)
