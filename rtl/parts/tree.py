"""A balanced tree that merges its leaves into one, with pipeline registers between its levels."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

from myhdl import block

from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instance, Instances, Wire, named
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.wiring import ignore, resize


class Node(Protocol):
    @property
    def wires(self) -> Sequence[Wire]: ...

    def merged_with(self, others: Sequence[Self]) -> Self:
        """A new node that can hold the merge. With no others, it is a twin."""


NodeT = TypeVar("NodeT", bound=Node)


def _levels(leaves: int, arity: int) -> int:
    return (
        1 + _levels(leaves // arity + leaves % arity, arity) if leaves > arity else int(leaves > 1)
    )


@block
def tree(
    leaves: Sequence[NodeT],
    merge: Callable[[Sequence[NodeT], NodeT], Instance],
    root: Sequence[Wire],
    stages: Stages | None,
    arity: int = 2,
) -> Instances:
    """Each merge takes neighbours, in order. Nodes that are left over wait for the next level."""
    levels, nodes, instances = _levels(len(leaves), arity), list(leaves), []
    for level in range(levels + 1):
        if level:
            groups = [nodes[n * arity : (n + 1) * arity] for n in range(len(nodes) // arity or 1)]
            results = [first.merged_with(others) for first, *others in groups]
            for n, group in enumerate(groups):
                instances.append(named(f"level{level}_{n}", merge(group, results[n])))
            nodes = results + nodes[arity * len(groups) :]
        for _ in range(stages.spread(levels)[level] if stages else 0):
            assert stages
            before, nodes = nodes, [node.merged_with([]) for node in nodes]
            for n in range(len(nodes)):
                for ends in zip(before[n].wires, nodes[n].wires, strict=True):
                    held = register(stages.clk, stages.advance, *ends)
                    instances.append(named(f"stage{level}_{n}", held))
    for wire, result in zip(nodes[0].wires, root, strict=True):
        instances.append(resize(wire, result))
        if len(wire) > len(result):
            instances.append(ignore([wire(n) for n in range(len(result), len(wire))]))
    return instances
