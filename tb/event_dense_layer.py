from collections.abc import Iterable, Sequence
from random import Random
from typing import ClassVar

from snnrtl.spec.event_dense_layer import EventDenseLayerSpec
from snnrtl.tb import dense_layer
from snnrtl.tb.common.plan import Point
from snnrtl.tb.common.stimulus import draw_max_count
from snnrtl.tb.families.gathering import GatherBench, draw_gathering
from snnrtl.tb.families.layers import Step


class Bench(GatherBench[EventDenseLayerSpec], dense_layer.Bench):
    spec_type = EventDenseLayerSpec  # type: ignore[assignment]
    waves: ClassVar = {
        "steps": tuple(f"datapath_queued_{wire}" for wire in ("tvalid", "tready", "length")),
    }

    def windows_of(self, step: Step) -> Iterable[Sequence[int]]:
        return [step]

    def plan(self) -> list[Point]:
        return self.gathering_points()

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        inputs, outputs = rng.randint(1, 18), rng.randint(1, 12)
        return {
            **dense_layer.draw_weights(rng, inputs * outputs),
            **draw_gathering(rng, outputs, draw_max_count(rng, 4)),
            "inputs": inputs,
            "outputs": outputs,
        }
