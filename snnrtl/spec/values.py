"""Ranges of whole numbers, the bits that they need, and the checks that keep values inside them."""

import operator
import reprlib
from collections.abc import Iterable
from typing import Any

from snnrtl.errors import InputError

BIT = range(2)


def unsigned_range(bits: int) -> range:
    return range(1 << bits)


def signed_range(bits: int) -> range:
    return range(-(1 << bits - 1), 1 << bits - 1)


def span(low: int, high: int) -> range:
    """From low to high, both included."""
    return range(low, high + 1)


def sum_range(values: range, terms: int) -> range:
    return span(values[0] * terms, values[-1] * terms)


def product_range(left: range, right: range) -> range:
    corners = [a * b for a in (left[0], left[-1]) for b in (right[0], right[-1])]
    return span(min(corners), max(corners))


def signed_bits(values: range) -> int:
    return max((~end if end < 0 else end).bit_length() for end in (values[0], values[-1])) + 1


def bits_for(values: range) -> int:
    """The width that holds every value: two's complement if any is negative."""
    return signed_bits(values) if values[0] < 0 else values[-1].bit_length()


def describe(values: range) -> str:
    return f"{values[0]} to {values[-1]}"


def refusal(name: str, value: object, allowed: str) -> InputError:
    shown = reprlib.repr(value) if isinstance(value, str) else f"{value!s:.80}"
    return InputError(f"{name} is {shown}; allowed: {allowed}")


def whole(name: str, value: Any, values: range) -> int:
    """The value as a Python int, which cannot overflow as a numpy one can."""
    try:
        if int(value) == value and int(value) in values:
            return int(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise refusal(name, value, f"whole numbers from {describe(values)}")


def wholes(
    name: str, items: Iterable[Any], values: range, count: int | None = None
) -> tuple[int, ...]:
    """Every item checked as by `whole`, and their number against `count`."""
    try:
        given = tuple(items)
    except TypeError:
        raise refusal(name, items, "a sequence of whole numbers") from None
    if count is not None and len(given) != count:
        raise InputError(f"{name} has {len(given)} values; it needs {count}")
    try:
        numbers = tuple(map(operator.index, given))
        if not numbers or (min(numbers) in values and max(numbers) in values):
            return numbers
    except TypeError:
        pass
    return tuple(whole(f"{name}[{place}]", item, values) for place, item in enumerate(given))


def largest_divisor(number: int, most: int) -> int:
    return next(size for size in range(min(number, most), 0, -1) if number % size == 0)
