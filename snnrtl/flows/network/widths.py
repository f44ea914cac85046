"""Chooses each layer's bits: 8, and more only for those whose rounding changes the results."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.nodes import quoted
from snnrtl.compiler.operations import Input, Layer

WIDTHS = (8, 10, 12, 14, 16, 20, 24)
AIM = 1  # per cent of the predictions, or of a value, that rounding may change
_MOST_TRIALS = 20
_WORK_FOR_TRIALS = 4e8  # in weights rounded and values computed

Widths: TypeAlias = Mapping[int, int]  # by node of the fused graph


def rounding_nodes(graph: FloatGraph, with_input: bool) -> list[int]:
    """Those with the most weights first."""
    kinds = (Layer, Input) if with_input else Layer
    found = (n for n, node in enumerate(graph.nodes) if isinstance(node.operation, kinds))
    return sorted(found, key=lambda n: -_weights(graph, n))


def _weights(graph: FloatGraph, n: int) -> int:
    layer = graph.nodes[n].operation
    branches = layer.branches if isinstance(layer, Layer) else ()
    return sum(branch.weighted.rows.size for branch in branches if branch.weighted)


def trials_for(graph: FloatGraph, steps: int) -> int:
    """So few that their time grows no faster than the network. `steps` are of all samples."""
    work = sum(10 * _weights(graph, n) + steps * node.size for n, node in enumerate(graph.nodes))
    return min(int(_WORK_FOR_TRIALS / work), _MOST_TRIALS)


def choose_widths(nodes: Sequence[int], excess: Callable[[Widths], float], trials: int) -> Widths:
    """`excess` is how far such a network misses its aim, or 0.

    All layers widen together until they meet it, or come as near as they can. Then groups of
    them narrow again where that costs nothing, the largest first.
    """
    misses = {}
    for bits in WIDTHS:
        misses[bits] = excess(dict.fromkeys(nodes, bits))
        if not misses[bits]:
            break
    widest = min(misses, key=misses.__getitem__)
    widths = dict.fromkeys(nodes, widest)
    waiting = deque(_halves(nodes, WIDTHS[0]) if widest > WIDTHS[0] and len(nodes) > 1 else ())
    while waiting and (trials := trials - 1) >= 0:
        group, bits = waiting.popleft()
        if excess(narrower := widths | dict.fromkeys(group, bits)) <= misses[widest]:
            widths = narrower
        elif len(group) > 1:
            waiting += _halves(group, bits)
        elif (more := WIDTHS[WIDTHS.index(bits) + 1]) < widest:
            waiting.append((group, more))
    return widths


def _halves(nodes: Sequence[int], bits: int) -> list[tuple[Sequence[int], int]]:
    return [(nodes[: len(nodes) // 2], bits), (nodes[len(nodes) // 2 :], bits)]


def describe_widths(graph: FloatGraph, widths: Widths) -> Iterator[str]:
    widths = {n: widths[n] for n in widths if isinstance(graph.nodes[n].operation, Layer)}
    wide = sorted({bits for bits in widths.values() if bits > WIDTHS[0]})
    for bits in wide:
        nodes = (graph.nodes[n] for n in sorted(widths) if widths[n] == bits)
        names = ", ".join(dict.fromkeys(quoted(node.origin.name) for node in nodes))
        yield f"weights have {bits} bits for {names}, since fewer lose too much (--weight-bits)"
    if WIDTHS[0] in widths.values():
        yield f"{'other ' * bool(wide)}weights have {WIDTHS[0]} bits"
