"""Whether any input at all could tell two behaviours of a layer apart."""

from functools import cached_property

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.choices import Choice, Choices
from snnrtl.compiler.frontend.dynamics import Behaviour
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.operations import Delay, Layer
from snnrtl.compiler.reach import Reach, plainest, reach, reach_from
from snnrtl.compiler.rounding import exact_scales
from snnrtl.spec.values import signed_range

_ANY_STEPS = 1 << 32
_WHOLE_WEIGHTS = signed_range(12)  # on a finer grid, a potential hardly ever equals its threshold


class Essence:
    """A network under one choice of rules, without those that no input can bring into play."""

    def __init__(self, choices: Choices, choice: Choice, ends: tuple[float, float]) -> None:
        self._choices, self._choice, self._ends = choices, choice, ends
        self._behaviours = choices.behaviours_of(choice)
        operations = (each.operation for each in self._behaviours)
        self._graph = choices.graph.with_operations(
            dict(zip(choices.nodes, operations, strict=True))
        )

    def is_kept_by(self, choice: Choice) -> bool:
        return all(map(self.is_kept_in, range(len(choice)), self._choices.behaviours_of(choice)))

    def is_kept_in(self, layer: int, other: Behaviour) -> bool:
        """In this layer, the other behaviour gives the same outputs on every input."""
        own, n = self._behaviours[layer], self._choices.nodes[layer]
        if own is other:
            return True
        if self._choice[layer].emit == "potentials" and n in self._choices.shown:
            own, other = own.with_potentials, other.with_potentials
        if isinstance(own.operation, Delay) or isinstance(other.operation, Delay):
            return False
        plain = (self._plain(n, cells) for cells in (own.operation, other.operation))
        return own.lags == other.lags and _same(*plain)

    def _plain(self, n: int, cells: Cells) -> Cells:
        """Only whole weights bring a potential to exactly its threshold."""
        cells = plainest(cells, reach_from(cells, self._reach[n].inputs, _ANY_STEPS))
        if cells.fire == "at" and self._graph.nodes[n].origin.name not in self._with_whole_weights:
            return cells._replace(fire="above")
        return cells

    @cached_property
    def _reach(self) -> dict[int, Reach]:
        return reach(self._graph, self._ends, _ANY_STEPS)

    @cached_property
    def _with_whole_weights(self) -> set[str]:
        """The names of those neurons."""
        return {
            node.origin.name
            for node in fuse(self._graph).nodes
            if node.cells and isinstance(node.operation, Layer)
            if all(
                exact_scales(branch.weighted.rows, _WHOLE_WEIGHTS) is not None
                for branch in node.operation.branches
                if branch.weighted
            )
        }


def _same(one: Cells, other: Cells) -> bool:
    return all(
        np.allclose(a, b, rtol=1e-6, atol=0)
        if isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
        else type(a) is type(b) and a == b
        for a, b in zip(one, other, strict=True)
    )
