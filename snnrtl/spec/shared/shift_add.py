"""How few shifts and adders multiply by a constant."""

from collections.abc import Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from snnrtl.spec.values import bits_for, span

_MULTIPLES = (3, 5, 7, 9, 15, 17, 31, 33)  # of a value: each takes one adder


class Digit(NamedTuple):
    """It stands for `multiple` times 2**place."""

    multiple: int
    place: int

    @property
    def is_negative(self) -> bool:
        return self.multiple < 0


def _signed_digits(number: int) -> list[Digit]:
    """The fewest powers of two that give it."""
    digits, place = [], 0
    while number:
        if number & 1:
            digits.append(Digit(2 - number % 4, place))
            number -= digits[-1].multiple
        number, place = number >> 1, place + 1
    return digits


@cache
def _with_multiple(number: int, multiple: int, most: int) -> tuple[Digit, ...] | None:
    """At most so many digits of 1 and of the multiple, of either sign, if there are such."""
    if not number or not most:
        return None if number else ()
    place = (number & -number).bit_length() - 1
    found = [
        (Digit(digit, place), *(Digit(each, place + n) for each, n in rest))
        for digit in (1, -1, multiple, -multiple)
        if (rest := _with_multiple((number >> place) - digit, multiple, most - 1)) is not None
    ]
    return min(found, key=len, default=None)


def digits_of(factors: Sequence[int]) -> Sequence[Digit]:
    """Each bit that any factor has, in two's complement.

    Where all are one number, a run of ones may cost less as a difference, and a pattern that comes
    several times is worked out once.
    """
    ever, top = reduce(or_, factors), bits_for(span(min(factors), max(factors))) - 1
    top_sign = -1 if ever < 0 else 1
    digits = [Digit(top_sign if n == top else 1, n) for n in range(top + 1) if ever >> n & 1]
    if len(set(factors)) > 1:
        return digits
    digits = min(digits, _signed_digits(ever), key=len)
    shared = (_with_multiple(ever, each, max(0, len(digits) - 2)) for each in _MULTIPLES)
    return min(filter(None, shared), key=len, default=digits)
