"""Ends a test whose design has stopped."""

from collections.abc import Sequence

from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.monitor import StreamMonitor
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.scoreboard import ModelScoreboard
from snnrtl.tb.common.verdicts import HEARTBEAT

_CYCLES_BETWEEN_LOOKS = 64


class Watchdog:
    """Every beat is owed or is a failure, so a test that keeps moving must end."""

    def __init__(
        self,
        clocking: Clocking,
        monitors: Sequence[StreamMonitor],
        scoreboard: ModelScoreboard,
        patience: int,
    ) -> None:
        self.clocking, self.monitors, self.scoreboard = clocking, monitors, scoreboard
        self.patience = patience
        clocking.observers.append(self._observe)

    def _observe(self) -> None:
        if self.clocking.cycle % _CYCLES_BETWEEN_LOOKS:
            return
        # If simulated time itself stops, the flow notices that this stops too.
        print(HEARTBEAT, flush=True)
        silence = self.clocking.cycle - max(monitor.last_beat_cycle for monitor in self.monitors)
        if silence > self.patience:
            owed = self.scoreboard.awaited
            raise BenchFailure("\n".join([f"hang: no beat moved for {silence} cycles", *owed[:1]]))
