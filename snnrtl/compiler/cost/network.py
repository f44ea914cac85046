"""What a whole network costs: its layers, what lies between them, and its ports."""

from dataclasses import replace

from snnrtl.compiler.cost import layer_area
from snnrtl.compiler.cost.links import (
    converters_area,
    exit_area,
    fork_area,
    intake_area,
    queue_area,
)
from snnrtl.compiler.cost.parts import beat_bits, skid_buffer
from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.timing import Timer
from snnrtl.compiler.cost.workload import Workload
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.graph import PORT, ByInput, Graph
from snnrtl.spec.shared.layer import Steps
from snnrtl.spec.shared.map_layer import MapLayerSpec

_SLICES_TO_FOLLOW = 100_000


def links_area(graph: Graph, queues: ByInput) -> Area:
    """All but the layers and the ports."""
    total = Area()
    for edge in graph.edges:
        ends = graph.stream(edge.source), graph.taken(edge)
        total += converters_area(*ends) + queue_area(*ends, queues[edge.taker][edge.place])
    for source, edges in graph.out_of.items():
        if graph.forks(source):
            total += fork_area(len(edges) + (source == len(graph.layers) - 1))
            total += skid_buffer(beat_bits(graph.port) + 1) * (source == PORT)
    return total


def ports_area(graph: Graph) -> Area:
    return intake_area(graph.port) + exit_area(graph.layers[-1].output)


def inner_area(network: NetworkSpec) -> Area:
    """Without the ports, as on a core of a mesh."""
    return sum(map(layer_area, network.layers), links_area(network.graph, network.queue_depths))


def network_area(network: NetworkSpec) -> Area:
    return inner_area(network) + ports_area(network.graph)


def timer_for(network: NetworkSpec, workload: Workload, most_slices: int) -> Timer:
    has_maps = any(isinstance(layer, MapLayerSpec) for layer in network.layers)
    return Timer(workload, network.graph.sources, has_maps, most_slices)


def network_cycles(
    network: NetworkSpec,
    workload: Workload,
    arriving: Steps | None = None,
    leaving: Steps | None = None,
) -> float:
    """On a core of a mesh, its streams arrive and leave in other forms than its ports'."""
    timer = timer_for(network, workload, _SLICES_TO_FOLLOW)
    timer.leaving = leaving
    return timer.time(replace(network.graph, port=arriving or network.input), network.queue_depths)
