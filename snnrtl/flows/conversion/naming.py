"""Short, stable names for what one module holds, none of them twice."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping

from myhdl import SignalType

from snnrtl.flows.conversion.keywords import keywords
from snnrtl.rtl.parts.signals import Instance, Wire, is_cut_bit


def unused_name(name: str, used: Container[str]) -> str:
    while name in used or name in keywords():
        name += "_"
    return name


def blocks_in(instance: Instance, path: str = "") -> Iterator[tuple[str, Instance]]:
    """It and the blocks inside it, outermost first, each with the prefix of its wires.

    A block is called as its generator, unless it was `named`. Namesakes get numbers, and an
    empty name adds nothing to the prefix.
    """
    yield path, instance
    children = [child for child in instance.subs if isinstance(child, type(instance))]
    for child in children:
        if child.name == child.__name__:
            child.name = child.func.__name__.lstrip("_")
    totals, seen = Counter(child.name for child in children), Counter[str]()
    for child in children:
        name = child.name
        if name and totals[name] > 1:
            child.name = f"{name}{seen[name]}"
            seen[name] += 1
        yield from blocks_in(child, f"{path}{child.name}_" if child.name else path)


def wires_of(instance: Instance) -> dict[str, Wire]:
    """Those that the block holds in a variable, or in a stream or another bundle that it holds."""
    bundles = {
        f"{name}_{member}": wire
        for name, value in instance.symdict.items()
        if type(value).__module__.startswith("snnrtl.rtl")
        for member, wire in getattr(value, "__dict__", {}).items()
        if isinstance(wire, SignalType)
    }
    return bundles | instance.sigdict


class WireNames:
    """A wire keeps the first name that it is offered, and gives way to ports and instances."""

    def __init__(self, ports: Mapping[str, Wire], instances: Container[str]) -> None:
        self.wires, self._instances = dict(ports), instances
        self._named = set(map(id, ports.values()))

    def __contains__(self, name: object) -> bool:
        return name in self.wires or name in self._instances

    def offer(self, name: str, wire: Wire) -> None:
        if id(wire) not in self._named and not is_cut_bit(wire):
            self._named.add(id(wire))
            self.wires[unused_name(name, self)] = wire
