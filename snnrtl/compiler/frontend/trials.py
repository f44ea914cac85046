"""Tries many choices of rules on the check data at once.

The choices lie one after another along the samples. Those that agree up to a node share its rows,
so the layers before the one that differs run only once.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.frontend.choices import Choice, Choices, Menu
from snnrtl.compiler.frontend.dynamics import Behaviour
from snnrtl.compiler.frontend.hints import Hints
from snnrtl.compiler.frontend.recordings import Recording
from snnrtl.compiler.frontend.wiring import SPIKING
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.interpret import Interpreter
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.operations import Delay
from snnrtl.models.execution import INPUT, Samples, execute, regions
from snnrtl.models.network import in_parts
from snnrtl.progress import progress_bar

Indices = NDArray[np.intp]

# The framework adds in 32-bit floats, in an order of its own. A potential this close to the
# threshold may fall on either side; it excuses a sample, but only a few of them.
CLOSE_CALL = 1e-5
MOST_EXCUSED = 0.1
_LOOK_VALUES = 1 << 21


class Trial(NamedTuple):
    """One choice on some samples. Each table has a row for each recording, a column a sample."""

    choice: Choice
    differences: Indices  # values that differ
    errors: Floats  # by how much in all
    margins: Floats  # each sample's closest call
    steps: dict[int, Samples]  # of the outputs and the recorded nodes, if they were kept

    @property
    def wrong(self) -> Samples:
        """For each sample."""
        wrong: Samples = self.differences.sum(axis=0) > 0
        return wrong

    @property
    def distance(self) -> int:
        return int(self.differences.sum())

    @property
    def unexcused(self) -> Samples:
        return self.wrong & (self.margins > CLOSE_CALL)

    @property
    def matches(self) -> bool:
        return not self.unexcused.any() and self.wrong.mean() <= MOST_EXCUSED


class _Running:
    """One behaviour of a node, with its state for some rows."""

    def __init__(self, node: FloatNode, found: Behaviour | None, rows: int) -> None:
        nodes = [node._replace(operation=found.operation) if found else node]
        if found and found.lags:
            nodes.append(node._replace(operation=Delay(np.ones(node.size, np.int64))))
        self.interpreter = Interpreter(FloatGraph(tuple(nodes), {}), rows)

    def __call__(self, *sources: Samples) -> Samples:
        first, *later = self.interpreter.models
        values = first(*sources)
        return later[0](values) if later else values


class _Stacked:
    """A node for all the choices. `groups` has, for each choice, the block of rows that is its."""

    def __init__(
        self,
        node: FloatNode,
        groups: Indices,
        sources: Sequence[Indices],
        behaviours: tuple[Sequence[Behaviour], Indices] | None,
        samples: int,
    ) -> None:
        self.groups, self.samples, self.layout = groups, samples, node.form.layout
        _, leaders = np.unique(groups, return_index=True)
        self.rows = len(leaders) * samples
        self._picks = [
            None if np.array_equal(each, groups) else self._rows_of(each[leaders])
            for each in sources
        ]
        self._parts = list[tuple[Indices, _Running]]()
        if behaviours is None:
            self._parts.append((np.arange(self.rows), _Running(node, None, self.rows)))
        else:
            known, numbers = behaviours[0], behaviours[1][leaders]
            for number in np.unique(numbers):
                rows = self._rows_of(np.flatnonzero(numbers == number))
                self._parts.append((rows, _Running(node, known[number], len(rows))))

    def _rows_of(self, blocks: Indices) -> Indices:
        return (blocks[:, None] * self.samples + np.arange(self.samples)).ravel()

    def __call__(self, *sources: Samples) -> Samples:
        inputs = [
            each if pick is None or each is None else each[pick]
            for each, pick in zip(sources, self._picks, strict=True)
        ]
        if len(self._parts) == 1:
            return self._parts[0][1](*inputs)
        outputs = np.empty(inputs[0].shape)
        for rows, running in self._parts:
            outputs[rows] = running(inputs[0][rows])
        return outputs

    def by_choice(self, values: Samples) -> Samples:
        return values.reshape(-1, self.samples, *values.shape[1:])[self.groups]

    @property
    def margins(self) -> Floats:
        margins = np.empty(self.rows)
        for rows, running in self._parts:
            margins[rows] = running.interpreter.margins
        return self.by_choice(margins)


class Trials:
    """`work` counts the values that all of them have computed so far."""

    def __init__(
        self, hints: Hints, graph: FloatGraph, stream: Samples, recordings: Sequence[Recording]
    ) -> None:
        self.graph, self.stream, self.work = graph, stream, 0
        self.recordings = sorted(recordings, key=lambda each: (each.node, each.is_summed))
        origins = {n: graph.nodes[n].origin for n in graph.outputs.values()}
        emitting = {
            n
            for n, origin in origins.items()
            if origin.kind in SPIKING and hints.of_layer(origin.name).emit == "potentials"
        }
        self.shown = sorted(emitting | {each.node for each in recordings if self._is_shown(each)})
        self.choices = Choices(hints, graph, self.shown)
        self._copies = {n: len(graph.nodes) + place for place, n in enumerate(self.shown)}
        self.output_nodes = [
            self._copies[n] if n in emitting else n for n in graph.outputs.values()
        ]
        self._values_a_sample = stream.shape[1] * max(stream.shape[2], graph.widest)

    def _is_shown(self, recording: Recording) -> bool:
        """It has the potentials of spiking neurons, which a second copy of those puts out."""
        return not recording.are_spikes and self.graph.nodes[recording.node].origin.kind in SPIKING

    def node_of(self, recording: Recording) -> int:
        return self._copies[recording.node] if self._is_shown(recording) else recording.node

    def layers_before(self, recordings: Sequence[Recording]) -> set[int]:
        """Those whose rules can change these recordings."""
        waiting = [each.node for each in recordings]
        found = {INPUT, *waiting}
        while waiting:
            waiting += (new := set(self.graph.nodes[waiting.pop()].sources) - found)
            found |= new
        return {layer for layer, n in enumerate(self.choices.nodes) if n in found}

    def first_samples(self, most: int) -> Indices:
        """So few that many choices can be tried on them."""
        return np.arange(min(most, len(self.stream), max(1, _LOOK_VALUES // self._values_a_sample)))

    def batches_of(self, choices: int, samples: int) -> Iterator[slice]:
        """So few choices at a time that memory does not grow with their number."""
        return in_parts(choices, samples * self._values_a_sample)

    def on_all(self, choice: Choice) -> Trial:
        return self.run([choice], np.arange(len(self.stream)), keeps_steps=True)[0]

    def run(
        self, choices: Sequence[Choice], samples: Indices, keeps_steps: bool = False
    ) -> list[Trial]:
        if not len(samples):
            return []
        found: list[list[Trial]] = [[] for _ in choices]
        batches = [
            (samples[part], some)
            for part in in_parts(len(samples), self._values_a_sample)
            for some in self.batches_of(len(choices), len(samples[part]))
        ]
        for own, some in progress_bar(len(batches), "batches", batches) if keeps_steps else batches:
            trials = self._batch(choices[some], own, keeps_steps)
            for parts, trial in zip(found[some], trials, strict=True):
                parts.append(trial)
        return [_joined(parts) for parts in found]

    @np.errstate(over="ignore", invalid="ignore")  # a state that grows matches nothing
    def _batch(self, choices: Sequence[Choice], samples: Indices, keeps_steps: bool) -> list[Trial]:
        nodes, sources = self._stacked(choices, len(samples))
        wanted = defaultdict[int, list[int]](
            list, {n: [] for n in self.output_nodes if keeps_steps}
        )
        for place, recording in enumerate(self.recordings):
            wanted[self.node_of(recording)].append(place)
        errors = np.zeros((len(choices), len(self.recordings), len(samples)))
        differences, kept = np.zeros(errors.shape, np.intp), {}
        for n, values in enumerate(execute(sources, nodes, self.stream[samples])):
            self.work += values.size
            if n not in wanted:
                continue
            steps = nodes[n].by_choice(nodes[n].layout.from_stream(values))
            for place in wanted[n]:
                has = samples < len(self.recordings[place].values)
                found = self.recordings[place].compare(steps[:, has], samples[has])
                differences[:, place, has], errors[:, place, has] = found
            if keeps_steps:
                kept[n] = steps if n in self.output_nodes else steps[:, has]
        margins = np.full((len(choices), len(samples)), np.inf)
        for n in self.choices.nodes:
            margins = np.fmin(margins, nodes[n].margins)
        return [
            Trial(choice, differences[k], errors[k], margins[k], {p: v[k] for p, v in kept.items()})
            for k, choice in enumerate(choices)
        ]

    def _stacked(
        self, choices: Sequence[Choice], samples: int
    ) -> tuple[list[_Stacked], list[tuple[int, ...]]]:
        """The graph's nodes, and then the copies that show potentials; and their sources."""
        table = np.array([self.choices.numbers(each) for each in choices], np.intp).T
        behaviours = dict(
            zip(self.choices.nodes, zip(self.choices.behaviours, table, strict=True), strict=True)
        )
        groups = {INPUT: (latest := np.zeros(len(choices), np.intp))}
        for region, _ in regions(self.graph.sources):
            for known, numbers in (behaviours[n] for n in region if n in behaviours):
                _, latest = np.unique(latest * len(known) + numbers, return_inverse=True)
            groups |= dict.fromkeys(region, latest)
        own = [(n, behaviours.get(n)) for n in range(len(self.graph.nodes))]
        own += [
            (n, ([each.with_potentials for each in behaviours[n][0]], behaviours[n][1]))
            for n in self.shown
        ]
        nodes = [(self.graph.nodes[n], groups[n], found) for n, found in own]
        return [
            _Stacked(node, rows, [groups[each] for each in node.sources], found, samples)
            for node, rows, found in nodes
        ], [node.sources for node, *_ in nodes]

    @np.errstate(over="ignore", invalid="ignore")
    def unchanged_by(
        self, choice: Choice, samples: Indices, menu: Menu | None = None
    ) -> Iterator[tuple[int, int]]:
        """Each layer and other behaviour that gives the same spikes from that layer's own input.

        Only those on the `menu`, if there is one. No later layer runs again, so this takes time in
        proportion to the layers.
        """
        nodes, sources = self._stacked([choice], len(samples))
        layers, chosen = (
            {n: k for k, n in enumerate(self.choices.nodes)},
            self.choices.numbers(choice),
        )
        drives, wanted = dict[int, Samples](), {self.graph.sources[n][0] for n in layers}
        for n, values in enumerate(execute(sources, nodes, self.stream[samples])):
            drives |= {n: values} if n in wanted else {}
            if (layer := layers.get(n)) is not None:
                node = self.graph.nodes[n]
                for number, other in enumerate(self.choices.behaviours[layer]):
                    if number != chosen[layer] and (menu is None or number in menu[layer]):
                        ours = _Running(node, other, len(samples))(drives[node.sources[0]])
                        yield from [(layer, number)] * np.allclose(ours, values, 1e-6, 0)


def _joined(parts: Sequence[Trial]) -> Trial:
    """Of some samples after others."""
    if len(parts) == 1:
        return parts[0]
    return Trial(
        parts[0].choice,
        np.concatenate([each.differences for each in parts], axis=1),
        np.concatenate([each.errors for each in parts], axis=1),
        np.concatenate([each.margins for each in parts]),
        {n: np.concatenate([each.steps[n] for each in parts]) for n in parts[0].steps},
    )
