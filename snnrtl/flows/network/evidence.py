"""What `--check` finds at each stage: the framework, floats, integers and the Verilog."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from snnrtl.flows.network.comparison import Comparison
from snnrtl.models.network import in_parts, trace
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.tb.common.arrays import Array


class Activity(NamedTuple):
    """Of one layer's output."""

    nonzero: float  # the share of its values
    largest: int
    saturations: int


@dataclass
class Evidence:
    comparisons: list[Comparison]
    remarks: list[str]
    confidence: str  # what so many samples show
    activity: list[Activity]
    verilog_samples: int = 0
    cycles_a_step: float = 0
    link_flits: dict[str, float] = field(default_factory=dict)  # in a step

    def lines(self) -> list[str]:
        verilog = (
            f"integer against Verilog: equal on the first {self.verilog_samples} "
            f"samples, at {self.cycles_a_step:,.0f} cycles a step"
            if self.verilog_samples
            else "integer against Verilog: not run"
        )
        compared = (each.describe() for each in self.comparisons)
        return [*self.remarks, *compared, self.confidence, verilog]


def run_integers(
    network: NetworkSpec, stream: Array, layers: Sequence[LayerSpec] | None = None
) -> tuple[Array, list[Activity]]:
    """With `layers` in the place of the network's own."""
    layers = layers or network.layers
    widest = max(stream.shape[2], *(layer.output.size for layer in layers))
    repeats = max(getattr(layer, "steps", 1) for layer in layers)
    outputs, totals = [], np.zeros((len(layers), 4), np.int64)
    for part in in_parts(len(stream), stream.shape[1] * repeats * widest):
        traced = trace(layers, stream[part], network.sources)
        for total, (values, saturations) in zip(totals, traced, strict=True):
            total += np.array([np.count_nonzero(values), values.size, 0, saturations])
            total[2] = max(total[2], int(values.max()), -int(values.min()))
        outputs.append(values)
    return np.concatenate(outputs), [
        Activity(nonzero / count, largest, saturations)
        for nonzero, count, largest, saturations in totals.tolist()
    ]
