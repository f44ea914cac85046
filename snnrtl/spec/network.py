"""A chain of layers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Pin, Port
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.rules import Rule
from snnrtl.spec.shared import chain_cycles
from snnrtl.spec.shared.layer import LayerSpec, SignedLayerSpec, SteppedSpec, Steps
from snnrtl.spec.values import refusal

MOST_LAYERS = 256
LAYER_TYPES: dict[str, type[LayerSpec]] = {
    "conv_layer": ConvLayerSpec,
    "dense_layer": DenseLayerSpec,
    "pool_layer": PoolLayerSpec,
    "neuron_layer": NeuronLayerSpec,
    "recurrent_layer": RecurrentLayerSpec,
}
SATURATED, FRAMING, RANGE = "status_saturated", "status_framing", "status_range"
FLAGS = {
    SATURATED: Pin(1, "since the reset, a state or a spike count has been clipped"),
    FRAMING: Pin(1, "since the reset, `s_axis_tlast` has come in mid-step"),
    RANGE: Pin(1, "since the reset, an input has been out of range"),
}
_KINDS = {spec_type: kind for kind, spec_type in LAYER_TYPES.items()}


def kind_of(layer: LayerSpec) -> str:
    return _KINDS[type(layer)]


def following(before: LayerSpec | None, kind: str, settings: Mapping[str, object]) -> LayerSpec:
    """A layer whose input range is what the one before it gives."""
    if kind not in LAYER_TYPES:
        raise refusal("a layer's kind", kind, ", ".join(LAYER_TYPES))
    spec_type, inherited = LAYER_TYPES[kind], {}
    if before:
        inherited["max_input"] = before.output.values[-1]
        if issubclass(spec_type, SignedLayerSpec):
            inherited["min_input"] = before.output.values[0]
    return spec_type.from_settings({**settings, **inherited})


class Layers(Rule):
    allowed = "a JSON list of layers, each a kind and its parameters"

    def accept(self, name: str, value: Any) -> tuple[LayerSpec, ...]:
        try:
            items = json.loads(value) if isinstance(value, str) else list(value)
        except (ValueError, TypeError, RecursionError):
            raise refusal(name, value, self.allowed) from None
        if not isinstance(items, list) or not 1 <= len(items) <= MOST_LAYERS:
            raise refusal(name, value, f"{self.allowed}; 1 to {MOST_LAYERS} of them")
        layers: list[LayerSpec] = []
        for item in items:
            match item:
                case LayerSpec():
                    layers.append(item)
                case [str(kind), dict(settings)]:
                    try:
                        layers.append(following(layers[-1] if layers else None, kind, settings))
                    except InputError as error:
                        raise InputError(f"layer {len(layers)}: {error}") from None
                case _:
                    raise refusal(f"layer {len(layers)}", item, '["KIND", {"NAME": VALUE}]')
        return tuple(layers)

    def text(self, value: Any) -> str:
        items = [(kind_of(layer), layer.settings()) for layer in value]
        return json.dumps(items, separators=(",", ":"))


_EXAMPLE = Layers().accept(
    "layers",
    [
        ("dense_layer", {"inputs": 8, "outputs": 4, "weight_bits": 5}),
        ("neuron_layer", {"neurons": 4, "threshold": "12,20", "bias": "7,5,27,13"}),
    ],
)


@dataclass(frozen=True, kw_only=True)
class NetworkSpec(SteppedSpec):
    layers: tuple[LayerSpec, ...] = parameter(_EXAMPLE, Layers(), "from the input on")

    def check(self) -> None:
        for n, layer in enumerate(self.layers[1:], 1):
            offered, taken = self.layers[n - 1].output, layer.input
            if (offered.size, offered.values) != (taken.size, taken.values):
                raise InputError(
                    f"layer {n} takes {taken.size} values from {taken.values[0]} up, and the one "
                    f"before it gives {offered.size} from {offered.values[0]} up; make them equal"
                )

    @property
    def input(self) -> Steps:
        return self.layers[0].input

    @property
    def output(self) -> Steps:
        return self.layers[-1].output

    def list_ports(self) -> list[Port]:
        """Its input has a meaning for all that the wires can carry."""
        anything = self.input._replace(values=self.input.on_the_wires)
        return [anything.port(DATA_IN, "on any beat"), self.output.port(DATA_OUT)]

    @property
    def pins(self) -> dict[str, Pin]:
        return dict(FLAGS)

    @property
    def inner_ports(self) -> list[Port]:
        """The output of each layer but the last, by the name of its wires in the Verilog."""
        return [layer.output.port(f"layer{n}_m_axis") for n, layer in enumerate(self.layers[:-1])]

    def queues_after(self, n: int) -> bool:
        """A stride gives its rows in bursts. A queue evens them out, if the next layer is slow."""
        layer, after = self.layers[n : n + 2]
        return layer.burst > 1 and after.step_cycles > layer.output.beats

    @property
    def keeps_state(self) -> bool:
        """Without any, as in count mode, `tlast` only passes through."""
        return any(
            isinstance(layer, RecurrentLayerSpec) or layer.keeps_potential or layer.keeps_current
            for layer in self.layers
            if isinstance(layer, NeuronLayerSpec)
        )

    @cached_property
    def step_cycles(self) -> int:
        return chain_cycles.step_cycles(self.input, self.layers)

    @cached_property
    def latency(self) -> int:
        """The most cycles from a lone step's first input beat to its last output beat."""
        return chain_cycles.latency(self.input, self.layers)

    @property
    def longest_silence(self) -> int:
        return self.latency
