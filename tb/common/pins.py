"""Driving and reading a design's signals so that no X, and no missing port, goes unnoticed."""

from collections.abc import Callable
from typing import Any

from cocotb.handle import _GPISetAction, _schedule_write

from snnrtl.spec.ports import Port
from snnrtl.tb.common.predictor import BenchFailure


class Pin:
    def __init__(self, signal: Any, name: str | None = None) -> None:
        self.name = name or signal._name
        # The simulator's own text: much faster than `.value`, and no setting resolves its Xs.
        self.text: Callable[[], str] = signal._handle.get_signal_val_binstr

    def is_high(self) -> bool:
        text = self.text()
        if text == "0":
            return False
        if text == "1":
            return True
        raise self.unknown()

    def unknown(self) -> BenchFailure:
        return BenchFailure(f"{self.name} is {self.text().upper()}, not 0 or 1")

    def number(self) -> int:
        try:
            return int(self.text(), 2)
        except ValueError:
            raise BenchFailure(
                f"{self.name} is {self.text().upper()} while valid: it holds X or Z"
            ) from None


def writer(signal: Any) -> Callable[[int], None]:
    """As assigning to `.value`, without its conversions. The number must fit."""
    put, digits = signal._handle.set_signal_val_binstr, f"0{len(signal)}b"
    return lambda value: _schedule_write(signal, put, _GPISetAction.DEPOSIT, format(value, digits))


def find(dut: Any, path: str) -> Any:
    """The wire or instance at a dotted path, or None."""
    for name in filter(None, path.split(".")):
        dut = getattr(dut, name, None)
    return dut


def require_port(dut: Any, port: Port) -> list[str]:
    """The port's wires, each of them present and as wide as documented."""
    for wire, width in port.widths.items():
        name = f"{port.name}_{wire}"
        # cocotb-bus would make a missing signal None.
        if (signal := find(dut, name)) is None:
            raise BenchFailure(f"the design has no port {name}")
        if len(signal) != width:
            raise BenchFailure(f"{name} has {len(signal)} bits; it needs {width}")
    return list(port.widths)
