"""Collects a float graph's nodes, and keeps track of where each value is on its stream.

A view or a permutation costs nothing until a node needs its values in a certain order.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.pytorch.events import Numbers
from snnrtl.compiler.frontend.pytorch.origin import Origin
from snnrtl.compiler.frontend.pytorch.terms import NOTHING
from snnrtl.compiler.graph import FloatNode
from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.operations import Concat, Conv, Gain, Operation, Reorder
from snnrtl.spec.shared.raster import Axis, Raster


class Edge(NamedTuple):
    node: int
    places: Numbers  # of each value on that node's stream, or NOTHING for a zero


def flat(size: int) -> Form:
    return Form((size,), Layout(size))


def form_of(layout: Layout) -> Form:
    sides = layout[1:] if layout.height > 1 else layout[2:]
    return Form((layout.channels, *sides), layout) if layout.pixels > 1 else flat(layout.size)


def stream_places(form: Form) -> Numbers:
    """Of the values in the order of the form's shape."""
    return form.layout.from_stream(np.arange(form.layout.size))


class Streams:
    def __init__(self) -> None:
        self.nodes: list[FloatNode] = []
        self._joined: dict[tuple[int, ...], Edge] = {}

    def add(self, origin: Origin, operation: Operation, form: Form, *sources: int) -> int:
        self.nodes.append(FloatNode(origin.node, operation, sources, form))
        return len(self.nodes) - 1

    def form(self, edge: Edge) -> Form:
        return self.nodes[edge.node].form

    def is_whole(self, edge: Edge) -> bool:
        """It has each of its node's values once."""
        return np.array_equal(np.sort(edge.places), np.arange(self.nodes[edge.node].size))

    def each(self, origin: Origin, operation: Operation, edge: Edge) -> Edge:
        """For an operation that leaves each value in its place."""
        return edge._replace(node=self.add(origin, operation, self.form(edge), edge.node))

    def whole(self, origin: Origin, edge: Edge) -> Edge:
        """From a node that has just these values."""
        if self.is_whole(edge):
            return edge
        layout, order = self.form(edge).layout, np.argsort(edge.places, kind="stable")
        count, rest = divmod(len(order), layout.pixels)
        form = flat(len(order))
        if not rest and self.channels_of(
            edge.node, edge.places[order], layout._replace(channels=count)
        ):
            form = form_of(layout._replace(channels=count))
        return Edge(self.arranged(origin, edge.node, edge.places[order], form), np.argsort(order))

    def channels_of(
        self, node: int, order: Numbers, layout: Layout
    ) -> tuple[Numbers, Raster] | None:
        """If `order` takes the same channels of every pixel, or of every n-th: those, and where."""
        own = self.nodes[node].form.layout
        if own.pixels == 1 or not layout.size:
            return None
        table = order.reshape(layout.pixels, layout.channels)
        sides = zip(own[1:], layout[1:], strict=True)
        raster = Raster(*(Axis(size, 1, -(-size // wanted)) for size, wanted in sides))
        if own.pixels != layout.pixels and raster.shape != layout[1:]:
            return None
        if own.pixels == layout.pixels:
            raster = Raster(Axis(own.height, 1), Axis(own.width, 1))
        rows, columns = (np.arange(0, axis.size, axis.stride) for axis in raster)
        starts = (rows[:, None] * own.width + columns).reshape(-1, 1) * own.channels
        expected = np.where(table[0] == NOTHING, NOTHING, starts + table[0])
        is_so = table[0].max() < own.channels and np.array_equal(table, expected)
        return (table[0], raster) if is_so else None

    def arranged(self, origin: Origin, node: int, order: Numbers, form: Form) -> int:
        """A node whose stream has this one's values in that order."""
        if np.array_equal(order, np.arange(self.nodes[node].size)):
            return node
        if picked := self.channels_of(node, order, form.layout):
            channels, raster = picked
            rows = 1.0 * (channels[:, None] == np.arange(self.nodes[node].form.layout.channels))
            return self.add(origin, Conv(origin.node, rows, raster, 1), form, node)
        node = self.add(origin, Reorder(np.maximum(order, 0)), form, node)
        if (order == NOTHING).any():
            node = self.add(origin, Gain(1.0 * (order != NOTHING)), form, node)
        return node

    def like(self, origin: Origin, edge: Edge, form: Form, places: Numbers) -> int:
        """A node that has the edge's values at these places."""
        return self.arranged(origin, edge.node, in_stream_order(edge.places, places), form)

    def joined(self, origin: Origin, edges: list[Edge]) -> Edge:
        """Their values one after another. Maps of one size are joined by their channels."""
        nodes = tuple(dict.fromkeys(edge.node for edge in edges))
        if len(nodes) == 1:
            return Edge(nodes[0], np.concatenate([edge.places for edge in edges]))
        layouts = [self.nodes[n].form.layout for n in nodes]
        sides = layouts[0][1:] if len({each[1:] for each in layouts}) == 1 else (1, 1)
        starts = np.cumsum([0, *(each.size for each in layouts)])
        if nodes not in self._joined:
            concat = Concat(prod(sides))
            order = concat(*np.split(np.arange(starts[-1]), starts[1:-1]))
            form = form_of(Layout(int(starts[-1]) // concat.pixels, *sides))
            self._joined[nodes] = Edge(self.add(origin, concat, form, *nodes), np.argsort(order))
        node, places = self._joined[nodes]
        own = [picked(places[starts[nodes.index(each.node)] :], each.places) for each in edges]
        return Edge(node, np.concatenate(own))


def picked(places: Numbers, choice: Numbers) -> Numbers:
    return np.where(choice == NOTHING, NOTHING, places[choice])


def in_stream_order(values: Numbers, places: Numbers) -> Numbers:
    """`places` has each place once."""
    ordered = np.empty(len(places), values.dtype)
    ordered[places] = values
    return ordered
