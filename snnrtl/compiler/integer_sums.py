"""A fused layer's branches as integer layers, and the join that adds them in one unit."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import ceil, log2, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.branches import folded, with_gain
from snnrtl.compiler.conversions import Assembly
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatNode
from snnrtl.compiler.integer_graph import Edge
from snnrtl.compiler.layout import shortest
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import (
    Branch,
    Dense,
    Gain,
    Layer,
    SumPool,
    Weighted,
    is_global,
    through,
)
from snnrtl.compiler.rounding import exact_scales, fewest_fraction_bits
from snnrtl.compiler.scales import Synapses, WholeWeights, whole_weights
from snnrtl.spec.shared.layer import MOST_VALUE_BITS
from snnrtl.spec.shared.raster import Raster
from snnrtl.spec.values import signed_range

_NO_OFFSET = 1e-6  # of a unit: what is left of 0 by rounding
_FINER_FOR_CURRENTS = 4  # bits: they are rounded in every step, and a weight only once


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
    zero: Floats  # the number on the edge that is nearest to a true 0; the offset is from there
    branch: Branch  # from the edge's whole numbers to the neurons' input
    usual: float  # the largest of those numbers, as far as the data shows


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


def integer_sum(
    assembly: Assembly,
    node: FloatNode,
    sources: Sequence[Source],
    recurrent: int | None,
    is_readout: bool,
) -> Total:
    """The branch at `recurrent`, if one is given, stays with the neurons."""
    layer, cells = node.operation, node.cells or Cells.passing(node.size)
    assert isinstance(layer, Layer)
    pairs = zip(sources, layer.branches, strict=True)
    terms = [_term(assembly, node, source, branch, cells.gain) for source, branch in pairs]
    bias = layer(*(term.edge.offset[None] for term in terms))[0] * cells.gain
    weighted = _with_one_gain(node, {n: t for n, t in enumerate(terms) if t.branch.weighted})
    skips = {n: term for n, term in enumerate(terms) if n not in weighted}
    precision = assembly.precision
    if weighted:
        synapses = _synapses(weighted, skips.values(), bias, recurrent)
        whole = whole_weights(synapses, cells, precision, recurrent is None, is_readout)
        if skips or not (cells.gives_spikes or is_readout):
            whole = whole._replace(units=_idle_like_others(whole.units, _has_weights(whole)))
        finer = _finer_for(skips.values(), whole.units, precision.weight_bits)
        finer = max(0, min(finer, _spare_bits(weighted.values(), skips.values(), whole)))
        whole = whole._replace(
            units=whole.units / 2**finer, shifts=[n + finer for n in whole.shifts]
        )
    else:
        whole = WholeWeights([], [], _unit_of(skips.values(), node, precision.weight_bits), True)

    parts, shifts = dict[int, Edge](), dict(zip(weighted, whole.shifts, strict=True))
    all_rows = dict(zip(weighted, whole.rows, strict=True))
    for n, (edge, zero, branch, _) in weighted.items():
        operations = _with_rows(branch, all_rows[n])
        if zero.any():  # what it adds leaves with the bias, by the weights as they were rounded
            excess = through(operations, zero[None])[0]
            bias = bias - excess * 2 ** shifts[n] * whole.units
        if n != recurrent:
            parts[n] = _layers(assembly, edge, operations, whole.is_exact)
    for n, (edge, _, branch, _) in skips.items():
        pooled = _layers(assembly, edge, branch.operations, True)
        parts[n] = assembly.scaled(node, pooled, branch.gain / whole.units)
    total, *others = edges = list(parts.values())
    if others:
        function = {"mode": "sum", "shifts": [shifts.get(n, 0) for n in parts]}
        total = assembly.add(node.origin, "sum", "join_layer", function, edges)
    largest = np.concatenate([np.abs(rows).max(axis=1) for rows in whole.rows] or [[1.0]])
    return Total(
        total._replace(unit=whole.units, offset=bias),
        whole.is_exact,
        largest.min(where=largest > 0, initial=1 << precision.weight_bits),
        None if recurrent is None else all_rows[recurrent],
    )


def _term(
    assembly: Assembly, node: FloatNode, source: Source, branch: Branch, gain: Floats
) -> _Term:
    edge = source.edge if branch.weighted else assembly.bounded(*source)
    unit, zero = edge.unit, np.zeros(edge.size)
    branch = folded(node.origin, edge.size, [Gain(unit), *branch.operations, Gain(branch.gain)])
    if weighted := branch.weighted:
        edge = assembly.unsigned(source.node, edge, weighted.rows.shape[1] * _pooled(branch))
        zero = np.rint(-edge.offset / edge.unit).clip(0, edge.values[-1])
        rest = edge.offset + zero * edge.unit
        edge = edge._replace(offset=np.where(np.abs(rest) > _NO_OFFSET * edge.unit, rest, 0))
        gain = gain * (edge.unit[0] / unit[0])
    usual: float = max(-edge.values[0], edge.values[-1])
    if not edge.is_plain and source.node.peak is not None and source.node.peak.any():
        usual = min(usual, (source.node.peak / edge.unit).max())
    return _Term(edge, zero, branch._replace(gain=branch.gain * gain), usual)


def _with_one_gain(node: FloatNode, terms: dict[int, _Term]) -> dict[int, _Term]:
    """It is the size of the first one's. Signs, zeros and differences go into the weights."""
    first = next((term.branch.gain for term in terms.values()), np.ones(1))
    gain = np.where(first != 0, np.abs(first), 1)
    return {
        n: term._replace(branch=with_gain(node.origin, term.edge.size, term.branch, gain))
        for n, term in terms.items()
    }


