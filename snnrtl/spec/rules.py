"""The kinds of parameter. A rule takes a Python value, or its text from the command line."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from snnrtl.spec.values import describe, refusal, signed_range, span, whole, wholes

_WHOLE_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,40}\s*")


def _number(value: object) -> object:
    return int(value) if isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value) else value


class Rule(Protocol):
    @property
    def allowed(self) -> str: ...

    def accept(self, name: str, value: Any) -> object:
        """The value in its one normal form, or an InputError."""

    def text(self, value: Any) -> str:
        """The value as the command line takes it."""
        return str(value)

    def stored(self, value: Any) -> object:
        """The value as a file holds it."""
        return list(value) if isinstance(value, tuple) else value


@dataclass(frozen=True)
class Whole(Rule):
    low: int
    high: int

    @property
    def allowed(self) -> str:
        is_64_bit = span(self.low, self.high) == signed_range(64)
        return "any 64-bit number" if is_64_bit else describe(span(self.low, self.high))

    def accept(self, name: str, value: Any) -> int:
        return whole(name, _number(value), span(self.low, self.high))


@dataclass(frozen=True)
class Choice(Rule):
    options: tuple[str | int, ...]

    @property
    def allowed(self) -> str:
        return ", ".join(map(str, self.options))

    def accept(self, name: str, value: Any) -> str | int:
        for option in self.options:
            if str(option) == str(value):
                return option
        raise refusal(name, _number(value), self.allowed)


class Flag(Rule):
    allowed = "true, false"

    def accept(self, name: str, value: Any) -> bool:
        word = str(value).lower()
        if word not in ("true", "yes", "1", "false", "no", "0"):
            raise refusal(name, value, self.allowed)
        return word in ("true", "yes", "1")

    def text(self, value: Any) -> str:
        return str(value).lower()


@dataclass(frozen=True)
class Numbers(Rule):
    """A list of whole numbers; the spec that holds it checks their range."""

    most: int

    @property
    def allowed(self) -> str:
        return f"1 to {self.most} numbers: 1,-2,3"

    def accept(self, name: str, value: Any) -> Collection[int]:
        if isinstance(value, str):
            value = [_number(item) for item in value.split(",")]
        if not isinstance(value, Iterable):
            raise refusal(name, value, self.allowed)
        numbers = wholes(name, value, signed_range(64))
        self.check_length(name, len(numbers))
        return numbers

    def check_length(self, name: str, length: int) -> None:
        if not 1 <= length <= self.most:
            raise refusal(f"the length of {name}", length, self.allowed)

    def text(self, value: Any) -> str:
        return ",".join(map(str, value))


@dataclass(frozen=True)
class Pair(Rule):
    """Rows x columns; one number stands for both."""

    low: int
    high: int

    @property
    def allowed(self) -> str:
        return f"N or NxM, {self.low} to {self.high}"

    def accept(self, name: str, value: Any) -> tuple[int, int]:
        parts = value.split("x") if isinstance(value, str) else value
        if not isinstance(parts, list | tuple):
            parts = [parts]
        if len(parts) not in (1, 2):
            raise refusal(name, value, self.allowed)
        side = Whole(self.low, self.high)
        return side.accept(name, parts[0]), side.accept(name, parts[-1])

    def text(self, value: Any) -> str:
        return "x".join(map(str, value))
