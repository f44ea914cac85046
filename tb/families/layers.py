"""The bench of anything that turns steps into steps: each kind of layer, and a network."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from random import Random
from typing import ClassVar, TypeVar

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.network import Admitted, admit, admit_events, in_parts
from snnrtl.spec.ports import DATA_OUT, Beat, Port
from snnrtl.spec.shared.layer import SteppedSpec, Steps
from snnrtl.tb.common.arrays import Array, Arrays, Columns, take
from snnrtl.tb.common.batch import Batch, as_columns
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, point
from snnrtl.tb.common.stimulus import bit_patterns, draw, ends
from snnrtl.tb.families.images import in_rows

SteppedT = TypeVar("SteppedT", bound=SteppedSpec)
Step = Sequence[int]

PATTERN_CYCLES = 4000
STEPS_BUFFERED = 40


def beats_of(steps: Iterable[Step], lanes: int, sparse: bool = False) -> list[Beat]:
    beats: list[Beat] = []
    for step in steps:
        for n, group in enumerate(groups := in_rows(step, lanes)):
            if not sparse:
                beats.append({"values": tuple(group), "last": 0})
            elif any(group) or n == len(groups) - 1:
                beats.append({"values": tuple(group), "number": n, "last": 0})
    return [*beats[:-1], *({**beat, "last": 1} for beat in beats[-1:])]


def columns_of(samples: Array, lanes: int, lasts: Array | int = 1, sparse: bool = False) -> Arrays:
    values = samples.reshape(-1, lanes)
    last = np.zeros((len(samples), len(values) // max(1, len(samples))), np.uint8)
    last[:, -1:] = np.reshape(lasts, (-1, 1))
    if not sparse:
        return {"values": values, "last": last.ravel()}
    beats, is_sent = samples.shape[2] // lanes, np.asarray(values.any(axis=1))
    is_sent[beats - 1 :: beats] = True
    sent = np.flatnonzero(is_sent)
    return {"values": values[sent], "number": sent % beats, "last": last.ravel()[sent]}


def columns_on(port: Port, samples: Array, lasts: Array | int = 1) -> Arrays:
    return columns_of(samples, port.fields[0].lanes or 1, lasts, "number" in port.places)


def joined(parts: Sequence[Columns]) -> Columns:
    return {
        port: {name: np.concatenate([part[port][name] for part in parts]) for name in fields}
        for port, fields in parts[0].items()
    }


def admitted_from(steps: Steps, beats: Sequence[Beat]) -> Admitted:
    """One sample's beats as whole steps."""
    if not steps.sparse:
        return admit(steps, np.array([values_in(beats)]))
    columns = as_columns(beats)
    return admit_events(steps, columns["number"], columns["values"])