def _synapses(
    weighted: dict[int, _Term], skips: Iterable[_Term], bias: Floats, recurrent: int | None
) -> Synapses:
    """Spikes that come back are taken to be as many as those that come in."""
    rows = [term.branch.weighted.rows for term in weighted.values() if term.branch.weighted]
    forward = max(term.edge.values[-1] for n, term in weighted.items() if n != recurrent)
    tops = [forward if n == recurrent else term.edge.values[-1] for n, term in weighted.items()]
    skipped = sum((np.abs(each.branch.gain) for each in skips if each.edge.is_plain), 0 * bias)
    return Synapses(rows, tops, next(iter(weighted.values())).branch.gain, bias, skipped)


def _has_weights(whole: WholeWeights) -> NDArray[np.bool_]:
    each = [np.resize(rows.any(axis=1), len(whole.units)) for rows in whole.rows]
    return np.asarray(np.any(each, axis=0))


def _idle_like_others(units: Floats, is_used: NDArray[np.bool_]) -> Floats:
    """A value with no weights may have any unit, and an odd one costs the others their bits."""
    if not is_used.any():
        return units
    return np.where(is_used, units, np.sort(units[is_used])[is_used.sum() // 2])


def _spare_bits(weighted: Iterable[_Term], skips: Iterable[_Term], whole: WholeWeights) -> int:
    """That the worst sum leaves of a value."""
    branches = zip(weighted, whole.rows, whole.shifts, strict=True)
    most = sum(
        np.abs(rows).sum(axis=1).max() * term.edge.values[-1] * _pooled(term.branch) * 2.0**shift
        for term, rows, shift in branches
    )
    for edge, _, branch, _ in skips:
        most += np.abs(branch.gain / whole.units).max() * len(edge.values) * _pooled(branch)
    return MOST_VALUE_BITS - 2 - int(most).bit_length()


def _pooled(branch: Branch) -> int:
    return prod(each.raster.taps for each in branch.operations if isinstance(each, SumPool))


def _finer_for(skips: Iterable[_Term], units: Floats, weight_bits: int) -> int:
    """The bits that make each path with no weights exact, or as fine as a weight."""
    finer = 0
    for edge, _, branch, usual in (each for each in skips if each.branch.gain.any()):
        factors = np.abs(branch.gain / units)
        bits, are_whole = fewest_fraction_bits(factors, weight_bits)
        if not (are_whole and edge.is_exact):
            least = factors[factors > 0].min() * usual
            most = weight_bits + _FINER_FOR_CURRENTS * (not edge.is_plain)
            bits = min(ceil(most - 1 - log2(least)), most)
        finer = max(finer, bits)
    return finer


def _unit_of(skips: Collection[_Term], node: FloatNode, weight_bits: int) -> Floats:
    """With no weights at all, the gains themselves are rounded as a row of weights is."""
    gains, values = [term.branch.gain for term in skips], signed_range(weight_bits)
    period = max(len(shortest(gain, node.form.layout.channels)) for gain in gains)
    table = np.transpose(gains)[:period]
    largest = np.abs(table).max(axis=1)
    scales: Floats | None = largest
    if len(gains) > 1:
        scales = exact_scales(table, values) if all(term.edge.is_exact for term in skips) else None
    scales = largest / -values[0] if scales is None else scales
    scales = _idle_like_others(np.where(scales > 0, scales, 1 / -values[0]), largest > 0)
    return np.resize(scales, node.size)


def _layers(
    assembly: Assembly, edge: Edge, operations: Iterable[Weighted | SumPool], is_exact: bool
) -> Edge:
    for operation in operations:
        if isinstance(operation, SumPool):
            edge = add_pool(assembly, operation.node, operation.raster, "sum", edge)
            continue
        rows = operation.rows.astype(np.int32)
        own: dict[str, Any] = {"weights": rows, "weight_bits": assembly.precision.weight_bits}
        if isinstance(operation, Dense):
            kind, own = "dense_layer", own | {"inputs": edge.size, "outputs": len(rows)}
        else:
            kind, own = "conv_layer", own | _raster_settings(operation.raster, edge.size)
            own |= {"kernels": len(rows), "groups": operation.groups}
        edge = assembly.add(operation.node, "", kind, own, [edge], is_exact)
    return edge


def _with_rows(branch: Branch, rows: Floats) -> list[Weighted | SumPool]:
    return [
        each if isinstance(each, SumPool) else replace(each, rows=rows)
        for each in branch.operations
    ]
