"""The parameters that make a design large, and how large a regression can afford them.

A parameter that is not listed here is simulated over its whole range.
"""

from collections.abc import Collection, Mapping
from enum import Enum
from math import inf, prod
from typing import Any, NamedTuple

from snnrtl.flows.design import Design


class Reach(Enum):
    """How far a regression takes a design."""

    SIMULATED = 0
    CONVERTED = 1  # its Verilog is written and linted, and its model runs
    MODELLED = 2  # its model runs


class Size(NamedTuple):
    """The largest values that take seconds, while the design's other sizes are least."""

    simulated: float = inf
    converted: float = inf


_ANY = Size()
_LANES = Size(256, 256)
_PLAIN_LANES = Size(256)  # so little logic each that all 4,096 convert in seconds
_STEP = Size(4096)
_RASTER = dict.fromkeys(("height", "width", "kernel", "padding"), _ANY)
_SUM = {"inputs": _LANES, "arrangement": _ANY}
_BANK = {"kernels": _LANES, "weights": _ANY, "arrangement": _ANY}
_BANKS = {"banks": _ANY, "table_inputs": _ANY}
_NETWORK = {"layers": Size(32, 32), "input_lanes": _LANES}
_GRID = {"size": Size(16, 16), "chips": Size(16, 16)}

SIZES: Mapping[str, Mapping[str, Size]] = {
    "encoder": {"inputs": _PLAIN_LANES, "max_count": _ANY},
    "pool": {"inputs": _PLAIN_LANES},
    "integrator": _SUM,
    "rate_integrator": _SUM | {"inputs": _PLAIN_LANES, "max_count": Size(4096)},
    "lut_conv": _BANK | {"taps": _PLAIN_LANES},
    "count_conv": _BANK,
    "line_buffer": _RASTER | {"channels": _ANY},
    "aggregator": {"capacity": _ANY},
    "pipeline": _RASTER | {"pool": _ANY, "weights": _ANY, "arrangement": _ANY},
    "conv_layer": _RASTER
    | _BANKS
    | {"input_lanes": _ANY}
    | dict.fromkeys(("channels", "kernels", "groups", "parallel"), Size(64, 64))
    | {"weights": _ANY, "arrangement": _ANY},
    "dense_layer": {"inputs": _STEP, "outputs": _STEP, "input_lanes": _ANY, "weights": _ANY}
    | {"output_lanes": _LANES, "parallel": _PLAIN_LANES, **_BANKS},
    "pool_layer": _RASTER | {"channels": _PLAIN_LANES, "lanes": _PLAIN_LANES},
    "event_pool_layer": _RASTER | {"channels": _PLAIN_LANES, "lanes": _PLAIN_LANES},
    "event_conv_layer": _RASTER
    | dict.fromkeys(("channels", "kernels", "groups", "parallel", "output_lanes"), Size(64, 64))
    | {"weights": _ANY, "banks": _ANY, "max_input": Size(256)},
    "event_dense_layer": {"inputs": _STEP, "outputs": _STEP, "weights": _ANY}
    | {"output_lanes": _LANES, "parallel": _PLAIN_LANES, "max_input": Size(256)},
    "global_pool_layer": {"pixels": _STEP, "channels": _STEP, "lanes": _PLAIN_LANES},
    "delay_layer": {"size": _STEP, "lanes": _PLAIN_LANES, "delays": _ANY},
    "neuron_layer": {"neurons": _STEP, "lanes": Size(32, 32)},
    "event_neuron_layer": {"neurons": _STEP, "lanes": Size(32, 32)},
    "recurrent_layer": {"neurons": Size(64), "lanes": Size(32, 32), "parallel": Size(64, 64)}
    | {"weights": _ANY, **_BANKS},
    "scale_layer": {"size": _STEP, "lanes": Size(32, 32)},
    "slice_layer": {"size": _STEP, "start": _STEP, "outputs": _STEP, "lanes": _PLAIN_LANES},
    "repeat_layer": {"size": Size(1024), "steps": Size(1024), "lanes": _PLAIN_LANES},
    "readout_layer": {"size": _STEP, "lanes": _PLAIN_LANES},
    "network": _NETWORK,
    "fan_out_table": {"neurons": _STEP, "fan_out": _ANY, "table": _ANY},
    "merger": {"capacity": _ANY},
    "mesh": _GRID,
    "mesh_network": _GRID | _NETWORK,
}


def magnitude(value: Any) -> int:
    """A number's value, a pair's area, a list's length, or the taps of an arrangement."""
    if isinstance(value, str):
        return sum(int(size) for size in value.split("+") if size.isdigit())
    if isinstance(value, Collection):
        is_pair = isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[0], int)
        return prod(max(1, side) for side in value) if is_pair else len(value)
    return int(value or 0)


def reach(design: Design) -> Reach:
    values = [
        (magnitude(getattr(design.spec, name)), size)
        for name, size in SIZES.get(design.block.name, {}).items()
    ]
    if any(value > size.converted for value, size in values):
        return Reach.MODELLED
    is_long = any(value > size.simulated for value, size in values)
    return Reach.CONVERTED if is_long else Reach.SIMULATED
