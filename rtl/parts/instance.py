"""What MyHDL cannot say: an instance of a module from elsewhere, and a wire that is constant."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from myhdl import block

from snnrtl.rtl.parts.signals import Instances, Wire

# A port's wires, lowest first. A bool is a constant bit.
Pins: TypeAlias = Mapping[str, Sequence[Wire | bool]]


class _Text(NamedTuple):
    """Written late: signals get their names during conversion."""

    module: str
    inputs: Pins
    outputs: Pins

    def __str__(self) -> str:
        name = next(iter(self.outputs.values()))[0]
        pins = {**self.inputs, **self.outputs}
        connections = ", ".join(f".{pin}({_joined(wires)})" for pin, wires in pins.items())
        return f"{self.module} {name}_cell ({connections});"


def _joined(wires: Sequence[Wire | bool]) -> str:
    names = [f"1'b{wire:d}" if isinstance(wire, bool) else str(wire) for wire in reversed(wires)]
    return names[0] if len(names) == 1 else f"{{{', '.join(names)}}}"


@block
def _no_process() -> Instances:
    return []


@block
def instance(module: str, inputs: Pins, outputs: Pins) -> Instances:
    """`module` is its name, with any parameters. The caller must hold each wire by name."""
    text = _Text(module, inputs, outputs)  # noqa: F841
    for pins in (inputs, outputs):
        for wire in (wire for wires in pins.values() for wire in wires):
            if not isinstance(wire, bool):
                wire._markUsed()
                wire._markRead()
                if pins is outputs:
                    wire.driven = "wire"
    # MyHDL finds `text` through the instances that a block makes.
    return _no_process()


vars(instance)["verilog_code"] = "$text"


@block
def tie(value: int, wire: Wire) -> Instances:
    """Unlike a `constant`, the wire keeps its sign."""
    literal = f"{len(wire)}'h{value % (1 << len(wire)):x}"  # noqa: F841
    wire._markUsed()
    wire.driven = "wire"
    return _no_process()


vars(tie)["verilog_code"] = "assign $wire = $literal;"
