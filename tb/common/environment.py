"""Drivers, monitors, scoreboard and watchdog around one design."""

from collections.abc import Iterator, Sequence
from itertools import count
from random import Random
from typing import Any

import cocotb

from snnrtl.tb.common.bench import BlockBench, Stimulus, Transaction
from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.drivers import StreamDriver, StreamSink
from snnrtl.tb.common.flags import FlagChecker
from snnrtl.tb.common.monitor import StreamMonitor
from snnrtl.tb.common.pins import Pin, find
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.scoreboard import ModelScoreboard
from snnrtl.tb.common.traffic import PACES, WAITING, take_cycles
from snnrtl.tb.common.verdicts import PATIENCE_CYCLES
from snnrtl.tb.common.watchdog import Watchdog

CYCLES_TO_SETTLE = 32
_CYCLES_TO_CATCH_EXTRA_BEATS = 64
_LONGEST_SETTING_PAUSE = 400


def _require_inner_wires(dut: Any, bench: BlockBench[Any]) -> None:
    for name in (f"{port.name}_{wire}" for port in bench.inner_ports for wire in port.widths):
        if find(dut, name) is None:
            raise BenchFailure(
                f"the design has no wire {name}, so its inner streams cannot be checked; restore "
                "the wire, or give the design as --rtl to check its ports alone"
            )


class Environment:
    """`foreign` is for a design that is not ours: only what the ports promise is checked.

    With `inside`, the bench's inner streams are checked too, and must be there. By default they
    are, unless the design is foreign.
    """

    def __init__(
        self,
        dut: Any,
        bench: BlockBench[Any],
        rng: Random,
        *,
        foreign: bool = True,
        patience: int = PATIENCE_CYCLES,
        inside: bool | None = None,
    ) -> None:
        self.bench, self.rng, self.foreign, self._dut = bench, rng, foreign, dut
        self.clocking = clocking = Clocking(dut.clk, dut.rst)
        ports = bench.spec.ports.values()
        self.drivers = {p.name: StreamDriver(dut, p, clocking, rng) for p in ports if p.is_input}
        self.sinks = [StreamSink(dut, port, clocking) for port in ports if not port.is_input]
        self.monitors = [StreamMonitor(dut, port, clocking) for port in ports]
        if not foreign if inside is None else inside:
            _require_inner_wires(dut, bench)
            bench.watch_inside()
        inner = [StreamMonitor(dut, p, clocking) for p in bench.ports.values() if p not in ports]
        self.scoreboard = ModelScoreboard(dut, bench, foreign)
        for monitor in (*self.monitors, *inner):
            self.scoreboard.add_interface(monitor)
        self.scoreboard.flags = FlagChecker(dut, bench, clocking)
        self.watchdog = Watchdog(
            clocking, self.monitors, self.scoreboard, patience + bench.longest_silence
        )

    def set_pace(self, source: str, sink: str) -> None:
        for driver in self.drivers.values():
            driver.pauses = PACES[source](self.rng)
        for each in self.sinks:
            each.waits_for_valid = sink == WAITING
            if sink != WAITING:
                each.pauses = PACES[sink](self.rng)

    def block_sinks(self, blocked: bool) -> None:
        for sink in self.sinks:
            sink.blocked = blocked

    @property
    def output_is_stalled(self) -> bool:
        return any(each.is_stalled for each in self.monitors if not each.port.is_input)

    def draw_traffic(self, cycles: int) -> list[Transaction]:
        """Random transactions that keep the block busy for about this long."""
        return take_cycles(self.bench, self.bench.random(self.rng), cycles)

    async def reset(self, cycles: int = 1) -> None:
        await self.clocking.reset(cycles)
        self.scoreboard.reset()

    async def send(self, stimulus: Stimulus) -> None:
        """In order: a setting waits for the data before it, and the data after it waits too."""
        bursts: list[list[Transaction]] = []
        for item in stimulus:
            if not bursts or item.after_reset or item.port != bursts[-1][0].port:
                bursts.append([])
            bursts[-1].append(item)
        for burst in bursts:
            if burst[0].after_reset:
                await self.drain()
                await self.reset()
            await self._send_burst(burst)

    async def race(self, stimulus: Sequence[Transaction]) -> None:
        """All ports at once, so that settings arrive at any moment of a computation."""
        cycles = sum(map(self.bench.cycles, stimulus))
        tasks = []
        for port, driver in self.drivers.items():
            if burst := [transaction for transaction in stimulus if transaction.port == port]:
                if port not in self.bench.data_ports:
                    beats = sum(len(transaction.beats) for transaction in burst)
                    longest = min(2 * cycles // beats, _LONGEST_SETTING_PAUSE)
                    driver.pauses = self._pauses_up_to(longest)
                tasks.append(cocotb.start_soon(self._send_burst(burst)))
        for task in tasks:
            await task

    async def drain(self) -> None:
        while not self.scoreboard.is_drained:
            await self.clocking.sleep(4)

    async def settle(self) -> None:
        """Until nothing moves any more."""
        quiet = CYCLES_TO_SETTLE + self.bench.usual_silence
        await self.clocking.sleep(quiet)
        while self.watchdog.silence < quiet:
            await self.clocking.sleep(quiet - self.watchdog.silence)

    async def finish(self) -> None:
        """Drain every queue, then look out for beats that nothing asked for."""
        start = self.clocking.cycle
        await self.drain()
        # A slow design may be as slow with a beat too many.
        latency = self.clocking.cycle - start if self.foreign else 0
        self.set_pace("steady", "steady")
        self.watchdog.patience += latency + _CYCLES_TO_CATCH_EXTRA_BEATS
        await self.clocking.sleep(latency + _CYCLES_TO_CATCH_EXTRA_BEATS)
        self.scoreboard.finish()
        pin = self.bench.spec.pins.get("status_dropped")
        if pin and (not self.foreign or hasattr(self._dut, "status_dropped")):
            drops = self.scoreboard.predictor.drops
            shown = Pin(self._dut.status_dropped).number(), Pin(self._dut.status_fault).number()
            if shown != (wanted := (min(drops, (1 << pin.bits) - 1), int(drops > 0))):
                raise BenchFailure(f"status_dropped and status_fault are {shown}, not {wanted}")

    def _pauses_up_to(self, longest: int) -> Iterator[int]:
        return (self.rng.choice((0, self.rng.randint(0, longest))) for _ in count())

    async def _send_burst(self, burst: Sequence[Transaction]) -> None:
        port = burst[0].port
        await self.drivers[port].send(self.scoreboard.will_send(port, burst))
