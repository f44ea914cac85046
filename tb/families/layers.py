"""The bench of anything that turns steps into steps: each kind of layer, and a network."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from random import Random
from typing import ClassVar, TypeVar

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.network import admit
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.shared.layer import SteppedSpec
from snnrtl.tb.common.arrays import Array, Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, point
from snnrtl.tb.common.stimulus import bit_patterns, draw, ends
from snnrtl.tb.families.images import in_rows

SteppedT = TypeVar("SteppedT", bound=SteppedSpec)
Step = Sequence[int]

PATTERN_CYCLES = 4000
STEPS_BUFFERED = 40


def beats_of(steps: Iterable[Step], lanes: int) -> list[Beat]:
    groups = [group for step in steps for group in in_rows(step, lanes)]
    end = len(groups) - 1
    return [{"values": tuple(group), "last": int(n == end)} for n, group in enumerate(groups)]


def columns_of(samples: Array, lanes: int, lasts: Array | int = 1) -> Arrays:
    values = samples.reshape(-1, lanes)
    last = np.zeros((len(samples), len(values) // max(1, len(samples))), np.uint8)
    last[:, -1:] = np.reshape(lasts, (-1, 1))
    return {"values": values, "last": last.ravel()}


def values_in(beats: Sequence[Beat]) -> list[int]:
    return [value for beat in beats for value in beat["values"]]


class LayerBench(BlockBench[SteppedT]):
    """A transaction is a sample."""

    ignores_a_stray_last: ClassVar[bool] = True

    @abstractmethod
    def model(self, samples: Array) -> Mapping[str, Array]:
        """For each output port, (samples, steps, values a step)."""

    def extreme_steps(self, rng: Random) -> Iterable[Step]:
        """Inputs that drive an output to an end of its range."""
        return ()

    def sample(self, steps: Sequence[Step], answer: Sequence[Step] | None = None) -> Transaction:
        known = None if answer is None else beats_of(answer, self.spec.output.lanes)
        return Transaction(beats_of(steps, self.spec.input.lanes), answer=known)

    def steps_of(self, beats: Sequence[Beat]) -> list[Step]:
        return list(in_rows(values_in(beats), self.spec.input.size))

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return {
            port: beats_of(samples[0].tolist(), self.ports[port].fields[0].lanes or 1)
            for port, samples in self.model(np.array([self.steps_of(beats)])).items()
        }

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        if batch.length is None:
            return super().predict_batch(batch, settings)
        shape = -1, batch.length // self.spec.input.beats, self.spec.input.size
        return {
            port: columns_of(samples, self.ports[port].fields[0].lanes or 1)
            for port, samples in self.model(batch.fields["values"].reshape(shape)).items()
        }

    def locate(self, port: str, place: int, expected: Beat, actual: Beat) -> str:
        step, neuron = self._first_wrong(port, place, expected, actual)
        return f"step {step}, neuron {neuron}"

    def examine(
        self, port: str, place: int, expected: Beat, actual: Beat, cause: Sequence[Beat]
    ) -> Sequence[str]:
        if expected["values"] == actual["values"]:
            return ()
        step, index = self._first_wrong(port, place, expected, actual)
        sample = admit(self.spec.input, np.array([values_in(cause)])).samples
        return self.explain(port, index, sample[:, : step + 1])

    def explain(self, port: str, index: int, inputs: Array) -> Sequence[str]:
        """How the model came by this value of the port, in the last step of one sample."""
        return ()

    def _first_wrong(self, port: str, place: int, expected: Beat, actual: Beat) -> tuple[int, int]:
        """The step, and the value in it."""
        lanes = len(expected["values"])
        lane = next((n for n in range(lanes) if expected["values"][n] != actual["values"][n]), 0)
        return divmod(place * lanes + lane, self.step_size(port))

    def step_size(self, port: str) -> int:
        return self.spec.output.size

    def cycles(self, transaction: Transaction) -> int:
        return len(transaction.beats) // self.spec.input.beats * self.spec.step_cycles

    @property
    def longest_silence(self) -> int:
        return self.spec.longest_silence

    @property
    def longest_answer(self) -> int:
        return STEPS_BUFFERED * self.spec.step_cycles

    def corners(self, rng: Random) -> Stimulus:
        """Zeros after the rest show anything that one sample leaves for the next."""
        size, (low, high) = self.spec.input.size, ends(self.spec.input.values)
        yield from (self.sample([[value] * size] * 2) for value in (high, low, 0))
        yield from (self.sample([step]) for step in self.extreme_steps(rng))
        yield self.sample([[high] * size])
        first, *others = self.sample([[value] * size for value in (high, low, high)]).beats
        is_stray = self.ignores_a_stray_last and self.spec.input.beats > 1
        yield Transaction([{**first, "last": int(is_stray)}, *others])

    def patterns(self, rng: Random) -> Stimulus:
        """A pattern to a step, between the ends of the range; of slow layers, a random share."""
        levels, patterns = ends(self.spec.input.values), list(bit_patterns(self.spec.input.size))
        count = min(len(patterns), max(4, PATTERN_CYCLES // self.spec.step_cycles))
        steps = [[levels[bit] for bit in bits] for bits in rng.sample(patterns, count)]
        return map(self.sample, in_rows(steps, 8))

    def random_step(self, rng: Random) -> Step:
        """From silent to full, and from small values to any."""
        values, density = self.spec.input.values, rng.choice((0, 0.1, 0.3, 0.6, 1, 1))
        near = 1 << rng.randint(0, self.spec.input.bits)
        small = range(max(values.start, -near), min(values.stop, near + 1))
        drawn = draw(rng, rng.choice((values, small)), self.spec.input.size)
        return [value * (rng.random() < density) for value in drawn]

    def random_steps(self, rng: Random) -> list[Step]:
        return [self.random_step(rng) for _ in range(rng.choice((1, 1, 2, 3, 6)))]

    def random(self, rng: Random) -> Iterator[Transaction]:
        """`last` is noise wherever it does not count."""
        count = self.spec.input.beats
        while True:
            steps = self.random_steps(rng)
            yield Transaction(
                [
                    {**beat, "last": int(rng.random() < 0.2)} if n % count else beat
                    for n, beat in enumerate(self.sample(steps).beats, 1)
                ]
            )

    def plan(self) -> list[Point]:
        count, top = self.spec.input.beats, self.spec.input.values[-1]

        def has_stray_last(seen: Seen) -> bool:
            return any(beat["last"] for beat in seen.beats[:-1])

        return [
            point(
                CORNER,
                "corners",
                silent=lambda seen: not any(values_in(seen.beats)),
                full=lambda seen: set(values_in(seen.beats)) == {top},
            ),
            point(
                "sample",
                "corners",
                one_step=lambda seen: len(seen.beats) == count,
                many_steps=lambda seen: len(seen.beats) > 2 * count,
                **({"stray_last": has_stray_last} if self.ignores_a_stray_last else {}),
            ),
        ]

    def range_point(self) -> Point:
        low, high = ends(self.spec.output.values)
        return point(
            "output",
            "corners",
            lowest=lambda seen: low in values_in(seen.results),
            highest=lambda seen: high in values_in(seen.results),
        )

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        taken = self.spec.input
        samples = take(arrays, "x", ("N", "steps", taken.size), taken.values)
        if not samples.shape[1]:
            raise InputError("x has no steps; a sample needs at least one")
        return [Batch(columns_of(samples, taken.lanes), samples.shape[1] * taken.beats)]

    def to_arrays(self, columns: Columns) -> Arrays:
        values, last = (columns[DATA_OUT][name] for name in ("values", "last"))
        samples = int(last.sum())
        return {"y": values.reshape(samples, -1 if samples else 0, self.spec.output.size)}


def by_sign(rows: Iterable[Sequence[int]], top: int) -> Iterator[Step]:
    """For each row of weights, the inputs that give its least and its greatest sum."""
    signed_rows = chain.from_iterable((row, [-weight for weight in row]) for row in rows)
    return ([top * (weight > 0) for weight in row] for row in signed_rows)


def draw_divisor(rng: Random, number: int) -> int:
    return rng.choice([size for size in range(1, number + 1) if number % size == 0])
