"""The pass that sizes the queues between layers."""

from dataclasses import replace

from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.queue_sizes import queue_depths


def buffer(network: NetworkSpec) -> NetworkSpec:
    """With every queue stated: so deep that no branch blocks or slows another."""
    return replace(network, queues=queue_depths(network.graph))
