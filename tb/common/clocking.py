"""The clock, and what happens on its edges."""

from collections.abc import Callable
from typing import Any, Protocol

import cocotb
from cocotb import simulator
from cocotb.clock import Clock
from cocotb.triggers import Event, GPITrigger

from snnrtl.tb.common.pins import Pin
from snnrtl.tb.common.verdicts import PERIOD_NS


class Clocked(Protocol):
    def on_edge(self) -> None: ...

    def can_skip_edge(self) -> bool:
        """True only if `on_edge` would now find nothing to report and nothing to drive."""


class _FailedEdge(GPITrigger):
    """Does the `work` of each rising edge, unless `skip` says so, and fires once that raises.

    Waking a coroutine for each edge would cost as much as the work.
    """

    error: BaseException

    def __init__(self, clk: Any, skip: Callable[[], bool], work: Callable[[], None]) -> None:
        super().__init__()
        self._clk, self._skip, self._work = clk._handle, skip, work

    def _prime(self) -> None:
        self._cbhdl = simulator.register_value_change_callback(
            self._clk, self._on_edge, simulator.RISING
        )

    def _on_edge(self) -> None:
        if self._skip():
            self._prime()
        else:
            self._react()

    def _do_callbacks(self) -> None:
        try:
            self._work()
        except BaseException as error:  # cocotb ends a test early with one that is no Exception
            self.error = error
            super()._do_callbacks()
        else:
            self._prime()


class Clocking:
    """On each rising edge, all observers sample, in a fixed order; then all actors drive."""

    def __init__(self, clk: Any, rst: Any, period_ns: float = PERIOD_NS) -> None:
        self.clk, self.rst = clk, rst
        self.cycle = 0
        self.in_reset = True
        self.skips_quiet_edges = True
        self.observers: list[Clocked] = []
        self.actors: list[Clocked] = []
        self._alarms: dict[int, Event] = {}
        self._rst = Pin(rst)
        rst.value = 1
        Clock(clk, round(1000 * period_ns), "ps", impl="gpi").start(start_high=False)
        cocotb.start_soon(self._run())

    async def reset(self, cycles: int = 1) -> None:
        self.rst.value = 1
        await self.sleep(cycles)
        self.rst.value = 0

    async def sleep(self, cycles: int) -> None:
        """Return on a later edge, once all observers and actors have had their turn."""
        await self._alarms.setdefault(self.cycle + cycles, Event()).wait()

    def _count_edge_and_skip(self) -> bool:
        self.cycle += 1
        for observer in self.observers:
            if not observer.can_skip_edge():
                return False
        for actor in self.actors:
            if not actor.can_skip_edge():
                return False
        return self.skips_quiet_edges and self.cycle not in self._alarms and self._rst.text() == "0"

    def _serve_edge(self) -> None:
        self.in_reset = self._rst.is_high()
        for observer in self.observers:
            observer.on_edge()
        for actor in self.actors:
            actor.on_edge()
        if alarm := self._alarms.pop(self.cycle, None):
            alarm.set()

    async def _run(self) -> None:
        failed = await _FailedEdge(self.clk, self._count_edge_and_skip, self._serve_edge)
        raise failed.error
