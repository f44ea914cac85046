"""A NIR file's graph as a float graph. Its neurons and delays still wait for their rules."""

from collections import Counter
from itertools import accumulate
from math import prod
from operator import mul
from typing import NamedTuple

import networkx as nx
import numpy as np

from snnrtl.compiler.frontend.linear_nodes import Steps, check_size, operations_of, reordered
from snnrtl.compiler.frontend.read import WIRE
from snnrtl.compiler.frontend.wiring import NEURONS, WEIGHTED, Wiring, find_wiring
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.layout import Form, Layout, same_shape
from snnrtl.compiler.nodes import Graph, Node, quoted
from snnrtl.compiler.operations import Feedback, Input, Linear, Operation, Sum, Timed
from snnrtl.errors import InputError
from snnrtl.models.execution import INPUT

_MOST_AXES = 8
_SHAPING = (*WEIGHTED, "SumPool2d", "AvgPool2d", "MaxPool2d", "Flatten")


class Imported(NamedTuple):
    graph: FloatGraph
    assumptions: list[str]


class _Edge(NamedTuple):
    """A node's output. A flattening changes its form, and not its stream."""

    node: int
    form: Form


def from_nir(nir: Graph) -> Imported:
    wiring, failures = find_wiring(nir), []
    declared = {node.name: _declared(node) for node in wiring.of_kind("Input")}
    # Exporters leave axes of the batch, or of time, in front.
    for first in range(min(map(len, declared.values()))):
        builder = _Builder(wiring, {name: shape[first:] for name, shape in declared.items()})
        try:
            graph = builder.graph(batch=prod(next(iter(declared.values()))[:first]))
        except InputError as error:
            failures.append((len(builder.edges), -first, error))
            continue
        notes = [f"{node.label} leads to no output, and is left out" for node in wiring.unused]
        for shape in declared.values() if first else ():
            notes.append(f"the input's shape is {shape[first:]}; the rest of {shape} is a batch")
        notes += [f"{quoted(a)} reaches {quoted(b)} a step late" for a, b in wiring.late]
        return Imported(graph, notes)
    raise max(failures, key=lambda failure: failure[:2])[2]


def _declared(node: Node) -> tuple[int, ...]:
    return tuple(node.sizes("shape", min(node.floats("shape").size, _MOST_AXES), 1))


def _check_output(sink: Node, shape: tuple[int, ...], batch: int) -> None:
    """A shape that differs shows that the file lacks an operation, or that we misread one."""
    if not np.size(sink.fields.get("shape", ())):
        return
    declared = _declared(sink)
    for first in range(len(declared) + 1):
        if prod(declared[:first]) in (1, batch) and same_shape(declared[first:], shape):
            return
    raise sink.refusal(
        f"has the shape {declared}, and the nodes before it give {shape}; export the "
        "network again, with every operation as a module"
    )


