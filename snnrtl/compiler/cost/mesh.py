"""What a mesh adds to its layers: routers, senders and receivers, and links between chips."""

from snnrtl.compiler.cost.network import inner_area
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.spec.mesh_network import MeshNetworkSpec


def chip_areas(mesh: MeshNetworkSpec) -> list[Area]:
    chips = [Area()] * mesh.chip_count
    for core in mesh.cores:
        own = inner_area(core.network) if core.network else Area()
        chips[mesh.grid.chip_of(core.node)] += own + logic(1500, 1500)
    return chips
