"""What the benches of the event layers with weights share: their speed, and their hardware."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from random import Random
from typing import Any, TypeVar

from snnrtl.spec.shared.gathering import (
    CYCLES_A_STEP,
    CYCLES_THROUGH,
    MULTIPLES,
    STEPS_IN_FLIGHT,
    GatherSpec,
)
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import alone
from snnrtl.tb.families.images import in_rows
from snnrtl.tb.families.layers import LayerBench, Step, draw_divisor, values_in

GatherT = TypeVar("GatherT", bound=GatherSpec)

_MANY_STEPS = 40
_STEPS_AT_THE_OUTPUT = 3  # in the skid buffer, and before it
_SMALL_STEP = 64  # values


def draw_gathering(rng: Random, outputs: int, max_input: int) -> dict[str, Any]:
    lanes = draw_divisor(rng, outputs)
    return {
        "max_input": max_input,
        "output_lanes": lanes,
        "parallel": lanes * rng.randint(1, outputs // lanes),
        "multiples": rng.choice([each for each in MULTIPLES if each < 2 * max_input]),
        "packing": rng.choice(("none", "none", "xc7")),
    }


class GatherBench(LayerBench[GatherT]):
    @abstractmethod
    def windows_of(self, step: Step) -> Iterable[Sequence[int]]:
        """The values under each window."""

    def search_cycles(self, step: Step) -> int:
        """To find the windows that have spikes."""
        return 0

    def _window_cycles(self, window: Sequence[int]) -> int:
        shape = self.spec.gathering
        rows = [[shape.reads(n) for n in row if n] for row in in_rows(window, shape.run)]
        banks = (filter(None, rows[n :: shape.banks]) for n in range(shape.banks))
        rounds = zip_longest(*banks, fillvalue=[])
        reads = sum(max(turn) for runs in rounds for turn in zip_longest(*runs, fillvalue=0))
        return shape.passes * max(reads, shape.pass_cycles)

    def cycles(self, transaction: Transaction) -> int:
        """By the spikes that there are: silence must cost nothing."""
        total = len(transaction.beats)
        for step in self.steps_of(transaction.beats):
            total += CYCLES_A_STEP + self.search_cycles(step)
            total += sum(map(self._window_cycles, filter(any, self.windows_of(step))))
        return total

    def corners(self, rng: Random) -> Stimulus:
        """While the output waits, quiet steps fill the queues of tags and of samples' ends."""
        yield from super().corners(rng)
        if (size := self.spec.input.size) <= _SMALL_STEP:
            yield self.sample([alone(size, 0, 1)] * _MANY_STEPS)
            yield self.sample([[0] * size] * (STEPS_IN_FLIGHT + _STEPS_AT_THE_OUTPUT + 1))

    @property
    def trailing_cycles(self) -> int:
        return CYCLES_THROUGH

    def deadlines(self, rng: Random) -> Iterator[Deadline]:
        for steps in ([[0] * self.spec.input.size] * _MANY_STEPS, [self.random_step(rng)]):
            sample = self.sample(steps)
            yield Deadline([sample], self.cycles(sample) + CYCLES_THROUGH)

    def gathering_points(self) -> list[Point]:
        shape = self.spec.gathering
        is_repeated = shape.max_count > shape.multiples
        corners, *others = LayerBench.plan(self)

        def is_long(seen: Seen, spikes: int) -> bool:
            steps = sum(self.ends_a_step(seen.beats))
            return steps > STEPS_IN_FLIGHT and sum(values_in(seen.beats)) == spikes * steps

        quiet = {
            "long_silence": partial(is_long, spikes=0),
            "lone_spikes": partial(is_long, spikes=1),
        }
        return [
            point(CORNER, "corners", **dict(corners.bins), **quiet),
            *others,
            self.range_point(),
            parameter_point("repeats", is_repeated, False, True),
            parameter_point("multiples", shape.multiples > 1, False, True),
            parameter_point("passes", shape.passes > 1, False, True),
            parameter_point("short_last_pass", shape.outputs % shape.parallel > 0, False, True),
            parameter_point("lanes", shape.lanes > 1, False, True),
        ]
