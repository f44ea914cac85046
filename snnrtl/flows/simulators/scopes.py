"""Finds the wires of generated Verilog in its hierarchy."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_MODULE = re.compile(r"(?ms)^module (\w+) (.*?)^endmodule")
_INSTANCE = re.compile(r"(?m)^(\w+) (?:#\(.*?\)\) )?(\w+) \(")
_WIRE = re.compile(
    r"(?m)^(?:reg|wire|    input|    output(?: reg)?) (signed )?(?:\[(\d+):0\] )?(\w+)[;,]?$"
)


class InnerWire(NamedTuple):
    path: str  # dotted, from inside the top module
    bits: int
    is_signed: bool


def wires_by_flat_name(verilog: str, top: str) -> dict[str, InnerWire]:
    """By their paths with underscores for dots, which do not depend on where modules begin."""
    bodies = dict(_MODULE.findall(verilog))
    wires = {name: _WIRE.findall(body) for name, body in bodies.items()}
    instances = {name: _INSTANCE.findall(body) for name, body in bodies.items()}

    def inside(module: str, scope: str) -> Iterator[InnerWire]:
        for inner, instance in instances.get(module, ()):
            yield from inside(inner, f"{scope}{instance}.")
        for sign, high, name in wires.get(module, ()):
            yield InnerWire(scope + name, int(high or 0) + 1, bool(sign))

    return {wire.path.replace(".", "_"): wire for wire in inside(top, "")}


def repeated_text(verilog: str) -> int:
    """The characters that generated modules would add if each instance had a copy of its own."""
    bodies = dict(_MODULE.findall(verilog))
    inner = {
        name: [kind for kind, _ in _INSTANCE.findall(body) if "__" in kind and kind in bodies]
        for name, body in bodies.items()
    }

    @cache
    def flattened(module: str) -> int:
        return len(bodies[module]) + sum(map(flattened, inner[module]))

    tops = bodies.keys() - {kind for kinds in inner.values() for kind in kinds}
    return sum(map(flattened, tops)) - sum(map(len, bodies.values()))
