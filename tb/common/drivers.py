"""The bench's ends of a stream: a source of beats, and a sink that stalls."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat
from random import Random
from typing import Any

from cocotb.triggers import Event
from cocotb_bus.drivers import BusDriver

from snnrtl.spec.ports import Beat, Port
from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.pins import Pin, require_port


class StreamDriver(BusDriver):
    """`await send(beats)` returns when the last is taken, or when a reset drops them.

    `pauses` gives the idle cycles before each beat. While idle, the payload is noise.
    """

    def __init__(self, dut: Any, port: Port, clocking: Clocking, rng: Random) -> None:
        self._signals = require_port(dut, port)
        super().__init__(dut, port.name, clocking.clk, case_insensitive=False)
        self.port, self.clocking, self.rng = port, clocking, rng
        self.pauses: Iterator[int] = repeat(0)
        self._wires = [
            (getattr(self.bus, wire), bits.low, (1 << bits.width) - 1)
            for wire, bits in port.wires.items()
        ]
        self._ready = Pin(self.bus.tready)
        self._words: deque[int] = deque()
        self._pause = 0
        self._offering = False
        self._sent = Event()
        self._go_idle()
        clocking.actors.append(self._act)

    async def _driver_send(self, transaction: Iterable[Beat], sync: bool = True) -> None:
        self._words.extend(map(self.port.pack, transaction))
        if self._words:
            self._sent.clear()
            await self._sent.wait()

    def _act(self) -> None:
        if self.clocking.in_reset:
            self._words.clear()
            self._sent.set()
        elif self._offering:
            if not self._ready.is_high():
                return
            self._words.popleft()
            self._pause = next(self.pauses)
            if not self._words:
                self._sent.set()
        if self._words and not self._pause:
            self._put(self._words[0])
            if not self._offering:
                self.bus.tvalid.value = self._offering = True
        else:
            self._pause = max(0, self._pause - 1)
            if self._offering:
                self._go_idle()

    def _go_idle(self) -> None:
        self.bus.tvalid.value = self._offering = False
        self._put(self.rng.getrandbits(self.port.width))

    def _put(self, word: int) -> None:
        for signal, low, mask in self._wires:
            signal.value = word >> low & mask


class StreamSink(BusDriver):
    """Drives `tready`. `pauses` gives the stalled cycles before each ready one."""

    def __init__(self, dut: Any, port: Port, clocking: Clocking) -> None:
        self._signals = require_port(dut, port)
        super().__init__(dut, port.name, clocking.clk, case_insensitive=False)
        self.clocking = clocking
        self.pauses: Iterator[int] = repeat(0)
        self.waits_for_valid = False
        self.blocked = False
        self._valid = Pin(self.bus.tvalid)
        self._pause = 0
        self.bus.tready.value = self._ready = False
        clocking.actors.append(self._act)

    def _act(self) -> None:
        if self.blocked or self.clocking.in_reset:
            ready = False
        elif self.waits_for_valid:
            ready = self._valid.is_high() and not self._ready
        else:
            ready = not self._pause
            self._pause = next(self.pauses) if ready else self._pause - 1
        if ready != self._ready:
            self.bus.tready.value = self._ready = ready
