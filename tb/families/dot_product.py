"""The stimulus that the integrator and its rate-coded baseline share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from random import Random
from typing import ClassVar, TypeVar

from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.spec.shared.dot_product import DotProductSpec
from snnrtl.tb.common.arrays import Array, Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.stimulus import (
    WORKED_COUNTS,
    alone,
    draw,
    draw_arrangement,
    draw_structure,
    ends,
)
from snnrtl.tb.families.loads import load, load_batch, load_cycles

DotSpecT = TypeVar("DotSpecT", bound=DotProductSpec)


class DotProductBench(BlockBench[DotSpecT]):
    waves: ClassVar = {
        "planes": (
            "loaded",
            "datapath_plane_sum",
            *(f"datapath_shift_add_sums_{wire}" for wire in ("tvalid", "tlast")),
        ),
        "accumulator": (
            "datapath_shift_add_first",
            "datapath_shift_add_lane0_carried",
            "datapath_shift_add_lane0_state",
        ),
    }

    @abstractmethod
    def beats(self, counts: Sequence[int], rng: Random) -> list[Beat]:
        """The counts, in the block's own code."""

    @abstractmethod
    def batches(self, counts: Array) -> Iterable[Batch]:
        """The same for many rows of counts."""

    def cycles(self, transaction: Transaction) -> int:
        return self.result_cycles if transaction.port == DATA_IN else self.longest_silence

    @property
    @abstractmethod
    def result_cycles(self) -> int: ...

    @property
    def longest_silence(self) -> int:
        return load_cycles(self.spec, self.spec.inputs)

    def examples(self, rng: Random) -> Stimulus:
        """With a weight of -1 on one input, the potential reads back that input's count."""
        spec = self.spec
        yield load(spec, alone(spec.inputs, 0, -1))
        for spikes, code in ((0, 0), (1, 1), *WORKED_COUNTS, (-1, -1), (-128, -0b10000000)):
            if spikes in spec.count_range:
                beats = self.beats((spikes,) * spec.inputs, rng)
                yield Transaction(beats, answer=[{"potential": -code}])

    def corners(self, rng: Random) -> Stimulus:
        spec = self.spec
        for weight, count in product(ends(spec.weight_range), ends(spec.count_range)):
            yield load(spec, (weight,) * spec.inputs)
            answer = {"potential": spec.inputs * weight * count}
            yield Transaction(self.beats((count,) * spec.inputs, rng), answer=[answer])

    def random(self, rng: Random) -> Iterator[Transaction]:
        spec = self.spec
        while True:
            yield load(spec, draw(rng, spec.weight_range, spec.inputs))
            for _ in range(rng.choice((0, 1, 2, 8, 20))):
                yield Transaction(self.beats(draw(rng, spec.count_range, spec.inputs), rng))

    def plan(self) -> list[Point]:
        spec = self.spec
        totals = [
            spec.inputs * w * c for w, c in product(ends(spec.weight_range), ends(spec.count_range))
        ]
        return [
            point(
                CORNER,
                "corners",
                lowest=lambda seen: seen.result("potential") == min(totals),
                highest=lambda seen: seen.result("potential") == max(totals),
                zero=lambda seen: seen.result("potential") == 0,
            ),
            point(
                "weights",
                "random_steady_source_steady_sink",
                both_signs=lambda seen: (
                    min(seen.settings["weights"]) < 0 < max(seen.settings["weights"])
                ),
                a_zero=lambda seen: 0 in seen.settings["weights"],
            ),
            parameter_point("lookup", spec.arrangement != "sum", False, True),
            parameter_point("load", spec.load, "parallel", "serial"),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        inputs = rng.randint(1, 12)
        return draw_structure(rng) | {
            "inputs": inputs,
            "weight_bits": rng.randint(1, 18),
            "arrangement": rng.choice(("sum", draw_arrangement(rng, inputs))),
            "load": rng.choice(("parallel", "serial")),
        }

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        counts = take(arrays, "counts", ("N", spec.inputs), spec.count_range)
        weights = take(arrays, "weights", (spec.inputs,), spec.weight_range)
        return chain([load_batch(spec, weights)], self.batches(counts))

    def to_arrays(self, columns: Columns) -> Arrays:
        return columns[DATA_OUT]
