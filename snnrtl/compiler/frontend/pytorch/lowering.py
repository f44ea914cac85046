"""Turns rolled-up terms into a float graph, and chooses the order of each stream."""

from typing import NamedTuple

import networkx as nx
import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.linear_nodes import check_size
from snnrtl.compiler.frontend.pytorch.events import Numbers
from snnrtl.compiler.frontend.pytorch.neurons import UnsupportedNeuronError
from snnrtl.compiler.frontend.pytorch.origin import X
from snnrtl.compiler.frontend.pytorch.streams import (
    Edge,
    Streams,
    flat,
    in_stream_order,
    picked,
    stream_places,
)
from snnrtl.compiler.frontend.pytorch.synapses import across, map_form, product, slide
from snnrtl.compiler.frontend.pytorch.terms import (
    Across,
    Affine,
    Late,
    Neurons,
    Pick,
    Port,
    Product,
    Slide,
    Term,
)
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.operations import Bias, Delay, Feedback, Gain, Input, Readout, Sum
from snnrtl.models.execution import INPUT


class Layer(NamedTuple):
    """A node of neurons, and the module that it stands for."""

    kind: Neurons
    places: Numbers  # of the module's neurons on the stream
    sizes: Numbers  # of their spikes


class Lowered(NamedTuple):
    graph: FloatGraph
    input_order: Numbers  # the port's values, in the order of the input's shape
    output_places: Numbers  # the model's values, among those of the output's shape
    layers: dict[int, Layer]


class _Order(NamedTuple):
    form: Form
    places: Numbers


class _OtherInputError(Exception):
    """The first window shows that the input is a map."""


def lowered(output: Term, ports: dict[Term, Numbers], size: int, repeats: int) -> Lowered:
    """`ports` have their places among the `size` values of the input.

    The input and each loop need an order before the nodes that decide it are met. So the first
    attempts serve to find those orders.
    """
    lowering = _Lowering(output, ports, repeats, _Order(flat(size), np.arange(size)))
    try:
        lowering.run(may_reshape_input=True)
    except _OtherInputError:
        lowering.run()
    if lowering.feedbacks:
        lowering.run()
    return lowering.result()


