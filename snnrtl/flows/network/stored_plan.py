"""A network as a folder stores it: the integer graph, its weights, and the hardware plan.

Every parameter is written out, so that no later change of a default or a pass can alter it.
"""

import json
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

import numpy as np

from snnrtl.flows.bulk.npz import write_npz
from snnrtl.flows.system.names import LAYERS, PLAN, WEIGHTS
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec, build_layer, kind_of
from snnrtl.spec.shared.kinds import plain_kind

_OF_THE_GRAPH = ("layers", "sources", "names")


def _lines(items: Iterable[object]) -> str:
    """A JSON list, with a line for each item."""
    return "[\n" + ",\n".join(json.dumps(item, separators=(",", ":")) for item in items) + "\n]"


def network_files(plan: NetworkSpec) -> dict[str, bytes]:
    layers, weights = [], {}
    for n, layer in enumerate(plan.layers):
        function = layer.values(hardware=False)
        if "weights" in function:
            weights[f"layer{n}"] = function.pop("weights")
        place = {
            "name": plan.names and plan.names[n],
            "kind": plain_kind(layer),
            "sources": plan.graph.sources[n],
        }
        layers.append(place | {"function": function})
    write_npz(arrays := BytesIO(), weights)
    whole = {
        name: None if (value := getattr(plan, name)) is None else rule.stored(value)
        for name, _, rule, *_ in plan.parameters()
        if name not in _OF_THE_GRAPH
    }
    key = "mesh" if isinstance(plan, MeshNetworkSpec) else "network"
    built = _lines({"block": kind_of(x)} | x.values(hardware=True) for x in plan.layers)
    return {
        LAYERS: f"{_lines(layers)}\n".encode(),
        WEIGHTS: arrays.getvalue(),
        PLAN: f'{{"{key}": {json.dumps(whole)},\n"layers": {built}}}\n'.encode(),
    }


def read_network(files: Mapping[str, bytes]) -> NetworkSpec:
    graph: Any = json.loads(files[LAYERS])
    plan, layers = json.loads(files[PLAN]), []
    with np.load(BytesIO(files[WEIGHTS])) as weights:
        for n, (layer, hardware) in enumerate(zip(graph, plan["layers"], strict=True)):
            own = {"weights": weights[f"layer{n}"]} if f"layer{n}" in weights else {}
            block = hardware.pop("block", layer["kind"])
            layers.append(build_layer(block, layer["function"] | hardware | own))
    spec_type, whole = (MeshNetworkSpec, "mesh") if "mesh" in plan else (NetworkSpec, "network")
    wiring = {
        "sources": [each["sources"] for each in graph],
        "names": [each["name"] for each in graph],
    }
    return spec_type.from_settings({**plan[whole], "layers": layers, **wiring})
