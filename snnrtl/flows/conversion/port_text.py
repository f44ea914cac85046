"""Verilog that connects a harness or a wrapper to a design's ports."""

from collections.abc import Iterable

from snnrtl.flows.simulators.base import PortShape
from snnrtl.spec.base import Spec
from snnrtl.spec.ports import Port


def stream_wires(spec: Spec) -> dict[str, PortShape]:
    """Every wire of the design's module but `clk` and `rst`."""
    return {
        f"{port.name}_{wire}": PortShape(
            "input" if port.is_input != (wire == "tready") else "output", width
        )
        for port in spec.ports.values()
        for wire, width in port.widths.items()
    } | {
        name: PortShape("input" if pin.is_input else "output", pin.bits)
        for name, pin in spec.pins.items()
    }


def connect(port: Port, valid: str, ready: str, word: str) -> list[str]:
    payload = {wire: f"{word}[{bits.high}:{bits.low}]" for wire, bits in port.wires.items()}
    wires = {"tvalid": valid, "tready": ready, **payload}
    return [f".{port.name}_{wire}({signal})" for wire, signal in wires.items()]


def instance(module: str, name: str, connections: Iterable[str]) -> str:
    return f"{module} {name} ({', '.join(['.clk(clk)', '.rst(rst)', *connections])});"
