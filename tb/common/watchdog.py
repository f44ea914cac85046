"""Ends a test whose design has stopped."""

from collections.abc import Sequence

import cocotb

from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.monitor import StreamMonitor
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.scoreboard import ModelScoreboard
from snnrtl.tb.common.verdicts import HEARTBEAT

_CYCLES_BETWEEN_LOOKS = 256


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
        cocotb.start_soon(self._watch())

    @property
    def silence(self) -> int:
        """Cycles since the last beat on any port."""
        return self.clocking.cycle - max(monitor.last_beat_cycle for monitor in self.monitors)

    async def _watch(self) -> None:
        while True:
            await self.clocking.sleep(_CYCLES_BETWEEN_LOOKS)
            self._look()

    def _look(self) -> None:
        # If simulated time itself stops, the flow notices that this stops too.
        print(HEARTBEAT, flush=True)
        if (silence := self.silence) > self.patience:
            owed = self.scoreboard.awaited
            raise BenchFailure("\n".join([f"hang: no beat moved for {silence} cycles", *owed[:1]]))
