"""Watches one stream: reports its beats, and enforces its rules."""

from typing import Any

from cocotb_bus.monitors import BusMonitor

from snnrtl.spec.ports import Port
from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.pins import Pin, require_port
from snnrtl.tb.common.predictor import BenchFailure, show


class StreamMonitor(BusMonitor):
    """Callbacks get each beat as the port's word; `port.unpack` names its fields."""

    def __init__(self, dut: Any, port: Port, clocking: Clocking) -> None:
        self._signals = require_port(dut, port)
        super().__init__(dut, port.name, clocking.clk, clocking.rst, case_insensitive=False)
        self.port, self.clocking = port, clocking
        self.last_beat_cycle = self.idle_cycles = self.stalled_cycles = 0
        self._valid, self._ready = Pin(self.bus.tvalid), Pin(self.bus.tready)
        self._wires = [
            (Pin(getattr(self.bus, wire)), bits.low) for wire, bits in port.wires.items()
        ]
        self._held: int | None = None
        self._just_reset = False
        clocking.observers.append(self._observe)

    @property
    def is_stalled(self) -> bool:
        return self._held is not None

    async def _monitor_recv(self) -> None:
        """Nothing to do: `Clocking` calls `_observe` on each edge."""

    def _observe(self) -> None:
        if self.clocking.in_reset:
            self._held, self._just_reset = None, True
            return
        valid, ready = self._valid.is_high(), self._ready.is_high()
        if self._just_reset:
            self._just_reset = False
            if valid and not self.port.is_input:
                raise BenchFailure(f"{self.name}_tvalid is high straight after reset")
        held, self._held = self._held, None
        if not valid:
            if held is not None:
                raise BenchFailure(f"{self.name}_tvalid fell before {self._show(held)} was taken")
            self.idle_cycles += 1
            return
        word = 0
        for pin, low in self._wires:
            word |= pin.number() << low
        if held is not None and word != held:
            raise BenchFailure(
                f"{self.name} changed while it was stalled\n"
                f"  before: {self._show(held)}\n  now:    {self._show(word)}"
            )
        if ready:
            self.last_beat_cycle = self.clocking.cycle
            self._recv(word)
        else:
            self.stalled_cycles += 1
            self._held = word

    def _show(self, word: int) -> str:
        return show(self.port.unpack(word))
