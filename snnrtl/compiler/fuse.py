"""The pass `fuse`: linear nodes, their sums and the neurons behind them become one layer each.

A result that several nodes take stays a layer of its own, so no weight is stored twice.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.branches import Step, folded, pixels
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.operations import (
    Bias,
    Branch,
    Concat,
    Conv,
    Dense,
    Gain,
    Layer,
    Linear,
    Reorder,
    Sum,
)
from snnrtl.spec.shared.layer import MOST_LAYER_WEIGHTS


class _Path(NamedTuple):
    source: int
    steps: tuple[Step, ...] = ()


class _OpenSum(NamedTuple):
    """Linear paths that the next node may still make its own."""

    paths: tuple[_Path, ...]
    bias: Floats


def fuse(graph: FloatGraph) -> FloatGraph:
    return _Fusion(graph).fused


class _Fusion:
    def __init__(self, graph: FloatGraph) -> None:
        self.nodes, self.open = list(graph.nodes), dict[int, _OpenSum]()
        self.graph, uses = graph, graph.uses()
        for n, node in enumerate(graph.nodes):
            if isinstance(operation := node.operation, Sum):
                terms = [self._take(source) for source in node.sources]
                paths = tuple(path for term in terms for path in term.paths)
                self.open[n] = _OpenSum(paths, np.sum([term.bias for term in terms], axis=0))
            elif isinstance(operation, Linear):
                self.open[n] = self._followed_by(node.sources[0], operation, node.size)
            elif isinstance(operation, Cells):
                self.open[n] = self._take(node.sources[0])
                self._close(n, operation)
            if uses[n] > 1 and n in self.open:
                self._close(n)
        for n in list(self.open):
            self._close(n)
        self.fused = FloatGraph.ordered(self.nodes, graph.outputs)

    def _take(self, n: int) -> _OpenSum:
        return self.open.pop(n, None) or _OpenSum((_Path(n),), np.zeros(self.nodes[n].size))

    def _followed_by(self, source: int, operation: Linear, outputs: int) -> _OpenSum:
        if source in self.open and not self._can_join(self.open[source], operation, outputs):
            self._close(source)
        paths, bias = self._take(source)
        if not isinstance(operation, Bias):
            paths = tuple(_Path(path.source, (*path.steps, operation)) for path in paths)
        return _OpenSum(paths, operation(bias[None])[0])

    def _can_join(self, before: _OpenSum, operation: Linear, outputs: int) -> bool:
        """Weights and pools are not copied into each term of a sum, nor multiplied out too far."""
        if isinstance(operation, Bias | Gain | Reorder):
            return True
        source, steps = before.paths[0]
        is_product = isinstance(operation, Dense | Conv) and any(
            isinstance(step, Dense | Conv) for step in steps
        )
        is_large = self.nodes[source].size * outputs > MOST_LAYER_WEIGHTS
        return len(before.paths) == 1 and not (is_product and is_large)

    def _close(self, n: int, cells: Cells | None = None) -> None:
        node, (paths, bias) = self.nodes[n], self.open.pop(n)
        parts = (
            part
            for source, steps in paths
            for part in self._apart(source, folded(node.origin, self.nodes[source].size, steps))
        )
        sources, branches = zip(*parts, strict=True)
        self.nodes[n] = node._replace(operation=Layer(branches, bias, cells), sources=sources)

    def _apart(self, n: int, branch: Branch) -> Iterator[tuple[int, Branch]]:
        """Concatenated values of unlike units get a branch each, so that no row must serve both."""
        node, weighted = self.nodes[n], branch.weighted
        if not (
            isinstance(concat := node.operation, Concat)
            and weighted
            and (isinstance(weighted, Dense) or weighted.groups == 1)
            and (isinstance(first := branch.operations[0], Dense) or pixels(first) == concat.pixels)
            and not self.graph.gives_spikes(n, takes_spikes=False)
        ):
            yield n, branch
            return
        shares = np.cumsum([self.nodes[source].size // concat.pixels for source in node.sources])
        by_channel = weighted.rows.reshape(len(weighted.rows), -1, shares[-1])
        for source, rows in zip(node.sources, np.split(by_channel, shares[:-1], 2), strict=True):
            own = replace(weighted, rows=rows.reshape(len(rows), -1))
            operations = tuple(own if each is weighted else each for each in branch.operations)
            yield from self._apart(source, branch._replace(operations=operations))