def _admitted_events(steps: Steps, fields: Arrays, ends: Array) -> list[Admitted]:
    numbers, values = (np.split(fields[name], ends[:-1]) for name in ("number", "values"))
    return [admit_events(steps, *each) for each in zip(numbers, values, strict=True)]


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
        taken, given = self.spec.input, self.spec.output
        known = None if answer is None else beats_of(answer, given.lanes, given.sparse)
        return Transaction(beats_of(steps, taken.lanes, taken.sparse), answer=known)

    def steps_of(self, beats: Sequence[Beat]) -> list[Step]:
        if self.spec.input.sparse:
            return list(admitted_from(self.spec.input, beats).samples[0].tolist())
        return list(in_rows(values_in(beats), self.spec.input.size))

    def ends_a_step(self, beats: Sequence[Beat]) -> list[bool]:
        """For each input beat."""
        count = self.spec.input.beats
        return [beat.get("number", n % count) == count - 1 for n, beat in enumerate(beats)]

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return {
            name: beats_of(samples[0].tolist(), port.fields[0].lanes or 1, "number" in port.places)
            for name, samples in self.model(np.array([self.steps_of(beats)])).items()
            for port in [self.ports[name]]
        }

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        if batch.length is None and not self.spec.input.sparse:
            return super().predict_batch(batch, settings)
        return joined([self.predict_admitted(*each) for each in self._admitted(batch)])

    def predict_admitted(self, admitted: Admitted, lasts: Array) -> Columns:
        """Of samples of one length. `lasts` has the `tlast` of each one's last beat."""
        outputs = self.model(admitted.samples)
        return {port: columns_on(self.ports[port], samples) for port, samples in outputs.items()}

    def _admitted(self, batch: Batch) -> Iterator[tuple[Admitted, Array]]:
        """Few events may stand for many values, so those are made dense a few at a time."""
        taken, fields, ends = self.spec.input, batch.fields, batch.ends()
        lasts = fields["last"][ends - 1]
        if not taken.sparse:
            yield admit(taken, fields["values"].reshape(len(ends), -1)), lasts
            return
        starts, steps = np.r_[0, ends], int(np.sum(fields["number"] == taken.beats - 1))
        for part in in_parts(len(ends), (steps // len(ends) + 1) * taken.size):
            own = {name: rows[starts[part.start] : ends[part][-1]] for name, rows in fields.items()}
            samples = _admitted_events(taken, own, ends[part] - starts[part.start])
            pairs = zip(samples, lasts[part], strict=True)
            for _, run in groupby(pairs, lambda pair: pair[0].samples.shape):
                equals, finals = zip(*run, strict=True)
                values, misframed, outside = zip(*equals, strict=True)
                whole = Admitted(np.concatenate(values), any(misframed), any(outside))
                yield whole, np.array(finals)

    def aligned(
        self, port: str, place: int, expected: Beat, actual: Beat, cause: Sequence[Beat]
    ) -> tuple[int, Beat, Beat]:
        """Of two events with different numbers, the later stands for zeros at the earlier."""
        if "number" not in expected:
            return place, expected, actual
        zeros = {**expected, "values": (0,) * len(expected["values"])}
        beats = self.step_size(port) // len(zeros["values"])
        step = sum(each["number"] == beats - 1 for each in self.predict(cause, {})[port][:place])
        number = min(expected["number"], actual["number"])
        expected, actual = (x if x["number"] == number else zeros for x in (expected, actual))
        return step * beats + number, expected, actual

    def locate(self, port: str, place: int, expected: Beat, actual: Beat) -> str:
        step, neuron = self._first_wrong(port, place, expected, actual)
        return f"step {step}, neuron {neuron}"

    def examine(
        self, port: str, place: int, expected: Beat, actual: Beat, cause: Sequence[Beat]
    ) -> Sequence[str]:
        if expected["values"] == actual["values"]:
            return ()
        step, index = self._first_wrong(port, place, expected, actual)
        sample = admitted_from(self.spec.input, cause).samples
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
        return sum(self.ends_a_step(transaction.beats)) * self.spec.step_cycles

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
        taken = self.spec.input
        while True:
            steps = self.random_steps(rng)
            beats = self.with_zero_beats(steps, rng) if taken.sparse else self.sample(steps).beats
            yield Transaction(
                [
                    beat if ends else {**beat, "last": int(rng.random() < 0.2)}
                    for beat, ends in zip(beats, self.ends_a_step(beats), strict=True)
                ]
            )

    def with_zero_beats(self, steps: Sequence[Step], rng: Random) -> list[Beat]:
        """Events; in some samples with a share of the all-zero beats, which a source may send."""
        taken, share = self.spec.input, rng.choice((0, 0, 0.2))
        return [
            {"values": beat["values"], "number": number, "last": beat["last"]}
            for n, beat in enumerate(beats_of(steps, taken.lanes))
            if (number := n % taken.beats) == taken.beats - 1
            or any(beat["values"])
            or rng.random() < share
        ]

    def plan(self) -> list[Point]:
        taken = self.spec.input

        def has_stray_last(seen: Seen) -> bool:
            return any(beat["last"] for beat in seen.beats[:-1])

        def steps_in(seen: Seen) -> int:
            return sum(self.ends_a_step(seen.beats))

        def is_full(seen: Seen) -> bool:
            values = values_in(seen.beats)
            return set(values) == {taken.values[-1]} and len(values) % taken.size == 0

        return [
            point(
                CORNER,
                "corners",
                silent=lambda seen: not any(values_in(seen.beats)),
                full=is_full,
            ),
            point(
                "sample",
                "corners",
                one_step=lambda seen: steps_in(seen) == 1,
                many_steps=lambda seen: steps_in(seen) > 2,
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
        length = None if taken.sparse else samples.shape[1] * taken.beats
        return [Batch(columns_of(samples, taken.lanes, sparse=taken.sparse), length)]

    def to_arrays(self, columns: Columns) -> Arrays:
        values, last = (columns[DATA_OUT][name] for name in ("values", "last"))
        samples, given = int(last.sum()), self.spec.output
        if given.sparse and samples:
            values = admit_events(given, columns[DATA_OUT]["number"].astype(int), values).samples
        return {"y": values.reshape(samples, -1 if samples else 0, given.size)}


def by_sign(rows: Iterable[Sequence[int]], top: int) -> Iterator[Step]:
    """For each row of weights, the inputs that give its least and its greatest sum."""
    signed_rows = chain.from_iterable((row, [-weight for weight in row]) for row in rows)
    return ([top * (weight > 0) for weight in row] for row in signed_rows)


def draw_divisor(rng: Random, number: int) -> int:
    return rng.choice([size for size in range(1, number + 1) if number % size == 0])