class _Builder:
    def __init__(self, wiring: Wiring, shapes: dict[str, tuple[int, ...]]) -> None:
        self.wiring, self.shapes = wiring, shapes
        self.named = {node.name: node for node in wiring.nodes}
        self.nodes, self.edges = list[FloatNode](), dict[str, _Edge]()
        self._heads = {head: INPUT for _, head in wiring.late}  # the sum at which each loop closes
        loops = (each for each in nx.strongly_connected_components(wiring.links) if len(each) > 1)
        self._in_loops = set(self._heads).union(*loops)

    def graph(self, batch: int) -> FloatGraph:
        start = 0
        for node in self.wiring.of_kind("Input"):
            form = self._input_form(node)
            check_size(node, stop := start + form.layout.size)
            self.edges[node.name], start = self._add(node, Input(start, stop), form, INPUT), stop
        for node in (node for node in self.wiring.nodes if node.kind != "Input"):
            self.edges[node.name] = self._output_of(node, self._input_of(node))
        outputs = {}
        for node in self.wiring.of_kind("Output"):
            _check_output(node, self.edges[node.name].form.shape, batch)
            outputs[node.name] = self.edges[node.name].node
        self._close_loops(list(outputs.values()))
        return FloatGraph.ordered(self.nodes, outputs)

    def _add(self, origin: Node, operation: Operation, form: Form, *sources: int) -> _Edge:
        self.nodes.append(FloatNode(origin, operation, sources, form))
        return _Edge(len(self.nodes) - 1, form)

    def _after(self, edge: _Edge, origin: Node, steps: Steps) -> _Edge:
        for operation, form in steps:
            edge = self._add(origin, operation, form, edge.node)
        return edge

    def _input_form(self, node: Node) -> Form:
        """It is a map if a window slides over it."""
        shape, names = self.shapes[node.name], self.wiring.first_after(node.name, *_SHAPING)
        takers = (self.named[name] for name in names)
        is_map = any(each.kind.endswith("d") or self._kept_channels(each) for each in takers)
        return Form(
            shape, Layout.of_map(shape) if is_map and len(shape) <= 3 else Layout(prod(shape))
        )

    def _kept_channels(self, node: Node) -> int | None:
        """Those of a Conv1d behind a flattening. Exporters count `start_dim` in two ways."""
        names = self.wiring.first_after(node.name, *_SHAPING) if node.kind == "Flatten" else []
        for conv in (self.named[name] for name in names if self.named[name].kind == "Conv1d"):
            if (weights := conv.floats("weight")).ndim > 2:
                return int(weights.shape[-2]) * conv.sizes("groups", 1, 1, 1)[0]
        return None

    def _input_of(self, node: Node) -> _Edge:
        """The edges that meet at a node add up, in the form of the one with the most axes."""
        terms = [self.edges[name] for name in self.wiring.feeding[node.name]]
        if len(terms) == 1 and node.name not in self._heads:
            return terms[0]
        form = max((each.form for each in terms), key=lambda f: (len(f.shape), f.layout.pixels))
        total = self._add(node, Sum(), form, *(self._term(node, each, form) for each in terms))
        if node.name in self._heads:
            self._heads[node.name] = total.node
        return total

    def _term(self, node: Node, term: _Edge, form: Form) -> int:
        if not same_shape(term.form.shape, form.shape):
            raise node.refusal(
                f"adds inputs of the shapes {form.shape} and {term.form.shape}; make them equal"
            )
        return self._after(term, node, reordered(term.form, form.layout)).node

    def _output_of(self, node: Node, edge: _Edge) -> _Edge:
        shape, layout = edge.form
        if node.kind in (WIRE, "Output"):
            return edge
        if node.kind == "Flatten":
            channels = self._kept_channels(node)
            if channels and channels in accumulate(shape, mul, initial=1):
                return edge._replace(form=Form((channels, layout.size // channels), layout))
            return edge._replace(form=Form((layout.size,), layout))
        if node.kind in (*NEURONS, "Delay"):
            for field in ("tau", "tau_mem", "r", "v_threshold", "threshold", "delay"):
                edge.form.each(node, field, 0, infinite=True)
            is_in_loop = node.name in self._in_loops
            feeds_itself = is_in_loop and node.name in self.wiring.first_after(node.name, *NEURONS)
            return self._add(node, Timed(feeds_itself, is_in_loop), edge.form, edge.node)
        return self._after(edge, node, operations_of(node, edge.form))

    def _close_loops(self, outputs: list[int]) -> None:
        """The step is lost before a late edge's own linear nodes, so their bias acts at once."""
        closing = []
        for tail, head in self.wiring.late:
            total = self.nodes[self._heads[head]]
            term = self._term(total.origin, self.edges[tail], total.form)
            self.nodes[self._heads[head]] = total._replace(sources=(*total.sources, term))
            closing.append((self._heads[head], len(total.sources)))
        uses = Counter([*outputs, *(n for node in self.nodes for n in node.sources)])
        for taker, place in closing:
            source = self.nodes[taker].sources[place]
            while uses[source] == 1 and isinstance(self.nodes[source].operation, Linear):
                taker, place, [source] = source, 0, self.nodes[source].sources
            sources, late = list(self.nodes[taker].sources), self.nodes[source]
            sources[place] = self._add(late.origin, Feedback(), late.form, source).node
            self.nodes[taker] = self.nodes[taker]._replace(sources=tuple(sources))
