"""Searches a menu for the design with the best score.

Selection knows each layer's own cycles, but not how layers hold each other up. So it proposes a
ladder of designs from the smallest to the fastest, the timer judges those that could win, and the
winner is then changed a layer or a queue at a time.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.cost.links import carried
from snnrtl.compiler.cost.network import links_area, timer_for
from snnrtl.compiler.plan.goal import PRICES, RAM, Amounts, Room, Score, fitting
from snnrtl.compiler.plan.menu import Menu
from snnrtl.compiler.plan.selection import Picks, select
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.graph import PORT, ByInput, Edge, Graph
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.spec.shared.queue_sizes import queue_depths

_RUNG = 1.25  # from one pace of the ladder to the next
# A layer pays for its share of the pace to this power. A low one makes cheap layers faster.
_POWERS = (3, 12)
_QUEUE_DEPTHS = (0, 31, 511, 4095)  # none, the least LUT RAM, the least block RAM, and more
_STEPS_IN_A_QUEUE = 4  # at the most
_SLICES_TO_FOLLOW = 6000
# The layers that a search may time in all, so that its time does not grow as their square.
_EFFORT = 8000
_FEW_RAMS = 32  # beyond those that a network needs, before a design with fewer is sought too
_SELECTIONS_FOR_A_TIMING = 8
_DEARER, _RISES = 4, 4  # how a scarce resource's price rises, and how often
_FOR_QUEUES = 1.01  # of the room that a selection needs
_ROUNDS = 3
_FORBIDDEN = 1e9


class Draft(NamedTuple):
    picks: Picks
    queues: frozenset[tuple[Edge, int]] = frozenset()  # beyond those that the graph needs


class Costed(NamedTuple):
    draft: Draft
    resources: Amounts
    cycles: float


class _Market(NamedTuple):
    prices: Amounts
    room: Room | None = None  # what a selection lacks of it gets dearer


def _at_pace(
    weight: float,
    pace: float,
    power: int,
    prices: Amounts,
    used: Amounts,
    cycles: Amounts,
    _: object,
) -> Amounts:
    return np.asarray(used @ prices + weight * (cycles / pace) ** power)


def _capped(
    caps: Amounts, prices: Amounts, used: Amounts, cycles: Amounts, layers: Sequence[int]
) -> Amounts:
    share = cycles / max(caps[n] for n in layers)
    return np.asarray(used @ prices + np.where(share > 1, _FORBIDDEN * share, share))


class Search:
    def __init__(self, menu: Menu) -> None:
        self._menu, self._count = menu, len(menu.network.layers)
        self._timer = timer_for(menu.network, menu.workload, _SLICES_TO_FOLLOW)
        self._timed: dict[Draft, Costed] = {}
        self._graphs: dict[Picks, tuple[Graph, ByInput]] = {}
        self._ladders: dict[str, list[Costed]] = {}
        self._fewest_rams = sum((own.resources @ RAM).min() for own in menu.choices.values())
        self._effort = 0.0

    def best(self, score: Score, room: Room | None) -> Costed:
        fitted = fitting(room, score)
        found = [self._best_at(_Market(PRICES), score)]
        if found[0].resources @ RAM > self._fewest_rams + _FEW_RAMS:
            dear_ram = _Market(PRICES * np.where(RAM, _DEARER, 1))
            found.append(self._best_at(dear_ram, score, [found[0].draft]))
        if room and room.excess(found[0].resources).any():
            found.append(self._best_at(_Market(PRICES, room), fitted))
        return min(found, key=lambda each: fitted(*each[1:]))

    def network(self, draft: Draft) -> NetworkSpec:
        graph, queues = self._built(draft)
        port = {"input_stream": self._menu.goal.input_stream, "input_lanes": graph.port.lanes}
        return replace(self._menu.network, layers=graph.layers, queues=queues, **port)  # type: ignore[arg-type]

    def _best_at(self, market: _Market, score: Score, refined: Collection[Draft] = ()) -> Costed:
        """It ends early if no rung beats a design that is `refined` already."""

        def rank(costed: Costed) -> tuple[float, ...]:
            return score(costed.resources, costed.cycles)

        def better(best: Costed, draft: Draft) -> Costed:
            """No draft is better than its bound, so most need no timing."""
            if rank(self._bound(draft)) >= rank(best):
                return best
            return min(best, self._costed(draft), key=rank)

        rungs = sorted(self._ladder(market), key=rank)
        self._effort = 0
        best = min([self._costed(rungs[0].draft), *self._timed.values()], key=rank)
        for rung in rungs:
            if self._effort > _EFFORT / 2 or rank(rung) >= rank(best):
                break
            for depth in _QUEUE_DEPTHS[:3]:
                best = better(best, self._with_queues(rung.draft, depth))
        for _ in range(0 if best.draft in refined else _ROUNDS):
            start = best
            for n in sorted(range(self._count), key=lambda n: -self._price_of(start, n)):
                if self._effort < _EFFORT:
                    for draft in self._neighbours(best, n, market):
                        best = better(best, draft)
            if best is start:
                break
        return best

    def _price_of(self, design: Costed, n: int) -> float:
        return float(self._menu.choices[n].resources[design.draft.picks[n]] @ PRICES)

    def _ladder(self, market: _Market) -> list[Costed]:
        """From the smallest design to the fastest, each with its bound."""
        if (key := repr(market)) not in self._ladders:
            picks = dict.fromkeys(self._rungs(market, with_events=True))
            if any(layer.follows_events for each in picks for layer in self._graph(each).layers):
                # What event layers need queued beside a branch is unknown to selection.
                picks |= dict.fromkeys(self._rungs(market, False) if self._has_branches else ())
            self._ladders[key] = [self._bound(Draft(each)) for each in picks]
        return self._ladders[key]

    @cached_property
    def _has_branches(self) -> bool:
        return any(len(own) > 1 for own in self._menu.network.graph.sources)

    def _rungs(self, market: _Market, with_events: bool) -> Iterator[Picks]:
        fewest, unlimited = self._menu.fewest_cycles, np.full(self._count + 1, np.inf)
        yield (picks := self._selected(market, partial(_capped, unlimited), with_events))
        pace = self._bound(Draft(picks)).cycles
        while pace > fewest / _RUNG**2:
            caps = np.full(self._count + 1, max(pace := pace / _RUNG, fewest))
            yield (picks := self._selected(market, partial(_capped, caps), with_events))
            weight = self._bound(Draft(picks)).resources @ market.prices / np.sqrt(self._count)
            for power in _POWERS:
                cost = partial(_at_pace, weight / power, pace, power)
                yield self._selected(market, cost, with_events)

    def _selected(
        self, market: _Market, cost: Callable[..., Amounts], with_events: bool = True
    ) -> Picks:
        """With a room, at about the lowest prices at which the selection fits it."""

        def attempt(prices: Amounts) -> tuple[Picks, NDArray[np.bool_]]:
            self._effort += self._count / _SELECTIONS_FOR_A_TIMING
            picks = select(self._menu, partial(cost, prices), with_events)
            if not room:
                return picks, np.zeros(len(prices), bool)
            return picks, room.excess(self._bound(Draft(picks)).resources * _FOR_QUEUES) > 0

        low, room = market
        high, (picks, short) = low, attempt(low)
        for _ in range(_RISES):
            if not short.any():
                break
            low, high = high, np.where(short, _DEARER * np.maximum(high, PRICES[1]), high)
            picks, short = attempt(high)
        for _ in range(_RISES if high is not low and not short.any() else 0):
            other, short = attempt(middle := np.sqrt(low * high))
            picks, low, high = (picks, middle, high) if short.any() else (other, low, middle)
        return picks

    def _neighbours(self, design: Costed, n: int, market: _Market) -> Iterator[Draft]:
        """With one layer faster or slower, and none of the others slower; or another queue."""
        (picks, queues), menu = design.draft, self._menu
        caps = self._paces(picks) * 1.001
        own, cycles = caps[n], menu.choices[n].cycles
        slower = (min(design.cycles, own * _RUNG**2), design.cycles)
        for cap in {*(max(own / each, cycles.min()) for each in (1.03, _RUNG**2)), *slower}:
            caps[n] = cap
            yield Draft(self._selected(market, partial(_capped, caps)), queues)
        for edge in menu.network.graph.into(n):
            others = frozenset(each for each in queues if each[0] != edge)
            yield from (Draft(picks, others | {(edge, depth)}) for depth in _QUEUE_DEPTHS[1:])
            yield Draft(picks, others)

    def _paces(self, picks: Picks) -> Amounts:
        """Of each layer with the links into it, and last of the port."""
        menu = self._menu
        paces = np.array([menu.choices[n].cycles[picks[n]] for n in (*range(self._count), PORT)])
        for (source, taker, _), link in menu.links.items():
            place = link.offered[picks[source]], link.taken[picks[taker]]
            paces[taker] = max(paces[taker], link.cycles[place])
        return paces

    def _with_queues(self, draft: Draft, depth: int) -> Draft:
        """Before each layer whose cycles come in bursts."""
        graph = self._graph(draft.picks)
        edges = [
            edge
            for edge in (graph.edges if depth else ())
            if carried(graph.stream(edge.source), graph.taken(edge)).sparse
            or (isinstance(graph.layers[edge.taker], MapLayerSpec) and graph.taken(edge).bits < 4)
        ]
        return draft._replace(queues=frozenset((edge, depth) for edge in edges))

    def _graph(self, picks: Picks) -> Graph:
        choices = self._menu.choices
        layers = tuple(choices[n].layers[picks[n]] for n in range(self._count))
        return Graph(choices[PORT].outputs[picks[PORT]], layers, self._menu.network.graph.sources)

    def _built(self, draft: Draft) -> tuple[Graph, ByInput]:
        if draft.picks not in self._graphs:
            self._graphs[draft.picks] = (graph := self._graph(draft.picks)), queue_depths(graph)
        graph, needed = self._graphs[draft.picks]
        depths = list(map(list, needed))
        for edge, depth in draft.queues:
            stream = carried(graph.stream(edge.source), graph.taken(edge))
            depth = min(depth, (1 << (_STEPS_IN_A_QUEUE * stream.beats).bit_length()) - 1)
            depths[edge.taker][edge.place] = max(depths[edge.taker][edge.place], depth)
        return graph, tuple(map(tuple, depths))

    def _own_resources(self, picks: Picks) -> Amounts:
        """All but those of the links."""
        chosen = (own.resources[picks[n]] for n, own in self._menu.choices.items())
        return sum(chosen, self._menu.overhead.copy())

    def _bound(self, draft: Draft) -> Costed:
        """With no queue to pay for, and no layer that waits for another."""
        picks, used = draft.picks, self._own_resources(draft.picks)
        for (source, taker, _), link in self._menu.links.items():
            used += link.resources[link.offered[picks[source]], link.taken[picks[taker]]]
        return Costed(draft, used, float(max(self._menu.fewest_cycles, *self._paces(picks))))

    def _costed(self, draft: Draft) -> Costed:
        if draft not in self._timed:
            self._effort += self._count
            graph, queues = self._built(draft)
            links = links_area(graph, queues).on(self._menu.goal.family)
            cycles = max(self._timer.time(graph, queues), self._bound(draft).cycles)
            self._timed[draft] = Costed(draft, self._own_resources(draft.picks) + links, cycles)
        return self._timed[draft]
