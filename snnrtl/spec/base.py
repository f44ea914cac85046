"""What every block's spec can do: validate itself, and describe its parameters and ports."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

from snnrtl.errors import InputError
from snnrtl.spec.ports import Pin, Port
from snnrtl.spec.rules import Rule


class Parameter(NamedTuple):
    name: str
    default: object
    rule: Rule
    meaning: str
    is_hardware: bool


def parameter(default: object, rule: Rule, meaning: str, hardware: bool = False) -> Any:
    """Declare a field of a spec. With a default of None, the parameter may be left out.

    A default that is slow to make can be a function. A layer's `hardware` parameters say how it
    is built, and change no output.
    """
    metadata = {"rule": rule, "meaning": meaning, "is_hardware": hardware}
    if callable(default):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def _parameters(spec_type: Any) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(
            item.name,
            item.default if item.default_factory is MISSING else item.default_factory(),
            **item.metadata,
        )
        for item in fields(spec_type)
    )


@dataclass(frozen=True, kw_only=True)
class Spec(ABC):
    def __post_init__(self) -> None:
        for name, default, rule, *_ in self.parameters():
            value = getattr(self, name)
            if value is not None or default is not None:
                object.__setattr__(self, name, rule.accept(name, value))
        self.check()

    def check(self) -> None:  # noqa: B027
        """Refuse values that are legal one by one and impossible together."""

    @abstractmethod
    def list_ports(self) -> list[Port]:
        """The block's streams: `s_axis` first, then settings, then outputs."""

    @cached_property
    def ports(self) -> dict[str, Port]:
        return {port.name: port for port in self.list_ports()}

    @property
    def pins(self) -> dict[str, Pin]:
        return {}

    @classmethod
    def parameters(cls) -> list[Parameter]:
        return list(_parameters(cls))

    @classmethod
    def from_settings(cls, settings: Mapping[str, object]) -> Self:
        names = [item.name for item in cls.parameters()]
        for name in settings:
            if name not in names:
                raise InputError(f"unknown parameter {name!r}; allowed: {', '.join(names)}")
        return cls(**settings)

    def values(self, hardware: bool) -> dict[str, Any]:
        """Every hardware parameter, or every other one, as JSON holds it; weights as an array."""
        return {
            name: None if (value := getattr(self, name)) is None else rule.stored(value)
            for name, _, rule, _, is_hardware in self.parameters()
            if is_hardware == hardware
        }

    def settings(self) -> dict[str, str]:
        """The parameters that differ from their defaults, as `from_settings` takes them."""
        return {
            name: rule.text(getattr(self, name))
            for name, default, rule, *_ in self.parameters()
            if getattr(self, name) != default
        }
