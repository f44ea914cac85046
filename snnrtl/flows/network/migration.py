"""What a folder of an earlier format means today."""

import json
from dataclasses import replace
from typing import Any

from snnrtl.compiler.fixed_point import is_narrowed
from snnrtl.compiler.interface import LAYOUTS
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec

# Format 1 left out each parameter that had its default. These were the defaults.
_MAP = {"height": 4, "width": 6, "channels": 2, "padding": 0}
_NEURONS = {
    **{"min_input": -40, "max_input": 60, "neurons": 6, "lanes": 1, "max_count": 255},
    **{"state_bits": 8, "fraction_bits": 0, "decay_bits": 4, "fire": "above", "reset": "delayed"},
    **{"threshold": "50", "bias": "0", "decay": "14", "rest": "0", "reset_value": "0"},
    **{"synapse_decay": None, "floor": None},
}
_WEIGHTS = {"max_input": 1, "weight_bits": 8, "parallel": None}
_DEFAULTS: dict[str, dict[str, object]] = {
    "dense_layer": {**_WEIGHTS, "inputs": 12, "outputs": 6, "input_lanes": 4, "output_lanes": 1},
    "conv_layer": {
        **{**_WEIGHTS, **_MAP, "kernel": 3, "stride": 1, "kernels": 2, "groups": 1},
        **{"radix": 2, "arrangement": "auto", "packing": "none"},
    },
    "pool_layer": {**_MAP, "kernel": 2, "stride": 2, "min_input": 0, "max_input": 1, "mode": "sum"},
    "neuron_layer": _NEURONS,
    "recurrent_layer": {**_NEURONS, "weight_bits": 5, "parallel": None},
}


def from_format_1(manifest: Any, layers_json: bytes) -> tuple[NetworkSpec, dict[str, Any]]:
    """The plan, and the interface as today's manifest has it.

    It was a chain, with one scale for all outputs. It took samples first, and cut counts off at T.
    """
    old = dict(manifest["interface"])
    layers = [[kind, _DEFAULTS[kind] | own] for kind, own in json.loads(layers_json)]
    spec_type = MeshNetworkSpec if "mesh" in manifest else NetworkSpec
    spec = spec_type.from_settings({**manifest.get("mesh", {}), "layers": layers})
    neurons = [
        layer.cells if isinstance(layer, RecurrentLayerSpec) else layer
        for layer in spec.layers
        if isinstance(layer, NeuronLayerSpec)
    ]
    if old["mode"] == "count":
        capped = [
            replace(layer, cap_is_natural=True) if isinstance(layer, NeuronLayerSpec) else layer
            for layer in spec.layers
        ]
        spec = replace(spec, layers=tuple(capped))
    scale, layout = old["output_scale"], old.pop("output_layout")
    inputs = [{"name": "input", "shape": old.pop("input_shape"), "layout": old.pop("input_layout")}]
    code = {"top": old.pop("max_input")}
    return spec, old | {
        "code": code,
        "inputs": inputs,
        "outputs": [
            {"name": "output", "shape": layout, "layout": layout, "are_spikes": scale is None}
        ],
        "output_scale": None if scale is None else [scale],
        "layout": LAYOUTS[0],
        "chose_state_bits": any(map(is_narrowed, neurons)),
    }
