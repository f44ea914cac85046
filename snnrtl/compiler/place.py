"""The pass that puts a network's layers on the cores of a mesh."""

from collections.abc import Mapping
from dataclasses import fields, replace

from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec


def place(network: NetworkSpec, mesh_settings: Mapping[str, object]) -> MeshNetworkSpec:
    """With its placement stated. `mesh_settings` are the parameters that a mesh adds."""
    own = {item.name: getattr(network, item.name) for item in fields(NetworkSpec)}
    mesh = MeshNetworkSpec.from_settings({**mesh_settings, **own})
    return replace(mesh, placement=mesh.seats)
