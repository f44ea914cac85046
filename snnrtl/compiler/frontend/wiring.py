"""A NIR file's wiring: the nodes that count, their order, and the edges that close loops."""

import re
from typing import Any, NamedTuple

import networkx as nx

from snnrtl.compiler.frontend.read import WIRE
from snnrtl.compiler.nodes import Graph, Node, quoted
from snnrtl.errors import InputError

SPIKING = ("IF", "LIF", "CubaLIF", "Threshold")
NEURONS = ("I", "LI", "CubaLI", *SPIKING)
WEIGHTED = ("Affine", "Linear", "Conv1d", "Conv2d")
LINEAR = (*WEIGHTED, "SumPool2d", "AvgPool2d", "Flatten", "Scale")
SUPPORTED = (*LINEAR, "MaxPool2d", "Delay", *NEURONS)
MOST_NEURON_LAYERS = 256


class Wiring(NamedTuple):
    nodes: list[Node]  # each after those that feed it in the same step
    feeding: dict[str, list[str]]  # for each node, in the same step
    late: list[tuple[str, str]]  # the edges that come a step later
    links: Any  # all edges, as a networkx graph whose nodes have their `kind`
    unused: list[Node]

    def of_kind(self, kind: str) -> list[Node]:
        found = (node for node in self.nodes if node.kind == kind)
        return sorted(found, key=lambda node: _as_counted(node.name))

    def first_after(self, name: str, *kinds: str) -> list[str]:
        return _first_after(self.links, name, kinds)


def find_wiring(graph: Graph) -> Wiring:
    links = nx.DiGraph()
    links.add_nodes_from((name, {"kind": _kind(node)}) for name, node in graph.nodes.items())
    links.add_edges_from(sorted(graph.edges, key=lambda edge: list(map(_as_counted, edge))))
    inputs, outputs = (_ends(graph, kind) for kind in ("Input", "Output"))
    _refuse_a_cut_export(links, inputs, outputs)
    used = {name for layer in nx.bfs_layers(links.reverse(copy=False), outputs) for name in layer}
    unused = [node for name, node in graph.nodes.items() if name not in used]
    links.remove_nodes_from(node.name for node in unused)
    _check(graph, links, inputs, outputs)
    late = _late_edges(links)
    forward = nx.restricted_view(links, (), late)
    order = nx.lexicographical_topological_sort(forward, key=_as_counted)
    nodes = [graph.nodes[name]._replace(kind=links.nodes[name]["kind"]) for name in order]
    return Wiring(nodes, {name: list(forward.pred[name]) for name in links}, late, links, unused)


def _kind(node: Node) -> str:
    return WIRE if node.kind == "Delay" and not node.floats("delay").any() else node.kind


def _as_counted(name: str) -> list[tuple[str, int, str]]:
    """For sorting: lif2 comes before lif10."""
    return [(text, len(digits), digits) for text, digits in re.findall(r"(\D*)(\d*)", name)]


def _ends(graph: Graph, kind: str) -> list[str]:
    if not (found := [name for name, node in graph.nodes.items() if node.kind == kind]):
        raise InputError(f"the graph has no {kind} node; it needs at least one")
    return found


def _refuse_a_cut_export(links: Any, inputs: list[str], outputs: list[str]) -> None:
    """Exporters give each loose start an input, and lead each loose end to the output."""
    made_up = [name for name in inputs if [f"input_{n}" for n in links.succ[name]] == [name]]
    if made_up and len(inputs) > 1 and any(len(links.pred[name]) > 1 for name in outputs):
        raise InputError(
            f"the exporter cut the graph before {quoted(made_up[-1].removeprefix('input_'))}, "
            "at an operation in `forward` that is no module, such as view, + or *. Use a module, "
            "such as nn.Flatten; for a sum, lead both edges to that node"
        )


def _check(graph: Graph, links: Any, inputs: list[str], outputs: list[str]) -> None:
    for node in (graph.nodes[name] for name in inputs if name not in links):
        raise node.refusal("leads to no output; add the missing edge, or remove the node")
    fed = {name for layer in nx.bfs_layers(links, inputs) for name in layer}
    for node in (graph.nodes[name] for name in outputs if name not in fed):
        raise node.refusal("is not reached from an input; add the missing edge")
    for node in (graph.nodes[name] for name in links):
        if node.kind not in (*SUPPORTED, "Input", "Output", WIRE):
            raise node.refusal(f"is not supported; allowed: {', '.join(SUPPORTED)}")
        if node.name not in fed:
            raise node.refusal("feeds the network, and takes no input; add the missing edge")
        if node.kind == "Input" and links.pred[node.name]:
            raise node.refusal("is fed by another node; lead that edge to a node behind it")
        if node.kind == "Output" and links.succ[node.name]:
            raise node.refusal("feeds back into the network; begin that edge at a node before it")
    if (count := sum(kind in NEURONS for _, kind in links.nodes("kind"))) > MOST_NEURON_LAYERS:
        raise InputError(f"there are {count} layers of neurons; allowed: {MOST_NEURON_LAYERS}")


def _first_after(links: Any, name: str, kinds: tuple[str, ...]) -> list[str]:
    """The nodes of these kinds that paths from `name` meet first."""
    met, found, waiting = set[str](), list[str](), [name]
    while waiting:
        for each in (each for each in links.succ[waiting.pop()] if each not in met):
            met.add(each)
            (found if links.nodes[each]["kind"] in kinds else waiting).append(each)
    return found


def _late_edges(links: Any) -> list[tuple[str, str]]:
    """A loop closes where the network enters it; if twice, before the first neurons by name."""
    late, waiting = list[tuple[str, str]](), [links.copy()]
    while waiting:
        part = waiting.pop()
        for members in nx.strongly_connected_components(part):
            loop = part.subgraph(members).copy()
            if loop.edges:
                entries = [name for name in members if not members.issuperset(links.pred[name])]
                head = min(entries, key=lambda name: _first_neurons(loop, name))
                late += (closing := list(loop.in_edges(head)))
                loop.remove_edges_from(closing)
                waiting.append(loop)
    return sorted(late)


def _first_neurons(loop: Any, entry: str) -> tuple[Any, ...]:
    """For sorting a loop's entries. Of two before the same neurons, the earlier comes first."""
    distances = nx.single_source_shortest_path_length(loop, entry)
    first = next((name for name in distances if loop.nodes[name]["kind"] in NEURONS), entry)
    return _as_counted(first), -distances[first], entry
