from dataclasses import dataclass

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import Port
from snnrtl.spec.rules import Choice
from snnrtl.spec.shared.counts import SignedCountSpec
from snnrtl.spec.shared.digits import Digits, RadixSpec
from snnrtl.spec.shared.dot_product import DotProductSpec
from snnrtl.spec.shared.stages import tree_levels

MOST_TERMS = 16384


@dataclass(frozen=True, kw_only=True)
class IntegratorSpec(DotProductSpec, RadixSpec, SignedCountSpec):
    order: str = parameter("lsb", Choice(("msb", "lsb")), "which digit enters first")

    def check(self) -> None:
        super().check()
        if (terms := self.inputs * self.digits.bits) > MOST_TERMS:
            raise InputError(
                f"inputs={self.inputs} at radix={self.radix} makes an adder of {terms} terms; "
                f"allowed: at most {MOST_TERMS}. Lower one of them"
            )

    @property
    def digits(self) -> Digits:
        return Digits(self.count_bits, self.digit_bits, self.order == "msb", self.signed)

    @property
    def digit_levels(self) -> int:
        return tree_levels(self.digit_bits) + self.signed

    def list_ports(self) -> list[Port]:
        return self.ports_taking(self.counts)
