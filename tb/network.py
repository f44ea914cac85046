from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from snnrtl.models.network import trace
from snnrtl.spec.network import LAYER_TYPES, NetworkSpec, following, kind_of
from snnrtl.spec.ports import DATA_OUT, Beat, Port
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.conv_layer import draw_kernels
from snnrtl.tb.dense_layer import draw_dense, draw_weights
from snnrtl.tb.families.images import draw_raster
from snnrtl.tb.families.networks import ChainBench
from snnrtl.tb.neuron_layer import draw_neurons


class _Chain:
    """A random network, layer by layer."""

    def __init__(self, rng: Random) -> None:
        self.rng, self.layers = rng, list[LayerSpec]()
        self.shape = rng.randint(2, 5), rng.randint(2, 5), rng.randint(1, 2)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    def add(self, kind: str, settings: dict[str, Any]) -> None:
        settings["max_input"] = self.rng.choice((1, 1, 3, 20))
        layer = following(self.layers[-1] if self.layers else None, kind, settings)
        self.layers.append(layer)
        if isinstance(layer, MapLayerSpec):
            self.shape = (*layer.raster.shape, layer.output.size // layer.raster.windows)
        elif kind == "dense_layer":
            self.shape = 1, 1, layer.output.size

    def raster(self) -> dict[str, Any]:
        height, width, channels = self.shape
        return draw_raster(self.rng, 2) | {"height": height, "width": width, "channels": channels}

    def stage(self, is_last: bool) -> None:
        rng, on_maps = self.rng, self.shape[:2] != (1, 1) and self.rng.random() < 0.7
        if on_maps and rng.random() < 0.4:
            self.add("pool_layer", self.raster())
        if on_maps:
            self.add("conv_layer", draw_kernels(rng, self.raster(), self.shape[2]))
        else:
            self.add("dense_layer", draw_dense(rng, self.size))
        if on_maps and rng.random() < 0.4:
            self.add("pool_layer", self.raster())
        recurs = self.size < 9 and rng.random() < 0.3
        cells = draw_neurons(rng, self.size, self.layers[-1].output.values, recurs or not is_last)
        if recurs:
            cells |= draw_weights(rng, self.size**2)
        self.add("recurrent_layer" if recurs else "neuron_layer", cells)


class Bench(ChainBench[NetworkSpec]):
    spec_type = NetworkSpec

    @property
    def inner_ports(self) -> Sequence[Port]:
        return self.spec.inner_ports

    def traced(self, samples: Array) -> tuple[Mapping[str, Array], int]:
        watched, saturations = dict[str, Array](), 0
        for name, output in zip(self._port_names, trace(self.spec.layers, samples), strict=True):
            watched |= {name: output.values} if name in self.ports else {}
            saturations += output.saturations
        return watched, saturations

    @property
    def _port_names(self) -> list[str]:
        return [*(port.name for port in self.inner_ports), DATA_OUT]

    def step_size(self, port: str) -> int:
        return self.spec.layers[self._port_names.index(port)].output.size

    def locate(self, port: str, place: int, expected: Beat, actual: Beat) -> str:
        n = self._port_names.index(port)
        label = ", ".join([kind_of(self.spec.layers[n]), *self.labels[n : n + 1]])
        return f"layer {n} ({label}), {super().locate(port, place, expected, actual)}"

    def plan(self) -> list[Point]:
        layers = self.spec.layers
        kinds = {kind_of(layer) for layer in layers}
        lanes = [(layers[n].output.lanes, each.input.lanes) for n, each in enumerate(layers[1:])]
        return [
            *super().plan(),
            *(parameter_point(kind, kind in kinds, True) for kind in LAYER_TYPES),
            parameter_point("narrowing", any(a > b for a, b in lanes), True),
            parameter_point("widening", any(a < b for a, b in lanes), True),
            parameter_point("queue", any(map(any, self.spec.queue_depths)), True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        chain, stages = _Chain(rng), rng.randint(1, 2)
        for stage in range(1, stages + 1):
            chain.stage(is_last=stage == stages)
        return {"layers": chain.layers}
