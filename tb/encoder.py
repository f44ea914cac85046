from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.encoder import encode
from snnrtl.spec.encoder import EncoderSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.values import BIT
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.stimulus import (
    WORKED_COUNTS,
    alone,
    bit_patterns,
    draw_max_count,
    draw_spikes,
    some_lanes,
    train,
)

LONGEST_TRAIN = 65535
LONGEST_REPEATED_TRAIN = 1100


def trains(positions: Sequence[Sequence[int]], answer: Beat | None = None) -> Transaction:
    end = len(positions) - 1
    beats = [{"spikes": tuple(spikes), "last": int(n == end)} for n, spikes in enumerate(positions)]
    return Transaction(beats, answer=[answer] if answer else None)


class Bench(BlockBench[EncoderSpec]):
    spec_type = EncoderSpec
    holds = 3
    waves: ClassVar = {
        "counter 0": tuple(
            f"datapath_{name}" for name in ("first", "taken", "train0_count", "train0_saturated")
        )
    }

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        lanes = zip(*(beat["spikes"] for beat in beats), strict=True)
        counts, saturated = zip(*(encode(self.spec, lane) for lane in lanes), strict=True)
        return {DATA_OUT: [{"counts": counts, "saturated": tuple(map(int, saturated))}]}

    def examples(self, rng: Random) -> Stimulus:
        lanes = self.spec.inputs
        for spikes, code in WORKED_COUNTS:
            positions = list(zip(*(train(rng, spikes, 255) for _ in range(lanes)), strict=True))
            yield trains(positions, {"counts": (min(code, self.spec.max_count),) * lanes})

    def corners(self, rng: Random) -> Stimulus:
        lanes, most = self.spec.inputs, min(self.spec.max_count, LONGEST_TRAIN)
        full, silent = (1,) * lanes, (0,) * lanes
        for length in (1, most + 1):
            yield trains([full] * length)
            yield trains([silent])
        yield trains([full] * most)
        yield trains([full] * ((1 << most.bit_length() - 1) - 1) + [silent])
        if most <= LONGEST_REPEATED_TRAIN:
            # This many spikes would wrap a plain counter back to zero.
            yield trains([full] * (1 << most.bit_length()))
            yield trains([full] * (most + 1) + [silent])
            yield trains([full] * (most - 1) + [draw_spikes(rng, lanes) for _ in range(3)])
            # One lane saturates while its neighbours stop short.
            for lane in some_lanes(rng, lanes):
                yield trains([full] * most + [alone(lanes, lane, 1)])

    @property
    def caveat(self) -> str | None:
        if self.spec.max_count <= LONGEST_TRAIN:
            return None
        return f"saturation is not tested: the bench's trains end at {LONGEST_TRAIN + 1:,} spikes"

    def patterns(self, rng: Random) -> Stimulus:
        return (trains([pattern]) for pattern in bit_patterns(self.spec.inputs))

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            length = rng.choice((1, 2, rng.randint(1, 8), rng.randint(1, 60)))
            yield trains([draw_spikes(rng, self.spec.inputs) for _ in range(length)])

    def plan(self) -> list[Point]:
        most = self.spec.max_count
        return [
            point(
                CORNER,
                "corners",
                silent=lambda seen: not any(seen.result("counts")),
                just_full=lambda seen: (
                    most in seen.result("counts") and not any(seen.result("saturated"))
                ),
                all_low_bits=lambda seen: (
                    (1 << most.bit_length() - 1) - 1 in seen.result("counts") and most > 1
                ),
                saturated=lambda seen: all(seen.result("saturated")),
            ),
            point(
                "train",
                "corners",
                one_position=lambda seen: len(seen.beats) == 1,
                would_wrap=lambda seen: len(seen.beats) == 1 << most.bit_length(),
                some_lanes_saturate=lambda seen: len(set(seen.result("saturated"))) == 2,
            ),
            parameter_point("max_count", most, 1, 255, 300, 1023),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return {"inputs": rng.randint(1, 12), "max_count": draw_max_count(rng, 8)}

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        given = take(arrays, "trains", ("N", "positions", self.spec.inputs), BIT)
        count, length, lanes = given.shape
        if not length:
            raise InputError(f"trains has shape {given.shape}; a train needs at least 1 position")
        last = np.tile(np.arange(length) == length - 1, count)
        return [Batch({"spikes": given.reshape(-1, lanes), "last": last}, length)]

    def to_arrays(self, columns: Columns) -> Arrays:
        return columns[DATA_OUT]
