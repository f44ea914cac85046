"""The bench's ends of a stream: a source of beats, and a sink that stalls."""

from collections import deque
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from cocotb.triggers import Event
from cocotb_bus.drivers import BusDriver

from snnrtl.spec.ports import Port
from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.pins import Pin, require_port, writer
from snnrtl.tb.common.traffic import NO_PAUSES


class StreamDriver(BusDriver):
    """`await send(words)` returns when the last is taken, or when a reset drops them.

    `port.pack` makes a word. `pauses` gives the idle cycles before each beat. While idle,
    the payload is noise.
    """

    def __init__(self, dut: Any, port: Port, clocking: Clocking, rng: Random) -> None:
        self._signals = require_port(dut, port)
        super().__init__(dut, port.name, clocking.clk, case_insensitive=False)
        self.port, self.clocking, self.rng = port, clocking, rng
        self.pauses: Iterator[int] = NO_PAUSES
        self.shares_reset = True  # or else it goes on offering while the design is in reset
        self._wires = [
            (writer(getattr(self.bus, wire)), bits.low, (1 << bits.width) - 1)
            for wire, bits in port.wires.items()
        ]
        self._ready, self._offer = Pin(self.bus.tready), writer(self.bus.tvalid)
        self._words: deque[int] = deque()
        self._pause = 0
        self._offering = False
        self._sent = Event()
        self._go_idle()
        clocking.actors.append(self)

    async def _driver_send(self, transaction: Iterable[int], sync: bool = True) -> None:
        self._words.extend(transaction)
        if self._words:
            self._sent.clear()
            await self._sent.wait()

    def can_skip_edge(self) -> bool:
        return not self._words or (self._offering and self._ready.text() == "0")

    def on_edge(self) -> None:
        words = self._words
        if not words:
            return
        if self.clocking.in_reset and self.shares_reset:
            words.clear()
        elif self._offering:
            # The monitor reports an X.
            if self._ready.text() != "1":
                return
            words.popleft()
            self._pause = next(self.pauses)
        if words and not self._pause:
            self._put(words[0])
            if not self._offering:
                self._offering = True
                self._offer(True)
            return
        if not words:
            self._sent.set()
        elif self._pause:
            self._pause -= 1
        if self._offering:
            self._go_idle()

    def _go_idle(self) -> None:
        self._offering = False
        self._offer(False)
        self._put(self.rng.getrandbits(self.port.width))

    def _put(self, word: int) -> None:
        for write, low, mask in self._wires:
            write(word >> low & mask)


class StreamSink(BusDriver):
    """Drives `tready`. `pauses` gives the stalled cycles before each ready one."""

    def __init__(self, dut: Any, port: Port, clocking: Clocking) -> None:
        self._signals = require_port(dut, port)
        super().__init__(dut, port.name, clocking.clk, case_insensitive=False)
        self.clocking = clocking
        self.pauses: Iterator[int] = NO_PAUSES
        self.waits_for_valid = False
        self.blocked = False
        self._valid, self._accept = Pin(self.bus.tvalid), writer(self.bus.tready)
        self._pause = 0
        self.bus.tready.value = self._ready = False
        clocking.actors.append(self)

    def can_skip_edge(self) -> bool:
        if self.blocked:
            return not self._ready
        return self._ready and self.pauses is NO_PAUSES and not self.waits_for_valid

    def on_edge(self) -> None:
        if self.blocked or self.clocking.in_reset:
            ready = False
        elif self.waits_for_valid:
            ready = self._valid.is_high() and not self._ready
        else:
            ready = not self._pause
            self._pause = next(self.pauses) if ready else self._pause - 1
        if ready != self._ready:
            self._ready = ready
            self._accept(ready)
