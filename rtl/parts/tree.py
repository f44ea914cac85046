"""A balanced tree that merges its leaves into one, with pipeline registers between its levels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

from myhdl import block

from snnrtl.rtl.parts.labels import delay_label, labelled
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instance, Instances, Wire, named
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.wiring import ignore, resize


class Node(Protocol):
    @property
    def wires(self) -> Sequence[Wire]:
        """Its value, and perhaps the index that travels with it."""

    def merged_with(self, others: Sequence[Self]) -> Self:
        """A new node that can hold the merge. With no others, it is a twin."""


NodeT = TypeVar("NodeT", bound=Node)


class _Label(NamedTuple):
    """What a node holds: the merge of these leaves, some stages late."""

    first: int
    last: int
    delay: int = 0

    @property
    def leaves(self) -> str:
        return f"of{self.first}" + f"to{self.last}" * (self.last != self.first)

    def of(self, node: Node) -> dict[str, Wire]:
        names = (delay_label(self.leaves + part, self.delay) for part in ("", "_index"))
        return dict(zip(names, node.wires, strict=False))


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
    """Merges the leaves into `root`, neighbours first. Nodes left over wait for the next level.

    A wire is named after its leaves: `of0to3_d1` is the merge of the first four, a stage later.
    """
    levels, nodes, instances = _levels(len(leaves), arity), list(leaves), []
    labels, wires = [_Label(n, n) for n in range(len(leaves))], dict[str, Wire]()
    for level in range(levels + 1):
        for n in range(len(nodes) // arity or 1) if level else ():
            group = slice(n, n + arity)
            merged = nodes[n].merged_with(nodes[group][1:])
            label = _Label(labels[n].first, labels[group][-1].last)
            instances.append(named(label.leaves, merge(nodes[group], merged)))
            nodes[group], labels[group] = [merged], [label]
            wires |= label.of(merged)
        for _ in range(stages.spread(levels)[level] if stages else 0):
            assert stages
            for n, node in enumerate(nodes):
                nodes[n] = node.merged_with([])
                labels[n] = labels[n]._replace(delay=labels[n].delay + 1)
                for ends in zip(node.wires, nodes[n].wires, strict=True):
                    held = register(stages.clk, stages.advance, *ends)
                    instances.append(named(delay_label(labels[n].leaves, labels[n].delay), held))
                wires |= labels[n].of(nodes[n])
    for wire, result in zip(nodes[0].wires, root, strict=True):
        instances.append(resize(wire, result))
        if len(wire) > len(result):
            instances.append(ignore([wire(n) for n in range(len(result), len(wire))]))
    return labelled(wires, instances)
