"""Watches one stream: reports its beats, and enforces its rules."""

from typing import Any

from cocotb_bus.monitors import BusMonitor

from snnrtl.spec.ports import Port
from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.pins import Pin, find, require_port
from snnrtl.tb.common.predictor import BenchFailure, show


class StreamMonitor(BusMonitor):
    """Callbacks get each beat as the port's word; `port.unpack` names its fields.

    A stream inside the design has a dotted path for its name.
    """

    def __init__(self, dut: Any, port: Port, clocking: Clocking) -> None:
        self._signals = require_port(dut, port)
        scope, _, stem = port.name.rpartition(".")
        super().__init__(find(dut, scope), stem, clocking.clk, clocking.rst, case_insensitive=False)
        self.name, self.port, self.clocking = port.name, port, clocking
        self.last_beat_cycle = self.idle_cycles = self.stalled_cycles = 0
        pins = {wire: Pin(getattr(self.bus, wire), f"{port.name}_{wire}") for wire in port.widths}
        self._valid, self._ready = pins["tvalid"], pins["tready"]
        self._wires = [(pins[wire], bits.low) for wire, bits in port.wires.items()]
        self._held: int | None = None
        self._is_input = port.is_input
        self._just_reset = False
        self.rests_in_reset = False  # the design promises to move no beat here in reset
        clocking.observers.append(self)

    @property
    def is_stalled(self) -> bool:
        handshake = self._valid.text(), self._ready.text()
        return handshake == ("1", "0") and not self.clocking.in_reset

    async def _monitor_recv(self) -> None:
        """Nothing to do: `Clocking` calls `on_edge` on each edge."""

    def can_skip_edge(self) -> bool:
        if self._just_reset:
            return False
        valid, ready = self._valid.text(), self._ready.text()
        if valid == "0":
            return self._held is None and ready in "01"
        return self._is_input and valid == "1" and ready == "0"

    def on_edge(self) -> None:
        if self.clocking.in_reset:
            own = self._ready if self._is_input else self._valid
            if self.rests_in_reset and own.text() != "0":
                raise BenchFailure(f"{own.name} is {own.text().upper()} in reset; it must be 0")
            self._held, self._just_reset = None, True
            return
        valid, ready = self._valid.text(), self._ready.text()
        if valid not in "01" or ready not in "01":
            raise (self._ready if valid in "01" else self._valid).unknown()
        if self._just_reset:
            self._just_reset = False
            if valid == "1" and not self._is_input:
                raise BenchFailure(f"{self.name}_tvalid is high straight after reset")
        held = self._held
        if valid == "0":
            if held is not None:
                raise BenchFailure(f"{self.name}_tvalid fell before {self._show(held)} was taken")
            self.idle_cycles += 1
        elif ready == "1":
            word, self._held = self._read_payload(), None
            self.last_beat_cycle = self.clocking.cycle
            self._check_unchanged(held, word)
            self._recv(word)
        else:
            self.stalled_cycles += 1
            # The bench holds an input itself, and the scoreboard checks what it carried.
            if not self._is_input:
                self._held = self._read_payload()
                self._check_unchanged(held, self._held)

    def _read_payload(self) -> int:
        word = 0
        for pin, low in self._wires:
            word |= pin.number() << low
        return word

    def _check_unchanged(self, held: int | None, word: int) -> None:
        if held is not None and word != held:
            raise BenchFailure(
                f"{self.name} changed while it was stalled\n"
                f"  before: {self._show(held)}\n  now:    {self._show(word)}"
            )

    def _show(self, word: int) -> str:
        return show(self.port.unpack(word))
