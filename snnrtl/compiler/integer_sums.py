"""A fused layer's branches as integer layers, and the join that adds them in one unit."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, log2
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.branches import folded, with_gain
from snnrtl.compiler.conversions import Assembly
from snnrtl.compiler.fixed_point import Precision
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatNode
from snnrtl.compiler.integer_graph import Edge
from snnrtl.compiler.layout import shortest
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import Branch, Dense, Gain, Layer, SumPool, is_global
from snnrtl.compiler.rounding import exact_scales, fewest_fraction_bits
from snnrtl.compiler.scales import Synapses, WholeWeights, whole_weights
from snnrtl.spec.shared.raster import Raster
from snnrtl.spec.values import signed_range


class Source(NamedTuple):
    node: FloatNode
    edge: Edge


class Total(NamedTuple):
    """The sum, whose offset is the layer's bias."""

    edge: Edge
    is_exact: bool  # none of its own weights was rounded
    faintest: float  # the largest weight of the row where that is least
    recurrent: Floats | None  # the weights that a `recurrent_layer` applies itself


class _Term(NamedTuple):
    edge: Edge
    zero: int  # the number on the edge that stands for 0
    branch: Branch  # from the edge's whole numbers to the neurons' input


def add_pool(assembly: Assembly, origin: Node, raster: Raster, mode: str, edge: Edge) -> Edge:
    shape = _raster_settings(raster, edge.size)
    if is_global(raster):
        shape = {"pixels": edge.size // shape["channels"], "channels": shape["channels"]}
    kind = "global_pool_layer" if is_global(raster) else "pool_layer"
    return assembly.add(origin, "", kind, shape | {"mode": mode}, [edge])


def _raster_settings(raster: Raster, inputs: int) -> dict[str, Any]:
    (height, width), kernel, stride, padding = zip(*raster, strict=True)
    shape = {"height": height, "width": width, "channels": inputs // (height * width)}
    return shape | {"kernel": kernel, "stride": stride, "padding": padding}


class IntegerSum:
    """The branch at `recurrent`, if one is given, stays with the neurons."""

    def __init__(
        self, assembly: Assembly, node: FloatNode, precision: Precision, recurrent: int | None
    ) -> None:
        assert isinstance(node.operation, Layer)
        self.assembly, self.node, self.layer = assembly, node, node.operation
        self.cells = node.cells or Cells.passing(node.size)
        self.precision, self.recurrent = precision, recurrent

    def build(self, sources: Sequence[Source], is_readout: bool) -> Total:
        terms = list(map(self._term, sources, self.layer.branches))
        bias = self.layer(*(term.edge.offset[None] for term in terms))[0] * self.cells.gain
        weighted = [n for n, term in enumerate(terms) if term.branch.weighted]
        skips = [term for term in terms if not term.branch.weighted]
        if weighted:
            whole = self._whole_weights(terms, weighted, bias, is_readout)
            for n, rows in zip(weighted, whole.rows, strict=True):
                terms[n] = terms[n]._replace(branch=_with_rows(terms[n].branch, rows))
            finer = self._bits_for_skips(skips, whole.units)
            whole = whole._replace(
                units=whole.units / 2**finer, shifts=[s + finer for s in whole.shifts]
            )
        else:
            whole = WholeWeights([], [], self._unit_of_skips(skips), True)
        shifts, parts = dict(zip(weighted, whole.shifts, strict=True)), {}
        for n, (edge, zero, branch) in enumerate(terms):
            if zero:  # its share leaves with the bias, by the rounded weights
                bias = (
                    bias
                    - branch(np.full((1, edge.size), 1.0 * zero))[0] * 2 ** shifts[n] * whole.units
                )
            if n != self.recurrent:
                parts[n] = self._layers(edge, branch)
                if n not in shifts:
                    parts[n] = self.assembly.scaled(self.node, parts[n], branch.gain / whole.units)
        total = self._joined(list(parts.values()), [shifts.get(n, 0) for n in parts])
        largest = np.concatenate(
            [np.abs(rows).max(axis=1) for rows in whole.rows or [np.ones((1, 1))]]
        )
        return Total(
            total._replace(
                unit=whole.units, offset=bias, is_exact=total.is_exact and whole.is_exact
            ),
            whole.is_exact,
            largest.min(where=largest > 0, initial=1 << self.precision.weight_bits),
            None if self.recurrent is None else whole.rows[weighted.index(self.recurrent)],
        )

    def _term(self, source: Source, branch: Branch) -> _Term:
        edge, zero = source.edge, 0
        branch = self._on_whole_numbers(edge, branch)
        if weighted := branch.weighted:
            pooled = np.prod(
                [each.raster.taps for each in branch.operations if isinstance(each, SumPool)]
            )
            fan_in = weighted.rows.shape[1] * int(pooled)
            edge, zero = self.assembly.unsigned(source.node, edge, fan_in)
            branch = branch._replace(gain=branch.gain * (edge.unit[0] / source.edge.unit[0]))
        return _Term(edge, zero, branch._replace(gain=branch.gain * self.cells.gain))

    def _on_whole_numbers(self, edge: Edge, branch: Branch) -> Branch:
        steps = [Gain(edge.unit), *branch.operations, Gain(branch.gain)]
        return folded(self.node.origin, edge.size, steps)

    def _whole_weights(
        self, terms: list[_Term], weighted: Sequence[int], bias: Floats, is_readout: bool
    ) -> WholeWeights:
        """It gives the weighted terms one gain, and then rounds their weights."""
        gain = _positive(terms[weighted[0]].branch)
        rows, skipped = [], np.zeros(self.node.size)
        for n, (edge, _, branch) in enumerate(terms):
            if n in weighted:
                branch = with_gain(self.node.origin, edge.size, branch, gain)
                terms[n] = terms[n]._replace(branch=branch)
                rows += [each.rows for each in branch.operations if not isinstance(each, SumPool)]
            elif edge.is_plain:
                skipped += np.abs(branch.gain)
        tops = [0 if n == self.recurrent else terms[n].edge.values[-1] for n in weighted]
        tops = [top or max(tops) for top in tops]
        synapses = Synapses(rows, tops, gain, bias, skipped)
        whole = whole_weights(
            synapses, self.cells, self.precision, self.recurrent is None, is_readout
        )
        self._is_exact = whole.is_exact
        return whole

    def _bits_for_skips(self, skips: Sequence[_Term], units: Floats) -> int:
        """The sum gets finer, until each path with no weights is exact, or as fine as a weight."""
        bits = self.precision.weight_bits
        finer = [0]
        for edge, _, branch in skips:
            factors = np.abs(branch.gain / units)
            least = factors.min(where=factors > 0, initial=np.inf) * edge.values[-1]
            needed = min(max(0, ceil(bits - 1 - log2(least))), bits) if factors.any() else 0
            exact, is_whole = fewest_fraction_bits(factors, bits)
            finer.append(exact if is_whole and edge.is_exact else needed)
        return max(finer)

    def _unit_of_skips(self, skips: Sequence[_Term]) -> Floats:
        """With no weights at all, the gains themselves are rounded as a row of weights is."""
        gains, channels = [term.branch.gain for term in skips], self.node.form.layout.channels
        period = max(len(shortest(gain, channels)) for gain in gains)
        table, values = np.transpose(gains)[:period], signed_range(self.precision.weight_bits)
        largest = np.abs(table).max(axis=1)
        scales = largest if len(skips) == 1 else exact_scales(table, values)
        scales = largest / -values[0] if scales is None else scales
        return np.resize(np.where(scales > 0, scales, 1 / -values[0]), self.node.size)

    def _layers(self, edge: Edge, branch: Branch) -> Edge:
        for operation in branch.operations:
            if isinstance(operation, SumPool):
                edge = add_pool(self.assembly, operation.node, operation.raster, "sum", edge)
                continue
            rows = operation.rows.astype(np.int32)
            own: dict[str, Any] = {"weights": rows, "weight_bits": self.precision.weight_bits}
            if isinstance(operation, Dense):
                kind, own = "dense_layer", own | {"inputs": edge.size, "outputs": len(rows)}
            else:
                kind, own = "conv_layer", own | _raster_settings(operation.raster, edge.size)
                own |= {"kernels": len(rows), "groups": operation.groups}
            edge = self.assembly.add(operation.node, "", kind, own, [edge], self._is_exact)
        return edge

    def _joined(self, parts: Sequence[Edge], shifts: Sequence[int]) -> Edge:
        if len(parts) == 1:
            return parts[0]
        function = {"mode": "sum", "shifts": shifts}
        return self.assembly.add(self.node.origin, "sum", "join_layer", function, parts)


def _positive(branch: Branch) -> Floats:
    """The size of its gain. Its signs and zeros go into the weights."""
    return np.where(branch.gain != 0, np.abs(branch.gain), 1)


def _with_rows(branch: Branch, rows: Floats) -> Branch:
    operations = (
        each if isinstance(each, SumPool) else replace(each, rows=rows)
        for each in branch.operations
    )
    return Branch(tuple(operations), np.ones(1))
