"""Which rules to take, where several give the framework's outputs on the check data."""

from collections.abc import Sequence

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.frameworks import Hints
from snnrtl.compiler.frontend.matching import Trial
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.operations import Layer
from snnrtl.compiler.reach import plainest, reach
from snnrtl.compiler.rounding import exact_scales
from snnrtl.errors import InputError
from snnrtl.spec.values import signed_range

_ANY_STEPS = 1 << 32
_WHOLE_WEIGHTS = signed_range(12)  # on a finer grid, a potential hardly ever equals its threshold
_MOST_NAMED = 4


def settle(trials: Sequence[Trial], hints: Hints, max_input: int) -> tuple[Trial, list[str]]:
    """The one to take, and a remark that names those which differ from it on other inputs."""
    if len(trials) == 1:
        return trials[0], []
    are_whole = _with_whole_weights(trials[0].graph)
    groups: list[tuple[list[Cells], list[Trial]]] = []
    for trial in trials:
        cells = _essence(trial.graph, are_whole, max_input)
        alike = next((group for known, group in groups if all(map(_same, known, cells))), None)
        if alike:
            alike.append(trial)
        else:
            groups.append((cells, [trial]))
    defaults = set(hints.defaults())
    usual = [group for _, group in groups if any(each.rules in defaults for each in group)]
    if len(groups) == 1:
        return trials[0], []
    # Nor can a default be told from its twin.
    twins = {*defaults, *hints.by_hand.defaults()}
    rivals = [group for _, group in groups if any(each.rules in twins for each in group)]
    if len(usual) != 1 or len(rivals) > 1:
        raise InputError(
            f"the check data cannot tell these rules apart, and other inputs could: "
            f"{_named([group[0] for _, group in groups])}. Give the options of the right one, or "
            "check with busier inputs, and with `spikes`"
        )
    chosen = next(each for each in usual[0] if each.rules in defaults)
    others = _named([group[0] for _, group in groups if group is not usual[0]])
    return chosen, [
        f"the check data also matches {others}; these rules are taken as the framework's default"
    ]


def _named(trials: Sequence[Trial]) -> str:
    names = ", ".join(f"`{trial.rules.options}`" for trial in trials[:_MOST_NAMED])
    return names + f" and {len(trials) - _MOST_NAMED} more" * (len(trials) > _MOST_NAMED)


def _with_whole_weights(graph: FloatGraph) -> set[str]:
    """The names of those neurons."""
    return {
        node.origin.name
        for node in fuse(graph).nodes
        if node.cells and isinstance(node.operation, Layer)
        if all(
            exact_scales(branch.weighted.rows, _WHOLE_WEIGHTS) is not None
            for branch in node.operation.branches
            if branch.weighted
        )
    }


def _essence(graph: FloatGraph, are_whole: set[str], most: int) -> list[Cells]:
    """Only whole weights bring a potential to exactly its threshold."""
    neurons, essence = graph.neurons, []
    for n, found in reach(graph, most, _ANY_STEPS).items():
        cells, is_whole = plainest(neurons[n], found), graph.nodes[n].origin.name in are_whole
        essence.append(
            cells._replace(fire="above") if cells.fire == "at" and not is_whole else cells
        )
    return essence


def _same(one: Cells, other: Cells) -> bool:
    return all(
        np.allclose(a, b, rtol=1e-6, atol=0)
        if isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
        else type(a) is type(b) and a == b
        for a, b in zip(one, other, strict=True)
    )
