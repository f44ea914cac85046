from collections.abc import Iterable, Iterator, Sequence
from random import Random

from snnrtl.models.pool import pool
from snnrtl.spec.pool import PoolSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.stimulus import (
    WORKED_COUNTS,
    alone,
    bit_patterns,
    draw,
    draw_max_count,
    draw_stages,
    ends,
    extremes,
    some_lanes,
)


def window(counts: Sequence[int], answer: Beat | None = None) -> Transaction:
    return Transaction([{"counts": tuple(counts)}], answer=[answer] if answer else None)


class Bench(BlockBench[PoolSpec]):
    spec_type = PoolSpec
    holds = 2

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        value, winner = pool(self.spec, beats[0]["counts"])
        return {DATA_OUT: [{"count": value} | ({} if winner is None else {"index": winner})]}

    def examples(self, rng: Random) -> Stimulus:
        """The train with the most spikes passes; of equal trains, the lowest."""
        spec = self.spec
        yield window((0,) * spec.inputs, {"count": 0})
        for spikes, code in WORKED_COUNTS:
            if spikes in spec.count_range:
                last = spec.inputs - 1
                yield window(alone(spec.inputs, last, spikes), {"count": code})
                if spec.mode == "max":
                    yield window(alone(spec.inputs, 0, 1, spikes), {"count": code, "index": 1})

    def corners(self, rng: Random) -> Stimulus:
        values = extremes(self.spec.count_range)
        for lane in some_lanes(rng, self.spec.inputs):
            for value in values:
                yield from (window(alone(self.spec.inputs, lane, value, rest)) for rest in values)

    def patterns(self, rng: Random) -> Stimulus:
        levels = ends(self.spec.count_range)
        return (window([levels[bit] for bit in bits]) for bits in bit_patterns(self.spec.inputs))

    def random(self, rng: Random) -> Iterator[Transaction]:
        values = self.spec.count_range
        while True:
            # Counts that lie close together make ties, and exercise the comparators' low bits.
            low = rng.randrange(values.start, values.stop)
            near = range(low, min(low + (2 << rng.randrange(self.spec.count_bits)), values.stop))
            yield window(draw(rng, rng.choice((values, near)), self.spec.inputs))

    def plan(self) -> list[Point]:
        spec, (low, high) = self.spec, ends(self.spec.count_range)
        return [
            point(
                CORNER,
                "corners",
                all_lowest=lambda seen: set(seen.given("counts")) == {low},
                all_highest=lambda seen: set(seen.given("counts")) == {high},
                both_ends=lambda seen: {low, high} <= set(seen.given("counts")),
            ),
            point(
                "winner",
                "corners",
                first=lambda seen: seen.results[0].get("index") == 0,
                inner=lambda seen: 0 < seen.results[0].get("index", 0) < spec.inputs - 1,
                last=lambda seen: seen.results[0].get("index") == spec.inputs - 1,
                tied=lambda seen: (
                    spec.mode == "max" and seen.given("counts").count(seen.result("count")) > 1
                ),
                negative=lambda seen: spec.mode == "max" and seen.result("count") < 0,
            ),
            parameter_point("mode", spec.mode, "max", "sum"),
            parameter_point("signed", spec.signed, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return {
            "inputs": rng.randint(2, 17),
            "max_count": draw_max_count(rng, 20),
            "signed": rng.random() < 0.5,
            "mode": rng.choice(("max", "sum")),
            "stages": draw_stages(rng),
        }

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        return [Batch({"counts": take(arrays, "counts", ("N", spec.inputs), spec.count_range)})]

    def to_arrays(self, columns: Columns) -> Arrays:
        return columns[DATA_OUT]
