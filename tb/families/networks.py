"""The bench of a whole network, on one core or on many: its answers, its flags and its speed."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import TypeVar

import numpy as np

from snnrtl.models.network import Admitted, trace
from snnrtl.spec.network import FLAGS, FRAMING, RANGE, SATURATED, NetworkSpec, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_IN, Beat
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.shared.graph import PORT
from snnrtl.tb.common.arrays import Array, Arrays, Columns, take
from snnrtl.tb.common.batch import Batch, batch_of
from snnrtl.tb.common.bench import (
    SATURATIONS,
    STATUS,
    Deadline,
    Outputs,
    Stimulus,
    Transaction,
)
from snnrtl.tb.common.plan import Point, Seen, point
from snnrtl.tb.common.stimulus import alone, ends
from snnrtl.tb.families.layers import LayerBench, Step, admitted_from, columns_on, values_in
from snnrtl.tb.families.neuron_report import neuron_report
from snnrtl.tb.families.worked_networks import WORKED

NetworkT = TypeVar("NetworkT", bound=NetworkSpec)

LONG_SAMPLE, LONGEST_SAMPLE = 10, 256  # steps; longer only to pass the end of a readout
# Of a busy sample: so many that the latency hides no slow layer, and so few that it is quick.
BUSY_STEPS, BUSY_CYCLES = range(4, 17), 4000
SHARE_OF_FAULTS = 0.1  # of each kind, in random traffic
SOME_PLACES = 4
# A full step of a large network on events would take hours. Its steps are thinned to about so
# many cycles, and keep at least so many values.
THINNED_CYCLES, FEWEST_KEPT = 20_000, 48


def _cut(sample: Transaction, beats: int) -> Transaction:
    return Transaction([*sample.beats[: beats - 1], {**sample.beats[beats - 1], "last": 1}])


class NetworkBench(LayerBench[NetworkT]):
    """A sample ends with its first `tlast`, on whichever beat that is."""

    ignores_a_stray_last = False

    @abstractmethod
    def traced(self, samples: Array) -> tuple[Mapping[str, Array], int]:
        """What `model` gives, and the saturations on the way."""

    def model(self, samples: Array) -> Mapping[str, Array]:
        return self.traced(samples)[0]

    def layer_name(self, n: int) -> str:
        """For a failure: its number, its kind, and the user's name for it."""
        names = (self.spec.names or self.labels)[n : n + 1]
        return f"layer {n} ({', '.join([kind_of(self.spec.layers[n]), *filter(None, names)])})"

    @abstractmethod
    def origin(self, port: str) -> tuple[int, int]:
        """The layer whose outputs the port carries, and the first of them."""

    def examine(
        self, port: str, place: int, expected: Beat, actual: Beat, cause: Sequence[Beat]
    ) -> Sequence[str]:
        """What a wrong neuron was doing in the model."""
        graph, (n, first) = self.spec.graph, self.origin(port)
        step, index = self._first_wrong(port, place, expected, actual)
        if n == PORT or not isinstance(layer := graph.layers[n], NeuronLayerSpec):
            return ()
        if expected["values"] == actual["values"] or first + index not in range(layer.neurons):
            return ()
        inputs = self.streams_in(cause)[graph.sources[n][0]]
        sample, step = divmod(step, inputs.shape[1])
        sites = [site for site in self.neuron_sites if site.layer == n]
        return neuron_report(layer, inputs[sample : sample + 1, : step + 1], first + index, sites)

    def streams_in(self, beats: Sequence[Beat]) -> dict[int, Array]:
        """What each source gives in one transaction."""
        graph = self.spec.graph
        samples = self._as_samples(admitted_from(graph.port, beats).samples)
        outputs = (each.values for each in trace(graph.layers, samples, graph.sources))
        return dict(enumerate([samples, *outputs], PORT))

    def _as_samples(self, steps: Array) -> Array:
        return steps.reshape(-1, 1, steps.shape[2]) if self.spec.repeats else steps

    def sample(self, steps: Sequence[Step], answer: Sequence[Step] | None = None) -> Transaction:
        """Where each step is a whole sample, two show that `tlast` is not needed."""
        steps = steps[:2] if self.spec.repeats else steps
        return super().sample([*map(self._thinned, steps)], answer)

    def random_step(self, rng: Random) -> Step:
        return self._thinned(super().random_step(rng))

    @cached_property
    def _most_kept(self) -> int:
        """The values of a step that may be other than zero."""
        size, cycles = self.spec.input.size, self.spec.step_cycles
        if not any(layer.follows_events for layer in self.spec.layers):
            return size
        return min(size, max(FEWEST_KEPT, size * THINNED_CYCLES // cycles))

    def _thinned(self, step: Step) -> Step:
        """Neighbours are kept, so that some windows are still full."""
        if self._most_kept == len(step) or not (used := np.flatnonzero(step)).size:
            return step
        kept = np.roll(used, hash(tuple(step)) % used.size)[: self._most_kept]
        return list(np.where(np.isin(np.arange(len(step)), kept), step, 0).tolist())

    @property
    def usual_silence(self) -> int:
        return min(self.longest_silence, THINNED_CYCLES)

    @property
    def _is_thinned(self) -> bool:
        return self._most_kept < self.spec.input.size

    @property
    def tested_step_cycles(self) -> int:
        """About the most that a step of its stimulus takes."""
        return THINNED_CYCLES if self._is_thinned else self.spec.step_cycles

    @property
    def caveat(self) -> str | None:
        if not self._is_thinned:
            return None
        return (
            f"a full step could take {self.spec.step_cycles:,} cycles, so no step had more than "
            f"{self._most_kept:,} events; `snnrtl run` checks any input"
        )

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        if self.spec.repeats:
            take(arrays, "x", ("N", 1, self.spec.input.size), self.spec.input.values)
        return super().from_arrays(arrays)

    def shows_a_saturation(self, samples: Array) -> bool:
        """Of samples in which the model has one."""
        return True

    @property
    def flags(self) -> Sequence[str]:
        return () if self.is_format_1 else list(FLAGS)

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return {
            port: next(Batch(fields, Batch(fields).beat_count).transactions())
            for port, fields in self.predict_batch(batch_of([beats]), settings).items()
        }

    def predict_admitted(self, admitted: Admitted, lasts: Array) -> Columns:
        """The status has one beat for all the samples."""
        samples = self._as_samples(admitted.samples)
        outputs, saturations = self.traced(samples)
        finals = 1 if self.spec.repeats else lasts
        columns = {port: columns_on(self.ports[port], x, finals) for port, x in outputs.items()}
        status = {
            SATURATED: saturations > 0 and self.shows_a_saturation(samples),
            FRAMING: admitted.was_misframed,
            RANGE: admitted.was_out_of_range,
            SATURATIONS: saturations,
        }
        return columns | {STATUS: {name: np.array([int(n)]) for name, n in status.items()}}

    def cycles(self, transaction: Transaction) -> int:
        """Format 1 promised only that a step takes no longer than it would alone."""
        ends = self.ends_a_step(transaction.beats)
        steps = sum(ends) + (not ends[-1])
        return steps * (self.spec.latency if self.is_format_1 else self.spec.step_cycles)

    @property
    def trailing_cycles(self) -> int | None:
        return None if self.is_format_1 else self.spec.latency - self.spec.step_cycles

    @property
    def longest_answer(self) -> int:
        return super().longest_answer + self.spec.latency

    def directed(self) -> dict[str, Callable[[Random], Stimulus]]:
        return super().directed() | ({} if self.is_format_1 else {"faults": self.faults})

    def examples(self, rng: Random) -> Stimulus:
        """Only a named configuration has a worked answer. Nothing before it may change that."""
        yield self.sample([self._full_step] * 3)
        for worked in WORKED:
            if worked.is_for(self.spec):
                yield self.sample(worked.steps, worked.answer)
        stops = [x.stop + 1 for x in self.spec.layers if isinstance(x, ReadoutLayerSpec)]
        length = min(max([LONG_SAMPLE, *stops]), LONGEST_SAMPLE)
        yield self.sample([self.random_step(rng) for _ in range(length)])

    def faults(self, rng: Random) -> Stimulus:
        """Each fault alone after a reset, and then a sample that must be right again."""
        for fault in (*self._saturating(rng), *self._misframed(rng), *self._out_of_range(rng)):
            yield fault._replace(after_reset=True)
            yield self.sample([self._full_step, self.random_step(rng)])
        yield self.sample([[0] * self.spec.input.size])._replace(after_reset=True)

    def _saturating(self, rng: Random) -> Stimulus:
        """Up to the step before the first saturation, and then with that step."""
        taken, count = self.spec.input, self._busy_steps
        places = rng.sample(range(taken.size), min(taken.size, SOME_PLACES))
        lone = (alone(taken.size, place, taken.values[-1]) for place in places)
        levels = ([level] * taken.size for level in ends(taken.values))
        for step in (*levels, *lone, self.random_step(rng), self.random_step(rng)):
            longer = [self._as_samples(np.array([[step] * n])) for n in range(1, count + 1)]
            calm = bisect_left(longer, True, key=lambda sample: self.traced(sample)[1] > 0)
            if calm < count:
                yield from (self.sample([step] * n) for n in (calm, calm + 1) if n)

    def _misframed(self, rng: Random) -> Stimulus:
        """One beat alone, a beat lost and a beat added; an event out of order or of the step."""
        beats = self.spec.input.beats
        if self.spec.input.sparse:
            for number in {0, beats // 2, beats, self._numbers[-1]} & {*self._numbers}:
                yield self._with_event(self.sample([self._full_step] * 2), beats // 2 + 1, number)
        for length in dict.fromkeys((1, 2 * beats - 1, beats + 1) if beats > 1 else ()):
            yield _cut(self.sample([self._full_step] * 2), length)

    @property
    def _numbers(self) -> range:
        """All that the wires of an event port can carry."""
        return self.ports[DATA_IN].fields[1].values

    def _with_event(self, sample: Transaction, place: int, number: int) -> Transaction:
        stray = {"values": tuple(self._full_step[: self.spec.input.lanes]), "number": number}
        return Transaction([*sample.beats[:place], stray | {"last": 0}, *sample.beats[place:]])

    def _out_of_range(self, rng: Random) -> Stimulus:
        taken = self.spec.input
        lanes = rng.sample(range(taken.lanes), min(taken.lanes, SOME_PLACES))
        for lane in lanes:
            for value in self._illegal_values:
                place = rng.randrange(taken.beats) * taken.lanes + lane
                yield self.sample([alone(taken.size, place, value)] * 2)

    @property
    def _illegal_values(self) -> list[int]:
        """Just beyond each end of the range, and as far as the wires go."""
        legal, carried = self.spec.input.values, self.spec.input.on_the_wires
        near = {legal[0] - 1, legal[-1] + 1, *ends(carried)}
        return sorted(value for value in near if value in carried and value not in legal)

    @property
    def _full_step(self) -> Step:
        return [self.spec.input.values[-1]] * self.spec.input.size

    @property
    def _busy_steps(self) -> int:
        return min(max(BUSY_CYCLES // self.spec.step_cycles, BUSY_STEPS[0]), BUSY_STEPS[-1])

    @property
    def _busy_step(self) -> Step:
        """The most bits that can be set."""
        values = self.spec.input.values
        ones = -1 if values[0] < 0 else (1 << (values[-1] + 1).bit_length() - 1) - 1
        return [ones] * self.spec.input.size

    def random(self, rng: Random) -> Iterator[Transaction]:
        if self.is_format_1:
            yield from super().random(rng)
        while True:
            steps = [list(step) for step in self.random_steps(rng)]
            if self._illegal_values and rng.random() < SHARE_OF_FAULTS:
                step = rng.choice(steps)
                step[rng.randrange(len(step))] = rng.choice(self._illegal_values)
            sample = self.sample(steps)
            if self.spec.input.sparse:
                steps = steps[:2] if self.spec.repeats else steps
                sample = Transaction(self.with_zero_beats(steps, rng))
                if rng.random() < SHARE_OF_FAULTS:
                    place, number = rng.randrange(len(sample.beats)), rng.choice(self._numbers)
                    sample = self._with_event(sample, place, number)
            if rng.random() < SHARE_OF_FAULTS:
                sample = _cut(sample, rng.randint(1, len(sample.beats)))
            elif not self.spec.keeps_state and rng.random() < SHARE_OF_FAULTS:
                # As in count mode, whose source need never raise it.
                sample = Transaction([{**beat, "last": 0} for beat in sample.beats])
            yield sample

    def paced(self, rng: Random) -> Stimulus:
        """Busy steps alone: a quiet one would leave time to make up for a slow one."""
        while True:
            yield self.sample([self._busy_step] * (self._busy_steps // 2))

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        steps = () if self.is_format_1 else (self._busy_step, self.random_step(rng))
        return [Deadline([self.sample([step])], self.spec.latency) for step in steps]

    def plan(self) -> list[Point]:
        def alone_raised(*names: str) -> Callable[[Seen], bool]:
            return lambda seen: {n for n in FLAGS if seen.outputs[STATUS][0][n]} == set(names)

        def raised(name: str) -> Callable[[Seen], bool]:
            return lambda seen: bool(seen.outputs[STATUS][0][name])

        beats = self.spec.input.beats
        return [
            *super().plan(),
            point("output", "examples", fires=lambda seen: any(values_in(seen.results))),
            point(
                "flags",
                "faults",
                none=alone_raised(),
                saturated=alone_raised(SATURATED),
                framing=raised(FRAMING),
                out_of_range=raised(RANGE),
            ),
            point(
                "framing",
                "faults",
                beat_lost=lambda seen: beats > 1 and len(seen.beats) == 2 * beats - 1,
                beat_added=lambda seen: beats > 1 and len(seen.beats) == beats + 1,
            ),
        ]
