"""Notes which bins of the test plan each transaction hit, and under what conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from snnrtl.spec.ports import DATA_IN
from snnrtl.tb.common.bench import BlockBench
from snnrtl.tb.common.monitor import StreamMonitor
from snnrtl.tb.common.plan import Seen, bins_hit


@dataclass
class _InFlight:
    bins: list[str]
    owed: int
    reset: str
    stalls_before: int
    offers_before: int


class CoverageRecorder:
    """A transaction counts once all its beats have been checked, or a reset has dropped it."""

    def __init__(self, bench: BlockBench[Any], monitors: Sequence[StreamMonitor]) -> None:
        self.plan = bench.plan()
        self.samples: set[tuple[str, ...]] = set()
        [self._source] = [each for each in monitors if each.name == DATA_IN]
        self._source.clocking.skips_quiet_edges = False  # idle cycles count here
        self._settings = [m for m in monitors if m.port.is_input and m.name not in bench.data_ports]
        self._outputs = [each for each in monitors if not each.port.is_input]
        self._in_flight: dict[int, _InFlight] = {}
        self._idle_cycles = self._settings_taken = 0
        self._after_reset = False

    def started(self, number: int, seen: Seen) -> None:
        idle = self._source.idle_cycles
        taken = sum(each.stats.received_transactions for each in self._settings)
        bins = bins_hit(self.plan, seen)
        bins.append("source.after_idle" if idle > self._idle_cycles else "source.back_to_back")
        if self._settings:
            bins.append("setting.just_set" if taken > self._settings_taken else "setting.kept")
        reset = "first_after_reset" if self._after_reset else "undisturbed"
        owed = sum(map(len, seen.outputs.values()))
        self._in_flight[number] = _InFlight(bins, owed, reset, self._stalls(), self._offers())
        self._idle_cycles, self._settings_taken, self._after_reset = idle, taken, False
        if not owed:
            self._close(number)

    def checked(self, number: int) -> None:
        self._in_flight[number].owed -= 1
        if not self._in_flight[number].owed:
            self._close(number)

    def reset(self) -> None:
        self._after_reset = bool(self._in_flight)
        for number in list(self._in_flight):
            self._in_flight[number].reset = "dropped_by_reset"
            self._close(number)

    def _close(self, number: int) -> None:
        item = self._in_flight.pop(number)
        stall = "stalled" if self._stalls() > item.stalls_before else "flowing"
        meanwhile = ["setting.offered_meanwhile"] * (self._offers() > item.offers_before)
        self.samples.add((*item.bins, *meanwhile, f"stall.{stall}", f"reset.{item.reset}"))

    def _stalls(self) -> int:
        return sum(each.stalled_cycles for each in self._outputs)

    def _offers(self) -> int:
        return sum(e.stalled_cycles + e.stats.received_transactions for e in self._settings)
