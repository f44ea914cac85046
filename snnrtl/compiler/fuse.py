"""The pass `fuse`: linear nodes, their sums and the neurons behind them become one layer each.

A result that several nodes take stays a layer of its own, so no weight is stored twice.
"""

from typing import NamedTuple

import numpy as np

from snnrtl.compiler.branches import Step, folded
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.operations import Bias, Conv, Dense, Gain, Layer, Linear, Reorder, Sum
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
        uses = graph.uses()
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
        branches = (folded(node.origin, self.nodes[source].size, steps) for source, steps in paths)
        sources = tuple(path.source for path in paths)
        self.nodes[n] = node._replace(
            operation=Layer(tuple(branches), bias, cells), sources=sources
        )
