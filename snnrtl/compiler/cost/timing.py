"""The cycles of a whole graph of layers, from those that each would take alone.

A sample is cut into slices, a few for each step, and each layer has some work in each slice. Layers
that are joined without a queue form a group, which passes a slice at the pace of its busiest. A
queue, or a layer that stores a step, lets one group get some slices ahead of the next. So a queue
buys cycles wherever the busiest layer is not always the same one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.cost import held_steps, layer_cycles, queued_steps
from snnrtl.compiler.cost.links import carried, link_cycles
from snnrtl.compiler.cost.traffic import Cycles, Values
from snnrtl.compiler.cost.workload import Workload
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.shared.graph import PORT, ByInput, Edge, Graph
from snnrtl.spec.shared.kinds import plain_kind
from snnrtl.spec.shared.layer import LayerSpec, Steps
from snnrtl.spec.shared.map_layer import MapLayerSpec

_PARTS_OF_A_MAP = 8
_STEPS_IN_A_RUN = 16  # where only some steps are followed, so many in a row
_DEPTHS = {"dense_layer": 3, "conv_layer": 8, "neuron_layer": 6, "recurrent_layer": 7}
_SHALLOW, _DEEPER_ON_EVENTS = 2, 4
# Events come in clusters. Layers that share them without a queue take this norm of their cycles.
_NORM_OF_BURSTS = 3


def _beats_by_part(values: Values, stream: Steps, parts: int) -> Cycles:
    """As (samples, steps, parts of a step)."""
    if not stream.sparse or min(parts, stream.beats) == 1:
        return values.beats(stream)[..., None]
    sent = values.nonzero(stream.lanes)
    starts = np.unique(np.arange(parts) * stream.beats // parts)
    counts = np.add.reduceat(sent, starts, axis=2, dtype=np.int32)
    counts[..., -1] += ~sent[..., -1]
    return counts


def _head(layer: LayerSpec) -> float:
    """The share of a step's input that passes before the first output."""
    if not isinstance(layer, MapLayerSpec):
        return 0
    rows = layer.raster.rows
    return max(0, 1 - rows.windows * rows.stride / rows.size)


def depth(layer: LayerSpec) -> int:
    """About the cycles from the arrival of a beat to its result."""
    return _DEPTHS.get(plain_kind(layer), _SHALLOW) + _DEEPER_ON_EVENTS * layer.follows_events


def _converts(graph: Graph, edge: Edge) -> bool:
    offered, taken = graph.stream(edge.source), graph.taken(edge)
    return (offered.lanes, offered.sparse) != (taken.lanes, taken.sparse)


def _pauses(layer: LayerSpec) -> tuple[float, float]:
    """Of a scan: the share of its pixels that give nothing, and its cycles that take nothing."""
    if not isinstance(layer, MapLayerSpec) or layer.follows_events:
        return 0, 0
    rows, columns = layer.raster
    giving = min(1, columns.windows * columns.stride / columns.size) / rows.stride
    return 1 - giving, 2 * rows.padding * columns.padded_size


class _Stage(NamedTuple):
    """A layer or the port, with the converters before it."""

    work: Cycles  # in each slice
    start: float  # the share of a step that passes before its output begins
    feeding: Cycles  # the work of the busiest in its group, up to here
    gaps: Cycles  # in which its group gives it nothing to pass on


