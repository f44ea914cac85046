"""The pass `quantise`: each node of a fused float graph becomes one integer layer, or a few."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from snnrtl.compiler.conversions import Assembly, whole_list
from snnrtl.compiler.fixed_point import FixedPoint, Precision, Sums
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.input_code import InputCode
from snnrtl.compiler.integer_graph import Edge, IntegerGraph, IntegerLayer
from snnrtl.compiler.integer_sums import Source, add_pool, integer_sum
from snnrtl.compiler.nodes import Node
from snnrtl.compiler.operations import (
    Concat,
    Delay,
    Dense,
    Feedback,
    Input,
    Layer,
    MaxPool,
    Readout,
)
from snnrtl.models.execution import INPUT
from snnrtl.spec.shared.layer import MOST_VALUE_BITS, weighted_range
from snnrtl.spec.values import bits_for, span


def quantise(
    graph: FloatGraph,
    precision: Precision,
    code: InputCode,
    widths: Mapping[int, int] | None = None,
) -> IntegerGraph:
    """`widths` has the weight bits of those nodes that do not take the precision's."""
    return _Quantiser(graph, precision, code).graph(widths or {})


def needs_peaks(graph: FloatGraph, code: InputCode) -> bool:
    """More than spikes pass between its layers, and only data shows how large that gets."""
    sources = {n for node in graph.nodes for n in node.sources if n != INPUT}
    return not (code.is_plain and all(map(graph.gives_spikes, sources)))


def _by_phase(layers: Sequence[IntegerLayer]) -> tuple[IntegerLayer, ...]:
    """What runs once a sample comes before or after all that steps, so that it lies in no loop."""
    phases = dict.fromkeys((INPUT, *range(len(layers))), 0)
    for n, layer in enumerate(layers):
        own = {"repeat_layer": 1, "feedback_layer": 2, "readout_layer": 3}.get(layer.kind, 0)
        inherited = max(2 if phases[each] == 1 else phases[each] for each in layer.sources)
        phases[n] = max(own, inherited)
    if 1 not in phases.values():
        phases = {n: max(phase, 2) for n, phase in phases.items()}
    order = sorted(range(len(layers)), key=phases.__getitem__)
    number = {INPUT: INPUT} | {old: new for new, old in enumerate(order)}
    return tuple(
        layers[n]._replace(sources=tuple(number[each] for each in layers[n].sources)) for n in order
    )


