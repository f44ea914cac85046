"""Lists of constants that repeat over the values of a step, so that a channel's stands once."""

from collections.abc import Sequence

from snnrtl.errors import InputError
from snnrtl.spec.values import wholes

MOST_PRODUCT_BITS = 62  # the models then stay exact in 64-bit numbers


def check_repeating(
    name: str, constants: Sequence[int], allowed: range, size: int, what: str = "values of a step"
) -> None:
    if size % len(constants):
        raise InputError(
            f"{name} has {len(constants)} values; allowed: a divisor of the {size} {what}"
        )
    wholes(name, constants, allowed)
