"""A module's ports, found among the arguments of a call of its generator."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from functools import cache
from inspect import signature
from typing import Any

from myhdl import Constant, ResetSignal, Signal, SignalType, intbv

from snnrtl.flows.conversion.naming import unused_name
from snnrtl.flows.conversion.value_digest import value_digest
from snnrtl.rtl.parts.signals import Instance, Wire, is_cut_bit, reset, unsigned

_signature = cache(signature)
_digests: dict[int, tuple[object, str]] = {}  # a spec is met in many calls


class Interface:
    """A wire that comes twice is one port, and so is a list of bits that are cut from words.

    Calls with an equal `key` need the same module.
    """

    def __init__(self, call: Instance) -> None:
        self.ports: dict[str, Sequence[Wire]] = {}  # what each is joined to, lowest first
        self._names: dict[Hashable, str] = {}
        self._bound = _signature(call.func).bind(*call.args, **call.kwargs)
        self._bound.apply_defaults()
        arguments = self._bound.arguments.items()
        self.key = call.func, *(self._key(name, value) for name, value in arguments)

    @property
    def top_ports(self) -> dict[str, Wire]:
        """As a top module has them: the plain wires, then the bundles."""
        names = sorted(self.ports, key=lambda name: name not in self._bound.arguments)
        return {name: self.ports[name][0] for name in names}

    def build(self, body: Callable[..., Instance]) -> tuple[Instance, dict[str, Wire]]:
        """The module's inside, on new wires; and those by their ports' names."""
        inner = {
            name: unsigned(len(wires)) if len(wires) > 1 else _twin(wires[0])
            for name, wires in self.ports.items()
        }

        def rewired(value: Any) -> Any:
            if _is_wire(value):
                return inner[self._names[id(value)]]
            if _is_word(value):
                word = inner[self._names[tuple(map(id, value))]]
                return [word(bit) for bit in range(len(value))]
            members = {key: rewired(each) for key, each in _members(value).items()}
            return _with_members(value, members) if members else value

        return body(*rewired(self._bound.args), **rewired(self._bound.kwargs)), inner

    def _key(self, name: str, value: Any) -> Hashable:
        if _is_wire(value):
            shape = type(value) is Constant or int(value._init), value.min, value.max, len(value)
            kind = isinstance(value, ResetSignal), isinstance(value, Constant)
            return self._port(name, id(value), [value]), shape, kind
        if _is_word(value):
            return self._port(name, tuple(map(id, value)), value), len(value)
        if members := _members(value):
            keys = [self._key(_member_name(name, key), each) for key, each in members.items()]
            return type(value).__qualname__, tuple(members), tuple(keys)
        if callable(value) or isinstance(value, str | int | range | None):
            return (value,)
        if id(value) not in _digests:
            _digests[id(value)] = value, value_digest(value)
        return _digests[id(value)][1]

    def _port(self, name: str, identity: Hashable, wires: Sequence[Wire]) -> str:
        if identity not in self._names:
            name = name.upper() if isinstance(wires[0], Constant) else name
            self._names[identity] = name = unused_name(name, self.ports)
            self.ports[name] = wires
        return self._names[identity]


def _is_wire(value: object) -> bool:
    return isinstance(value, SignalType)


def _is_word(value: object) -> bool:
    return isinstance(value, list) and len(value) > 1 and all(map(is_cut_bit, value))


def _members(value: Any) -> Mapping[Any, Any]:
    """Of anything that may hold wires."""
    home = type(value).__module__
    if home.startswith("snnrtl.spec") or callable(value):
        return {}
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, list | tuple):
        return {} if set(map(type, value)) == {int} else dict(enumerate(value))
    return getattr(value, "__dict__", {})


def _with_members(value: Any, members: dict[Any, Any]) -> Any:
    if isinstance(value, Mapping):
        return members
    if hasattr(value, "_asdict"):
        return type(value)(**members)
    if isinstance(value, list | tuple):
        return type(value)(members.values())
    twin = copy(value)
    vars(twin).update(members)
    return twin


def _member_name(name: str, key: object) -> str:
    if key in ("clk", "rst"):
        return str(key)
    if isinstance(key, int):
        return f"{name}{key}"
    parts = key if isinstance(key, tuple) and not hasattr(key, "name") else [key]
    return "_".join([name, *(str(getattr(part, "name", part)).strip("_") for part in parts)])


def _twin(wire: Wire) -> Wire:
    if isinstance(wire, Constant):
        return Constant(False if wire.min is None else intbv(0, wire.min, wire.max))
    return reset() if isinstance(wire, ResetSignal) else Signal(wire._init)
