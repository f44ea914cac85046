"""The float graph: what a front end makes of a trained network, and the first passes rewrite."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.layout import Form
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import (
    Concat,
    Delay,
    Feedback,
    Input,
    Layer,
    MaxPool,
    Operation,
    Readout,
    Reorder,
    Sum,
)
from snnrtl.models.execution import INPUT


class FloatNode(NamedTuple):
    """An operation, and the edge that leaves it."""

    origin: Node  # in the user's network; it gives the name
    operation: Operation
    sources: tuple[int, ...]
    form: Form
    peak: Floats | None = None  # the largest size of each value, where data has shown it

    @property
    def size(self) -> int:
        return self.form.layout.size

    @property
    def cells(self) -> Cells | None:
        own = self.operation.cells if isinstance(self.operation, Layer) else self.operation
        return own if isinstance(own, Cells) else None


class FloatGraph(NamedTuple):
    """The inputs come first, and each other node after its sources; but see `Feedback`."""

    nodes: tuple[FloatNode, ...]
    outputs: Mapping[str, int]  # the node behind each of the user's outputs

    @classmethod
    def ordered(cls, nodes: Sequence[FloatNode], outputs: Mapping[str, int]) -> "FloatGraph":
        """From nodes in any order. Those that lead to no output are left out, but for inputs."""
        order = list(dict.fromkeys([*_inputs(nodes), *_as_needed(nodes, list(outputs.values()))]))
        number = {INPUT: INPUT} | {old: new for new, old in enumerate(order)}
        kept = (
            nodes[n]._replace(sources=tuple(number[s] for s in nodes[n].sources)) for n in order
        )
        return cls(
            tuple(_delay_if_forward(n, node) for n, node in enumerate(kept)),
            {name: number[n] for name, n in outputs.items()},
        )

    @property
    def sources(self) -> list[tuple[int, ...]]:
        return [node.sources for node in self.nodes]

    @property
    def inputs(self) -> list[FloatNode]:
        return [self.nodes[n] for n in _inputs(self.nodes)]

    @property
    def repeats(self) -> int:
        """The steps that the network takes for each step of its input."""
        return max(
            node.operation.repeats for node in self.nodes if isinstance(node.operation, Input)
        )

    @property
    def neurons(self) -> dict[int, Cells]:
        return {n: node.cells for n, node in enumerate(self.nodes) if node.cells}

    @property
    def widest(self) -> int:
        return max(node.size for node in self.nodes)

    def gives_spikes(self, n: int, *, takes_spikes: bool = True) -> bool:
        """Its values are spikes or, before `fuse`, sums of them; and no currents or potentials."""
        met, waiting = {n}, [n]
        while waiting:
            node = self.nodes[waiting.pop()]
            if isinstance(
                node.operation, Sum | Concat | Readout | MaxPool | Delay | Feedback | Reorder
            ):
                waiting += (new := set(node.sources) - met)
                met |= new
            elif isinstance(node.operation, Input):
                if not takes_spikes:
                    return False
            elif not (node.cells and node.cells.gives_spikes):
                return False
        return True

    def uses(self) -> Counter[int]:
        """How many nodes and outputs take each node."""
        return Counter([*(n for node in self.nodes for n in node.sources), *self.outputs.values()])

    def with_repeats(self, repeats: int) -> "FloatGraph":
        inputs = {
            n: each.operation
            for n, each in enumerate(self.nodes)
            if isinstance(each.operation, Input)
        }
        return self.with_operations({n: replace(inputs[n], repeats=repeats) for n in inputs})

    def with_operations(self, operations: Mapping[int, Operation]) -> "FloatGraph":
        nodes = list(self.nodes)
        for n, operation in operations.items():
            nodes[n] = nodes[n]._replace(operation=operation)
        return self._replace(nodes=tuple(nodes))


def _delay_if_forward(n: int, node: FloatNode) -> FloatNode:
    """Where loops cross, a late edge may lead forwards. It is then a delay of one step."""
    if isinstance(node.operation, Feedback) and node.sources[0] < n:
        return node._replace(operation=Delay(np.ones(node.size, np.int64)))
    return node


def _inputs(nodes: Sequence[FloatNode]) -> list[int]:
    return [n for n, node in enumerate(nodes) if isinstance(node.operation, Input)]


def _as_needed(nodes: Sequence[FloatNode], outputs: Sequence[int]) -> Iterator[int]:
    """Each node just before the first that takes it, and the nodes of a loop together."""
    end = len(nodes)
    needs = nx.DiGraph([(end, n) for n in outputs])
    needs.add_edges_from((n, s) for n, node in enumerate(nodes) for s in node.sources if s != INPUT)
    loops = nx.condensation(needs)
    needs.remove_edges_from(
        (n, *node.sources) for n, node in enumerate(nodes) if isinstance(node.operation, Feedback)
    )
    for part in nx.dfs_postorder_nodes(loops, loops.graph["mapping"][end]):
        members = sorted(loops.nodes[part]["members"] - {end})
        inside = nx.DiGraph([(end, n) for n in members])
        inside.add_edges_from(each for each in needs.edges(members) if each[1] in inside)
        yield from (n for n in nx.dfs_postorder_nodes(inside) if n != end)
