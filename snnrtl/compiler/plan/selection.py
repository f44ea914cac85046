"""Finds a choice for every layer so that their costs and those of their links are least together.

Along a chain or a tree that is exact, by dynamic programming. Each edge that joins two branches, or
closes a loop, is priced with the choices of the round before at its other end.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from snnrtl.compiler.plan.goal import Amounts
from snnrtl.compiler.plan.menu import Menu
from snnrtl.spec.shared.graph import PORT, Edge

Picks: TypeAlias = tuple[int, ...]  # each layer's place among its choices, and last the port's
# From resources and cycles, and the layers whose they are: one, or the two ends of a link.
Cost: TypeAlias = Callable[[Amounts, Amounts, Sequence[int]], Amounts]

_ROUNDS = 3


def select(menu: Menu, cost: Cost, with_events: bool = True) -> Picks:
    own = {n: cost(each.resources, each.cycles, [n]) for n, each in menu.choices.items()}
    for n in () if with_events else range(len(own) - 1):
        own[n] = np.where([each.sparse for each in menu.choices[n].outputs], np.inf, own[n])
    links = {edge: cost(each.resources, each.cycles, edge[:2]) for edge, each in menu.links.items()}
    tree = {edge.taker: edge for edge in reversed(links) if edge.source < edge.taker}
    others = [edge for edge in links if tree.get(edge.taker) != edge]
    picks = _along(menu, tree, dict(own), links)
    for _ in range(_ROUNDS - 1 if others else 0):
        totals = dict(own)
        for edge in others:
            (rows, columns, *_), (source, taker, _) = menu.links[edge], edge
            totals[source] = totals[source] + links[edge][rows, columns[picks[taker]]]
            totals[taker] = totals[taker] + links[edge][rows[picks[source]], columns]
        picks = _along(menu, tree, totals, links)
    return picks


def _along(
    menu: Menu, tree: dict[int, Edge], totals: dict[int, Amounts], links: dict[Edge, Amounts]
) -> Picks:
    """`tree` has the one edge into each layer that counts. `totals` gain all that lies beyond."""
    count, best = len(totals) - 1, {}
    for n, edge in tree.items():  # from the output backwards
        link = menu.links[edge]
        by_offer = links[edge][:, link.taken] + totals[n]
        best[n] = by_offer.argmin(axis=1)[link.offered]
        totals[edge.source] = totals[edge.source] + by_offer.min(axis=1)[link.offered]
    picks = [0] * (count + 1)
    for n in range(PORT, count):
        picks[n] = int(best[n][picks[tree[n].source]] if n in tree else totals[n].argmin())
    return tuple(picks)