class _Lowering:
    def __init__(self, output: Term, ports: dict[Term, Numbers], repeats: int, x: _Order) -> None:
        self._output, self._ports, self._repeats, self._x = output, ports, repeats, x
        needs, waiting = nx.DiGraph(), [output]
        needs.add_node(output)
        while waiting:
            term = waiting.pop()
            waiting += dict.fromkeys(each for each in term.sources if each not in needs)
            needs.add_edges_from((term, each) for each in term.sources)
        loops = (each for each in nx.strongly_connected_components(needs) if len(each) > 1)
        self._in_loops = set[Term]().union(*loops)
        late = [each for each in needs if each in self._in_loops and isinstance(each.kind, Late)]
        needs.remove_edges_from((each, *each.sources) for each in late)
        self.feedbacks = []
        for term in late:  # a delay closes a loop only if no other has
            if nx.has_path(needs, *term.sources, term):
                self.feedbacks.append(term)
            else:
                needs.add_edge(term, *term.sources)
        self._terms = list(nx.dfs_postorder_nodes(needs))
        self._orders = {t: _Order(flat(t.size), np.arange(t.size)) for t in self.feedbacks}

    def run(self, may_reshape_input: bool = False) -> None:
        self._streams, self._edges = Streams(), dict[Term, Edge]()
        self._cells: dict[int, Layer] = {}
        check_size(X.node, size := self._x.form.layout.size)
        self._streams.add(X, Input(0, size, self._repeats), self._x.form, INPUT)
        self._like_input = {0} if may_reshape_input else set()
        for term in self._terms:
            self._edges[term] = self._edge(term)
        for term in self.feedbacks:
            self._close(term)

    def result(self) -> Lowered:
        streams = self._streams
        output = streams.whole(self._output.origin, self._edges[self._output])
        graph = FloatGraph.ordered(streams.nodes, {"output": output.node})
        by_cells = {id(streams.nodes[n].operation): layer for n, layer in self._cells.items()}
        layers = {n: by_cells[id(c)] for n, c in graph.neurons.items() if id(c) in by_cells}
        input_order = np.argsort(self._x.places)[stream_places(self._x.form)]
        output_places = np.argsort(stream_places(streams.form(output)))[output.places]
        return Lowered(graph, input_order, output_places, layers)

    def _edge(self, term: Term) -> Edge:
        streams, origin = self._streams, term.origin
        if term in self._orders:
            form, places = self._orders[term]
            return Edge(streams.add(origin, Feedback(), form), places)
        sources = [self._edges[each] for each in term.sources]
        match kind := term.kind:
            case Port():
                return Edge(0, self._x.places[self._ports[term]])
            case Pick():
                node, places = streams.joined(origin, sources)
                return Edge(node, picked(places, kind.places))
            case Product():
                return product(streams, origin, kind, *sources)
            case Across():
                return across(streams, origin, kind, *sources)
            case Slide():
                [source] = sources
                if source.node in self._like_input and streams.is_whole(source):
                    form = map_form(kind)
                    self._x = _Order(form, stream_places(form)[np.argsort(source.places)])
                    raise _OtherInputError
                return slide(streams, origin, kind, source)
        edge = self._in_place(term, sources)
        if all(each.node in self._like_input and streams.is_whole(each) for each in sources):
            self._like_input.add(edge.node)
        return edge

    def _in_place(self, term: Term, sources: list[Edge]) -> Edge:
        """Of a term that leaves each value where it is on the stream."""
        streams, origin = self._streams, term.origin
        best = max(sources, key=lambda e: (streams.is_whole(e), streams.form(e).layout.pixels))
        edge = streams.whole(origin, best)
        match kind := term.kind:
            case Sum():
                form = streams.form(edge)
                own = (edge if each is best else each for each in sources)
                terms = [streams.like(origin, each, form, edge.places) for each in own]
                return edge._replace(node=streams.add(origin, kind, form, *terms))
            case Affine():
                if (kind.factors != 1).any():
                    factors = in_stream_order(kind.factors, edge.places)
                    edge = streams.each(origin, Gain(factors), edge)
                if kind.terms.any():
                    edge = streams.each(
                        origin, Bias(in_stream_order(kind.terms, edge.places)), edge
                    )
                return edge
            case Late():
                return streams.each(origin, Delay(np.full(term.size, kind.steps)), edge)
            case Cells():
                return streams.each(origin, _reordered(kind, edge.places), edge)
            case Neurons():
                return self._neurons(term, kind, edge)
        assert isinstance(kind, Readout)
        return streams.each(origin, kind, edge)

    def _neurons(self, term: Term, kind: Neurons, edge: Edge) -> Edge:
        streams, origin, leaf = self._streams, term.origin, kind.population.leaf
        plain, form = Form(kind.shape, Layout(term.size)), streams.form(edge)
        as_map = Form(kind.shape, Layout.of_map(kind.shape)) if len(kind.shape) <= 3 else plain
        is_reshaped = len(kind.shape) == 3 and form.layout.pixels == 1
        if is_reshaped and edge.node not in self._like_input:  # a dense layer takes any order
            places = stream_places(as_map)
            edge, form = Edge(streams.like(origin, edge, as_map, places), places), as_map
        for own in plain, as_map:
            if own.layout == form.layout and np.array_equal(edge.places, stream_places(own)):
                form = own
        try:
            cells = leaf.cells(plain, kind.emits, term in self._in_loops)
            sizes = leaf.spike_sizes(plain) if cells.gives_spikes else np.ones(term.size)
        except UnsupportedNeuronError as error:
            raise origin.refusal(str(error)) from None
        node = streams.add(origin, _reordered(cells, edge.places), form, edge.node)
        self._cells[node], edge = Layer(kind, edge.places, sizes), edge._replace(node=node)
        if (sizes != 1).any():
            return streams.each(origin, Gain(in_stream_order(sizes, edge.places)), edge)
        return edge

    def _close(self, term: Term) -> None:
        streams, origin, late = self._streams, term.origin, self._edges[term]
        assert isinstance(term.kind, Late)
        source = streams.whole(origin, self._edges[term.sources[0]])
        self._orders[term] = _Order(streams.form(source), source.places)
        edge = late._replace(node=streams.like(origin, source, streams.form(late), late.places))
        if term.kind.steps > 1:
            edge = streams.each(origin, Delay(np.full(term.size, term.kind.steps - 1)), edge)
        streams.nodes[late.node] = streams.nodes[late.node]._replace(sources=(edge.node,))


def _reordered(cells: Cells, places: Numbers) -> Cells:
    return Cells(*(in_stream_order(e, places) if isinstance(e, np.ndarray) else e for e in cells))  # type: ignore[arg-type]
