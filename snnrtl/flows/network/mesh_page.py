"""The report's picture of a mesh, with the load on each link."""

from collections import Counter
from collections.abc import Mapping

from snnrtl.flows.datasheet import Table
from snnrtl.spec.grid import Node
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec

_BOX, _GAP = 16, 11


def _work(core: Core) -> str:
    first, last = core.layers[:1], core.layers[-1:]
    return f"layers {first[0]} to {last[0]}" if core.part else "the ports"


def core_table(spec: MeshNetworkSpec) -> Table:
    rows = [
        [
            *(core.node.name, str(spec.grid.chip_of(core.node)), _work(core)),
            *(f"{core.taken.size:,}", f"{core.outputs[0]:,} to {core.outputs[-1]:,}"),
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


def drawing(spec: MeshNetworkSpec, flits_a_step: Mapping[str, float]) -> list[str]:
    """A caption, and the picture. With no flits, a link's load is the axons that it serves."""
    loads: Mapping[str, float] = flits_a_step or _axons_routed(spec)
    grid, cores = spec.grid, {core.node: core for core in spec.cores}

    def load(node: Node, side: str) -> str:
        return f"{loads.get(f'{node.name}_{side}', 0):,.0f}"

    def wire(node: Node, side: str) -> str:
        return "-" if grid.chip_of(node) == grid.chip_of(node.towards(side)) else "="

    lines = []
    for y in range(grid.height):
        top, middle, bottom, below = "", "", "", ""
        for node in (Node(x, y) for x in range(grid.width)):
            east, south = node.towards("east"), node.towards("south")
            top += f"+{'-' * _BOX}+{'':{_GAP}}"
            middle += f"|{node.name:^{_BOX}}|"
            bottom += f"|{_work(cores[node]) if node in cores else '':^{_BOX}}|"
            if east.x < grid.width:
                middle += f" {load(node, 'east')} ".center(_GAP - 1, wire(node, "east")) + ">"
                bottom += "<" + f" {load(east, 'west')} ".center(_GAP - 1, wire(node, "east"))
            if south.y < grid.height:
                bar = "|" if wire(node, "south") == "-" else "#"
                text = f"v {load(node, 'south')} {bar} {load(south, 'north')} ^"
                below += f"{text:^{_BOX + 2}}{'':{_GAP}}"
        lines += [top, middle, bottom, top, *[below] * bool(below)]
    what = "simulated flits a step" if flits_a_step else "axons served; `--check` gives its flits"
    caption = f"Each link shows its {what}." + " `=` and `#` join chips." * (grid.chips > 1)
    return [caption, "\n".join(f"    {line.rstrip()}" for line in lines)]
