from dataclasses import dataclass

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.counts import SignedCountSpec
from snnrtl.spec.dot_product import DotProductSpec
from snnrtl.spec.ports import Port
from snnrtl.spec.rules import Choice

MOST_TERMS = 16384


@dataclass(frozen=True)
class Digits:
    """How a count is cut into digits, one for each cycle."""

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


@dataclass(frozen=True, kw_only=True)
class IntegratorSpec(DotProductSpec, SignedCountSpec):
    radix: int = parameter(
        2, Choice(tuple(2**x for x in range(1, 9))), "2^x: x bits of every count enter each cycle"
    )
    order: str = parameter("msb", Choice(("msb", "lsb")), "which digit enters first")

    def check(self) -> None:
        super().check()
        if (terms := self.inputs * self.digits.bits) > MOST_TERMS:
            raise InputError(
                f"inputs={self.inputs} at radix={self.radix} makes an adder of {terms} terms; "
                f"allowed: at most {MOST_TERMS}. Lower one of them"
            )

    @property
    def digits(self) -> Digits:
        bits = min(self.radix.bit_length() - 1, self.count_bits)
        return Digits(self.count_bits, bits, self.order == "msb", self.signed)

    def list_ports(self) -> list[Port]:
        return self.ports_taking(self.counts)