class _Quantiser:
    def __init__(self, floats: FloatGraph, precision: Precision, code: InputCode) -> None:
        self.nodes, self.outputs, self.uses = floats.nodes, floats.outputs, floats.uses()
        self.precision, self.assembly = precision, Assembly(precision)
        ones = np.ones(sum(node.size for node in floats.inputs))
        port = Edge(
            INPUT, span(0, code.top), code.scale * ones, code.offset * ones, True, floats.repeats
        )
        self.edges = {INPUT: port}

    def graph(self, widths: Mapping[int, int]) -> IntegerGraph:
        open_loops = defaultdict(list)
        for n, node in enumerate(self.nodes):
            if isinstance(node.operation, Feedback):
                open_loops[node.sources[0]].append(n)
                continue
            bits = widths.get(n, self.precision.weight_bits)
            self.assembly.precision = self.precision._replace(weight_bits=bits)
            self.edges[n] = edge = self._node(n, node)
            for late in (self.edges[each] for each in open_loops[n] if each in self.edges):
                if not late.is_plain:
                    edge = self.assembly.bounded(node, self.edges[n])
                    edge = self.assembly.in_unit(node, edge, late.unit, bits_for(late.values))
                self.assembly.close_loop(late, edge)
        origin = Node(next(iter(self.outputs)), "Output", {})
        output = self._concatenated(origin, 1, [self.edges[n] for n in self.outputs.values()])
        output = self.assembly.in_every_step(origin, output)
        if output.layer == INPUT or output.layer != len(self.assembly.layers) - 1:
            output = self._slice(origin, output, slice(0, output.size))
        return IntegerGraph(_by_phase(self.assembly.layers), output)

    def _source(self, n: int) -> Source:
        """A feedback layer is made when it is first needed, as a `recurrent_layer` has its own."""
        node = self.nodes[n]
        if n not in self.edges and node.sources[0] in self.edges:  # where loops cross
            delay = Delay(np.ones(node.size, np.int64))
            self.edges[n] = self._node(n, node._replace(operation=delay))
        elif n not in self.edges:
            late = self._fed_back(n)
            edge = self.assembly.add(
                node.origin, "late", "feedback_layer", {"size": late.size}, [late]
            )
            self.edges[n] = late._replace(layer=edge.layer)
        return Source(node, self.edges[n])

    def _fed_back(self, n: int) -> Edge:
        node = source = self.nodes[n]
        while isinstance(source.operation, Feedback | Delay | MaxPool):
            source = self.nodes[source.sources[0]]
        if not (source.cells and source.cells.gives_spikes):
            return self.assembly.format_for(node)
        most = source.cells.max_count if source.cells.fire == "multi" else 1
        return Edge(
            len(self.assembly.layers), span(0, most), np.ones(node.size), np.zeros(node.size)
        )

    def _node(self, n: int, node: FloatNode) -> Edge:
        assembly, origin = self.assembly, node.origin
        match operation := node.operation:
            case Layer():
                return self._layer(n, node, operation)
            case Input():
                port, own = self.edges[INPUT], slice(operation.start, operation.stop)
                return port if node.size == port.size else self._slice(origin, port, own)
            case Concat():
                edges = [self._source(each).edge for each in node.sources]
                return self._concatenated(origin, operation.pixels, edges)
            case MaxPool():
                edge = assembly.comparable(*self._source(*node.sources))
                pooled = add_pool(assembly, origin, operation.raster, "max", edge)
                unit, offset = (np.resize(each, node.size) for each in (edge.unit, edge.offset))
                return pooled._replace(unit=unit, offset=offset)
            case Readout(mode, first, stop):
                edge = self._source(*node.sources).edge
                function = {"size": edge.size, "mode": mode, "first": first, "stop": stop}
                result = assembly.add(origin, mode, "readout_layer", function, [edge])
                terms = stop - first if mode == "sum" else 1
                return result._replace(unit=edge.unit, offset=edge.offset * terms)
            case Delay():
                edge = assembly.true_at_zero(*self._source(*node.sources))
                delays = whole_list(operation.steps.astype(float), node.form.layout.channels)
                late = assembly.add(
                    origin, "", "delay_layer", {"size": edge.size, "delays": delays}, [edge]
                )
                return late._replace(unit=edge.unit)
        raise TypeError(f"{type(operation).__name__} is no operation of a fused graph")

    def _slice(self, origin: Node, edge: Edge, own: slice) -> Edge:
        function = {"size": edge.size, "start": own.start, "outputs": own.stop - own.start}
        part = self.assembly.add(origin, "", "slice_layer", function, [edge])
        return part._replace(unit=edge.unit[own], offset=edge.offset[own])

    def _concatenated(self, origin: Node, pixels: int, edges: list[Edge]) -> Edge:
        if len(edges) == 1:
            return edges[0]
        joined = self.assembly.add(
            origin, "", "join_layer", {"mode": "concat", "pixels": pixels}, edges
        )
        units, offsets = [edge.unit for edge in edges], [edge.offset for edge in edges]
        return joined._replace(unit=Concat(pixels)(*units), offset=Concat(pixels)(*offsets))

    def _own_feedback(self, n: int, node: FloatNode, layer: Layer) -> int | None:
        """The branch that a `recurrent_layer` can take: dense, from these neurons' own spikes."""
        own = [
            place
            for place, source in enumerate(node.sources)
            if self.nodes[source].sources == (n,) and self.uses[source] == 1
            if [type(each) for each in layer.branches[place].operations] == [Dense]
        ]
        if len(own) != 1 or not (layer.cells and layer.cells.gives_spikes):
            return None
        others = (place for place in range(len(node.sources)) if place not in own)
        are_alike = all(
            layer.branches[place].weighted and self._source(node.sources[place]).edge.is_plain
            for place in others
        )
        return own[0] if are_alike else None

    def _layer(self, n: int, node: FloatNode, layer: Layer) -> Edge:
        is_output, recurrent = n in self.outputs.values(), self._own_feedback(n, node, layer)
        if (
            is_output
            and not layer.cells
            and (layer.bias.any() or any(b.operations for b in layer.branches))
        ):
            node = node._replace(operation=replace(layer, cells=Cells.passing(node.size)))
        sources = [
            Source(self.nodes[each], self._fed_back(each))
            if place == recurrent
            else self._source(each)
            for place, each in enumerate(node.sources)
        ]
        takes_spikes = node.peak is None or all(each.edge.is_plain for each in sources)
        if not (layer.cells or takes_spikes):  # a sum of states is wider than they are
            self.assembly.precision = self.assembly.precision._replace(state_bits=None)
        is_readout = is_output and not (node.cells and node.cells.gives_spikes)
        total = integer_sum(self.assembly, node, sources, recurrent, is_readout)
        if not (cells := node.cells):
            return total.edge
        if not (total.edge.is_exact or takes_spikes):
            total = total._replace(edge=self.assembly.for_states(node, total.edge, cells))
        inputs, function = total.edge.values, dict[str, object](neurons=node.size)
        if recurrent is not None and total.recurrent is not None:
            rows = total.recurrent.astype(np.int32)
            back = weighted_range(rows, sources[recurrent].edge.values[-1])
            inputs = span(inputs[0] + back[0], inputs[-1] + back[-1])
            function |= {"weights": rows, "weight_bits": self.assembly.weight_bits}
        sums = Sums(inputs, total.edge.unit, total.edge.offset, total.is_exact, total.faintest)
        neurons = FixedPoint(node, sums, self.assembly.precision)
        kind = "neuron_layer" if recurrent is None else "recurrent_layer"
        function |= neurons.settings()
        if function["state_bits"] == MOST_VALUE_BITS and not cells.gives_spikes:
            # No layer takes the least number of that width.
            is_last = self.uses[n] == 1 and list(self.outputs.values()) == [n]
            function["state_bits"] = MOST_VALUE_BITS - (not is_last)
        edge = self.assembly.add(node.origin, "", kind, function, [total.edge], neurons.is_exact)
        if cells.gives_spikes:
            return edge._replace(is_exact=True)
        return edge._replace(unit=total.edge.unit / 2.0**neurons.fraction_bits, offset=cells.offset)