@dataclass
class Timer:
    """Times any hardware for one network on one workload."""

    workload: Workload
    sources: ByInput
    has_maps: bool
    most_slices: int  # of all layers together; with more, only some runs of steps are followed
    leaving: Steps | None = None  # how the last layer's output goes on, if not to a dense port

    def __post_init__(self) -> None:
        self._parts = _PARTS_OF_A_MAP if self.has_maps else 1
        self._cycles: dict[tuple[int, int], tuple[LayerSpec, Cycles]] = {}
        self._known: dict[tuple[object, ...], Cycles] = {}

    def _own_cycles(self, n: int, layer: LayerSpec) -> Cycles:
        if (key := (n, id(layer))) not in self._cycles:
            self._cycles[key] = (
                layer,
                layer_cycles(layer, self.workload.traffic(self.sources[n][0], n)),
            )
        return self._cycles[key][1]

    @cached_property
    def _followed(self) -> Cycles:
        """The numbers of the steps that are simulated, among those of all samples."""
        total = self.workload.samples * self.workload.steps
        most = max(_STEPS_IN_A_RUN, self.most_slices // (self._parts * len(self.sources)))
        if total <= most:
            return np.arange(total)
        runs = most // _STEPS_IN_A_RUN
        starts = ((np.arange(runs) + 0.5) * (total - _STEPS_IN_A_RUN) / runs).astype(int)
        return np.asarray((starts[:, None] + np.arange(_STEPS_IN_A_RUN)).ravel())

    def _sliced(self, amounts: Cycles, start: float) -> Cycles:
        """From (samples, steps, any parts). They keep their mean, though steps are left out."""
        steps, parts = self.workload.steps, amounts.shape[2]
        flat = amounts.reshape(-1, parts)
        if amounts.shape[1] == steps:
            chosen = flat[self._followed]
        else:
            chosen = amounts.sum(axis=1)[self._followed // steps] / steps
        ends = np.clip((np.linspace(0, 1, self._parts + 1) - start) / (1 - start), 0, 1)
        done = np.clip(ends * parts - np.arange(parts)[:, None], 0, 1)
        slices = (chosen @ np.diff(done)).ravel()
        return np.asarray(
            slices * (self.workload.a_step(flat) * len(chosen) / max(slices.sum(), 1e-9))
        )

    def _beats(self, source: int, stream: Steps, start: float) -> Cycles:
        if (key := (source, stream.lanes, stream.sparse, start)) not in self._known:
            by_part = self.workload.streams[source].derived(_beats_by_part, stream, self._parts)
            self._known[key] = self._sliced(by_part, start)
        return self._known[key]

    def _work(self, n: int, layer: LayerSpec, start: float, later: float) -> Cycles:
        """Its input begins at `start`, and its output `later`."""
        if (key := (n, id(layer), None, start)) in self._known:
            return self._known[key]
        cycles, source = self._own_cycles(n, layer), self.sources[n][0]
        if cycles.shape[2] == 1 and layer.input.sparse and not held_steps(layer):
            taken = self.workload.streams[source].derived(_beats_by_part, layer.input, self._parts)
            cycles = cycles * taken / taken.sum(axis=2, keepdims=True)
        work = self._sliced(cycles, later)
        if later > start:
            head = self._beats(source, layer.input, start) * _head(layer)
            head = head * min(1, work.sum() / head.sum())
            work = work * (1 - head.sum() / work.sum())
            work += self._sliced_head(head, start, later)
        self._known[key] = work
        return work

    def _sliced_head(self, head: Cycles, start: float, later: float) -> Cycles:
        """Each step's `head`, moved to where the layer only takes its input."""
        ends = np.clip((np.linspace(0, 1, self._parts + 1) - start) / (later - start), 0, 1)
        return np.outer(head.reshape(-1, self._parts).sum(axis=1), np.diff(ends)).ravel()

    def _stage(
        self,
        graph: Graph,
        n: int,
        stages: dict[int, _Stage],
        tied: list[Edge],
        depths: Sequence[int],
    ) -> _Stage:
        """`tied` are the edges into it that have no room for beats; `depths` are the queues'."""
        layer, holds = graph.layers[n], held_steps(graph.layers[n])
        starts = [stages[each].start if each < n else 0 for each in graph.sources[n]]
        start = 0 if holds else max(starts)
        later = 0 if holds else start + (1 - start) * _head(layer)
        work = self._work(n, layer, start, later)
        takes_turns = isinstance(layer, JoinLayerSpec) and layer.takes_turns
        links = [
            link_cycles(
                graph.stream(edge.source),
                graph.taken(edge),
                partial(self._beats, edge.source, start=begins * (not holds)),
                has_queue=depths[edge.place] > 0,
            )
            for edge, begins in zip(graph.into(n), starts, strict=True)
            if takes_turns or _converts(graph, edge)
        ]
        work = reduce(np.maximum, [np.sum(links, axis=0)] if takes_turns else links, work)
        if n == len(graph.layers) - 1:
            leaving = self.leaving or layer.output._replace(sparse=False)
            work = np.maximum(work, self._beats(n, leaving, later))
        feeding, gaps = np.zeros_like(work), np.zeros_like(work)
        for edge in tied:
            feeding = np.maximum(feeding, stages[edge.source].feeding)
            gaps = np.maximum(gaps, stages[edge.source].gaps)
        slowed = work + gaps * (work > 0)
        if silent := _pauses(layer)[0]:
            offering = np.maximum(feeding, self._beats(graph.sources[n][0], layer.input, start))
            gaps = gaps + silent * np.maximum(offering - gaps, 0)
        return _Stage(slowed, later, np.maximum(feeding, slowed), gaps)

    def _around_a_loop(self, graph: Graph, first: int, stages: dict[int, _Stage]) -> Cycles:
        """From a feedback layer's output back to its input. No step overlaps the next."""

        def by_step(slices: Cycles) -> Cycles:
            return np.asarray(slices.reshape(-1, self._parts).sum(axis=1))

        times = {first: (np.zeros(len(self._followed)), by_step(stages[first].work))}
        for n in range(first + 1, graph.sources[first][0] + 1):
            if before := [times[each] for each in graph.sources[n] if each in times]:
                begin, end = np.max(before, axis=0) + depth(graph.layers[n])
                work, layer = by_step(stages[n].work), graph.layers[n]
                if held_steps(layer):
                    taking = by_step(self._beats(graph.sources[n][0], layer.input, 0))
                    begin = np.maximum(end, begin + taking) + work
                    work = by_step(self._beats(n, layer.output, 0))
                times[n] = begin, np.maximum(end, begin + work)
        _, end = times.get(graph.sources[first][0], times[first])
        return np.repeat((end + depth(graph.layers[first])) / self._parts, self._parts)

    def _slices(self, source: int) -> int:
        """In one step of this stream, which may stand for a whole sample."""
        steps: int = self.workload.streams[source].values.shape[1]
        return self._parts * self.workload.steps // steps

    def _stored_slices(self, graph: Graph, n: int) -> int:
        """Those that a layer gathers before it works on them."""
        stores = bool(held_steps(graph.layers[n])) and graph.sources[n][0] < n
        return stores * self._slices(graph.sources[n][0])

    def _reach(self, graph: Graph, edge: Edge, queued: int, start: float, lag: int) -> Cycles:
        """For each slice: how many the taker must have finished, before the source begins it."""
        stream = carried(graph.stream(edge.source), graph.taken(edge))
        beats = np.roll(self._beats(edge.source, stream, start), lag)
        sent = np.concatenate([[0], np.cumsum(beats + 1e-6)])
        reach: Cycles = np.interp(sent - queued, sent, np.arange(len(sent)))[:-1]
        stored = self._stored_slices(graph, edge.taker)
        reach = np.maximum(
            reach - queued_steps(graph.layers[edge.taker]) * self._slices(edge.source), 0
        )
        return (reach + 1e-6) // stored * stored if stored > 1 else reach

    def time(self, graph: Graph, queues: ByInput) -> float:
        """The cycles of a step, in the long run."""
        port = self._beats(PORT, graph.port, 0)
        stages = {PORT: _Stage(port, 0, port, np.zeros_like(port))}
        group_of, tied, loose = {PORT: PORT}, dict[int, list[Edge]](), list[Edge]()
        lags = {PORT: 0}  # the slices by which each runs behind the port
        for n, layer in enumerate(graph.layers):
            edges = [edge for edge in graph.into(n) if edge.source < n]
            has_room = held_steps(layer) or queued_steps(layer)
            tied[n] = [e for e in edges if not queues[n][e.place] and not has_room]
            loose += [edge for edge in edges if edge not in tied[n]]
            stages[n] = self._stage(graph, n, stages, tied[n], queues[n])
            lags[n] = max((lags[e.source] for e in edges), default=0) + self._stored_slices(
                graph, n
            )
            merged = {group_of[edge.source] for edge in tied[n]}
            group_of[n] = min(merged, default=n)
            if len(merged) > 1:
                group_of = {m: group_of[n] if g in merged else g for m, g in group_of.items()}
        works = {n: stage.work for n, stage in stages.items()}
        for n in (n for n in graph.feedbacks if graph.sources[n][0] >= n):
            works[n] = self._around_a_loop(graph, n, stages)
        # While a scan passes its padding, all that feed it stand still.
        stalls = dict.fromkeys(stages, 0.0)
        for n in reversed(range(len(graph.layers))):
            runs = self.workload.streams[n].values.shape[1] / self.workload.steps
            for edge in tied[n]:
                stalls[edge.source] = stalls[n] + _pauses(graph.layers[n])[1] * runs / self._parts
        # A dense stream that meets events without a queue shares their bursts.
        with_events = (
            e
            for own in tied.values()
            for e in own
            if graph.stream(e.source).sparse != graph.taken(e).sparse
        )
        bursting = {n for edge in with_events for n in edge[:2]}
        bursting |= {n for n, layer in enumerate(graph.layers) if layer.follows_events}
        groups = {group: place for place, group in enumerate(dict.fromkeys(group_of.values()))}
        steady, bursts = np.zeros((2, len(groups), len(port)))
        for n, work in works.items():
            place, work = groups[group_of[n]], np.roll(work, lags[group_of[n]])
            steady[place] = np.maximum(steady[place], work + stalls[n])
            if n in bursting:
                bursts[place] += work**_NORM_OF_BURSTS
        links = [
            (
                groups[group_of[edge.source]],
                groups[group_of[edge.taker]],
                self._reach(
                    graph,
                    edge,
                    queues[edge.taker][edge.place],
                    stages[edge.source].start,
                    lags[group_of[edge.source]],
                ),
                self._stored_slices(graph, edge.taker) or 1,
            )
            for edge in loose
            if group_of[edge.source] != group_of[edge.taker]
        ]
        total = _simulated(np.maximum(steady, bursts ** (1 / _NORM_OF_BURSTS)), links)
        return total / len(self._followed)


def _simulated(work: Cycles, links: Sequence[tuple[int, int, Cycles, int]]) -> float:
    """When the last of the groups ends.

    Each link has its source, its taker, its reach, and the slices that the taker waits for at once.
    """
    if not links:
        return float(work.sum(axis=1).max())
    ends = [[0.0] * (work.shape[1] + 2) for _ in work]
    joints = [
        (source, taker, stored, ends[taker], reach.astype(int).tolist(), (reach % 1).tolist())
        for source, taker, reach, stored in links
    ]
    now = [0.0] * len(work)
    for k, amounts in enumerate(work.T.tolist()):
        begins = now.copy()
        for source, taker, stored, taken, whole, rest in joints:
            if now[source] > begins[taker] and not k % stored:
                begins[taker] = now[source]
            place = whole[k]
            room = taken[place] + (taken[place + 1] - taken[place]) * rest[k]
            if room > begins[source]:
                begins[source] = room
        now = [begin + amount for begin, amount in zip(begins, amounts, strict=True)]
        for own, end in zip(ends, now, strict=True):
            own[k + 1] = end
    return max(now)
