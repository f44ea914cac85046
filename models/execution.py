"""Runs the nodes of a graph in order. The float network and the integer one both use it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# (samples, steps, values a step)
Samples: TypeAlias = NDArray[Any]
# It takes some steps of each of its sources, and keeps its state for the steps that follow.
NodeModel: TypeAlias = Callable[..., Samples]
Sources: TypeAlias = Sequence[Sequence[int]]

INPUT = -1


def execute(sources: Sources, models: Sequence[NodeModel], inputs: Samples) -> Iterator[Samples]:
    """The output of each node in turn.

    A node whose source comes after it closes a loop. Its model gets that source's output of the
    step before, and None in the first step.
    """
    last_use = {source: n for n, own in enumerate(sources) for source in own}
    values = {INPUT: inputs}
    for nodes, is_loop in regions(sources):
        if is_loop:
            values |= _step_by_step(nodes, sources, models, values)
        else:
            values[nodes[0]] = models[nodes[0]](*(values[each] for each in sources[nodes[0]]))
        yield from (values[n] for n in nodes)
        values = {n: each for n, each in values.items() if last_use.get(n, INPUT) >= nodes.stop}


def regions(sources: Sources) -> Iterator[tuple[range, bool]]:
    """Single nodes, and the runs of nodes that lie within a loop."""
    start = reach = 0
    for n, own in enumerate(sources):
        reach = max(reach, n, *own)
        if reach == n:
            yield range(start, n + 1), n > start or n in own
            start = n + 1


def _step_by_step(
    nodes: range,
    sources: Sources,
    models: Sequence[NodeModel],
    known: dict[int, Samples],
) -> dict[int, Samples]:
    latest: dict[int, Samples] = {}
    outputs: dict[int, Samples] = {}
    known = {s: known[s] for n in nodes for s in sources[n] if s not in nodes}
    steps = max(each.shape[1] for each in known.values())
    for step in range(steps):
        latest |= {n: each[:, step : step + 1] for n, each in known.items()}
        for n in nodes:
            latest[n] = models[n](*map(latest.get, sources[n]))
            if not step:
                outputs[n] = np.repeat(latest[n], steps, axis=1)
            outputs[n][:, step : step + 1] = latest[n]
    return outputs
