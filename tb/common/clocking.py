"""The clock, and the one coroutine that wakes on its edges."""

from collections.abc import Callable
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Event

from snnrtl.spec.ports import Port
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.verdicts import PERIOD_NS


def level(signal: Any) -> bool:
    """A one-bit signal's value. Comparing with 0 or 1 would let an X through."""
    value = signal.value
    try:
        return bool(value)
    except ValueError:
        raise BenchFailure(f"{signal._name} is {value}, not 0 or 1") from None


def number(signal: Any) -> int:
    value = signal.value
    try:
        return int(value)
    except ValueError:
        raise BenchFailure(f"{signal._name} is {value} while valid: it holds X or Z") from None


def require_port(dut: Any, port: Port) -> list[str]:
    """The port's wires, each of them present and as wide as documented."""
    widths = {"tvalid": 1, "tready": 1} | {wire: bits.width for wire, bits in port.wires.items()}
    for wire, width in widths.items():
        name = f"{port.name}_{wire}"
        # cocotb-bus would make a missing signal None.
        if not hasattr(dut, name):
            raise BenchFailure(f"the design has no port {name}")
        if len(getattr(dut, name)) != width:
            raise BenchFailure(f"{name} has {len(getattr(dut, name))} bits; it needs {width}")
    return list(widths)


class Clocking:
    """On each rising edge, all observers sample, in a fixed order; then all actors drive.

    One wake-up for all of them is also much faster than a coroutine for each.
    """

    def __init__(self, clk: Any, rst: Any) -> None:
        self.clk, self.rst = clk, rst
        self.cycle = 0
        self.in_reset = True
        self.observers: list[Callable[[], None]] = []
        self.actors: list[Callable[[], None]] = []
        self._alarms: dict[int, Event] = {}
        rst.value = 1
        Clock(clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        cocotb.start_soon(self._run())

    async def reset(self, cycles: int = 1) -> None:
        self.rst.value = 1
        await self.sleep(cycles)
        self.rst.value = 0

    async def sleep(self, cycles: int) -> None:
        """Return on a later edge, once all observers and actors have had their turn."""
        await self._alarms.setdefault(self.cycle + cycles, Event()).wait()

    async def _run(self) -> None:
        edge = self.clk.rising_edge
        while True:
            await edge
            self.cycle += 1
            self.in_reset = level(self.rst)
            for observe in self.observers:
                observe()
            for act in self.actors:
                act()
            if alarm := self._alarms.pop(self.cycle, None):
                alarm.set()
