"""The clock, and the one coroutine that wakes on its edges."""

from collections.abc import Callable
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Event

from snnrtl.tb.common.pins import Pin
from snnrtl.tb.common.verdicts import PERIOD_NS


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
        edge, rst = self.clk.rising_edge, Pin(self.rst)
        while True:
            await edge
            self.cycle += 1
            self.in_reset = rst.is_high()
            for observe in self.observers:
                observe()
            for act in self.actors:
                act()
            if alarm := self._alarms.pop(self.cycle, None):
                alarm.set()
