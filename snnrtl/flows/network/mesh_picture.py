"""The report's picture of a mesh, with the load on each link."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from snnrtl.flows.reports.table import Table
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.shared.grid import Node

_ANGLES = {"east": 0, "south": 90, "west": 180, "north": 270}


class Link(NamedTuple):
    angle: int
    load: float
    share: float  # of the busiest link's load
    joins_chips: bool


def _work(core: Core) -> str:
    return f"layers {core.layers[0]} to {core.layers[-1]}" if core.layers else "the ports"


def core_table(spec: MeshNetworkSpec) -> Table:
    rows = [
        [
            *(core.node.name, str(spec.grid.chip_of(core.node)), _work(core)),
            *(f"{core.input.size:,}", f"{core.outputs[0]:,} to {core.outputs[-1]:,}"),
            ", ".join(sink.node.name for sink in spec.sinks(core)),
        ]
        for core in spec.cores
    ]
    return Table(("core", "chip", "holds", "axons", "outputs", "sends to"), rows)


def _axons_routed(spec: MeshNetworkSpec) -> Counter[str]:
    loads = Counter[str]()
    for core in spec.cores:
        for sink in spec.sinks(core):
            links = (f"{node.name}_{side}" for node, side in spec.grid.path(core.node, sink.node))
            loads.update(dict.fromkeys(links, len(core.shares_with(sink))))
    return loads


def mesh_picture(spec: MeshNetworkSpec, flits_a_step: Mapping[str, float]) -> dict[str, object]:
    """For `mesh.svg`. With no flits, a link's load is the axons that it serves."""
    loads: Mapping[str, float] = flits_a_step or _axons_routed(spec)
    grid, busiest = spec.grid, max(loads.values()) or 1
    work = dict.fromkeys(grid.nodes, "") | {core.node: _work(core) for core in spec.cores}

    def links(node: Node) -> Iterator[Link]:
        for side, angle in _ANGLES.items():
            if (other := node.towards(side)) in work:
                load = loads.get(f"{node.name}_{side}", 0)
                yield Link(angle, load, load / busiest, grid.chip_of(node) != grid.chip_of(other))

    return {
        "cores": core_table(spec),
        "width": grid.width,
        "height": grid.height,
        "work": work,
        "links": {node: list(links(node)) for node in work},
        "is_simulated": bool(flits_a_step),
    }
