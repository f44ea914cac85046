"""The graph's nodes in the order that data meets them."""

from collections import defaultdict
from typing import NamedTuple

from snnrtl.compiler.frontend.nodes import Graph, Node, quoted
from snnrtl.compiler.frontend.read import WIRE
from snnrtl.errors import InputError

SPIKING = ("IF", "LIF", "CubaLIF")
NEURONS = (*SPIKING, "I", "LI", "CubaLI")
LINEAR = ("Affine", "Linear", "Conv1d", "Conv2d", "SumPool2d", "AvgPool2d", "Flatten", "Scale")
_SHAPES = "allowed: one chain of layers, where neurons may feed back into themselves"


class Link(NamedTuple):
    """Linear nodes, and the neurons behind them. Only the last link may have none."""

    linear: list[Node]
    neurons: Node | None
    feedback: list[Node] | None = None


class Chain(NamedTuple):
    source: Node
    sink: Node
    links: list[Link]
    unused: list[Node]


def find_chain(graph: Graph) -> Chain:
    source, sink = _only(graph, "Input"), _only(graph, "Output")
    used = _leading_to(graph, sink.name)
    if source.name not in used:
        raise sink.refusal(f"is not reached from {source.label}; add the missing edge")
    for node in (graph.nodes[name] for name in graph.nodes if name in used):
        if node.kind not in (*NEURONS, *LINEAR, "Input", "Output") and not _is_wire(node):
            raise node.refusal(f"is not supported; allowed: {', '.join((*LINEAR, *NEURONS))}")
    after: dict[str, list[Node]] = defaultdict(list)
    for one, other in graph.edges:
        if other in used:
            after[one].append(graph.nodes[other])

    links, linear, node, met = list[Link](), list[Node](), source, set[str]()
    while node is not sink:
        if node.name in met:
            raise node.refusal(f"lies on a loop through several layers; {_SHAPES}")
        met.add(node.name)
        ways = after[node.name]
        if node.kind in NEURONS:
            loops = {way.name: path for way in ways if (path := _way_back(after, way, node))}
            if len(loops) > 1:
                raise node.refusal(f"feeds back along {len(loops)} paths; {_SHAPES}")
            ways = [way for way in ways if way.name not in loops]
            loop = next(iter(loops.values()), None)
            met.update(each.name for each in loop or ())
            links.append(Link(linear, node, loop and [n for n in loop if n.kind in LINEAR]))
            linear = []
        elif node.kind in LINEAR:
            linear.append(node)
        if len(ways) != 1:
            names = " and ".join(quoted(way.name) for way in ways[:4])
            raise node.refusal(f"branches, to {names}; {_SHAPES}")
        [node] = ways
    for name in sorted(used - met - {sink.name}):
        raise graph.nodes[name].refusal(f"feeds the network, and takes no input; {_SHAPES}")
    if after[sink.name]:
        raise sink.refusal(f"feeds back into the network; {_SHAPES}")
    if not links or any(each.kind != "Flatten" for each in linear):
        links.append(Link(linear, None))
    unused = [node for node in graph.nodes.values() if node.name not in used]
    return Chain(source, sink, links, unused)


def _only(graph: Graph, kind: str) -> Node:
    found = [node for node in graph.nodes.values() if node.kind == kind]
    if len(found) != 1:
        names = "".join(f", {quoted(node.name)}" for node in found[:4])
        cause = (
            ". An exporter cuts the graph at each operation in `forward` that is no module, such "
            "as view, + or *. Use a module, such as nn.Flatten; skip connections are not supported"
        )
        raise InputError(
            f"the graph has {len(found)} {kind} nodes{names}; it needs one{cause * bool(found)}"
        )
    return found[0]


def _is_wire(node: Node) -> bool:
    return node.kind == WIRE or (node.kind == "Delay" and not node.floats("delay").any())


def _leading_to(graph: Graph, name: str) -> set[str]:
    before: dict[str, list[str]] = defaultdict(list)
    for source, sink in graph.edges:
        before[sink].append(source)
    found, waiting = {name}, [name]
    while waiting:
        new = set(before[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def _way_back(after: dict[str, list[Node]], node: Node, neurons: Node) -> list[Node]:
    """The path from `node` to `neurons`, both included, if it has only linear nodes of its own."""
    path = [node]
    while node is not neurons:
        is_plain = node.kind in LINEAR or _is_wire(node)
        if not is_plain or len(after[node.name]) != 1 or len(path) > len(after):
            return []
        path.append(node := after[node.name][0])
    return path
