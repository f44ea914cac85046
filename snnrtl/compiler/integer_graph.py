"""The integer graph: what a compiled network computes, with nothing of how it is built."""

from collections.abc import Mapping
from typing import NamedTuple

from snnrtl.compiler.nodes import Floats, Node
from snnrtl.spec.network import LAYER_TYPES, NetworkSpec, build_layer
from snnrtl.spec.shared.layer import LayerSpec


class IntegerLayer(NamedTuple):
    name: str
    kind: str
    function: Mapping[str, object]  # the parameters of its block that decide its outputs
    sources: tuple[int, ...]
    origin: Node
    is_exact: bool  # nothing in it was rounded


class Edge(NamedTuple):
    """A layer's output. The trained network's value is `unit` times ours, plus `offset`."""

    layer: int
    values: range
    unit: Floats  # above 0, for each value
    offset: Floats
    is_exact: bool = True  # nothing was rounded since the last spikes
    repeats: int = 1  # if more, it is the same in so many steps, and comes once for all of them

    @property
    def size(self) -> int:
        return len(self.unit)

    @property
    def is_plain(self) -> bool:
        """It carries spikes, or counts of them."""
        return self.values[0] == 0 and bool((self.unit == 1).all()) and not self.offset.any()


class IntegerGraph(NamedTuple):
    layers: tuple[IntegerLayer, ...]
    output: Edge  # the last layer's: the network's outputs, one after another

    @property
    def is_exact(self) -> bool:
        return all(layer.is_exact for layer in self.layers)

    def plainest_plan(self) -> NetworkSpec:
        """Hardware with the least parallelism, for the model to run and later passes to improve."""
        return NetworkSpec(
            layers=tuple(plainest_layer(layer.kind, layer.function) for layer in self.layers),
            sources=tuple(layer.sources for layer in self.layers),
            names=tuple(layer.name for layer in self.layers),
        )


def plainest_layer(kind: str, function: Mapping[str, object]) -> LayerSpec:
    return build_layer(kind, {**function, **LAYER_TYPES[kind].plainest(function)})
