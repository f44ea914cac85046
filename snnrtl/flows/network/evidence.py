"""What `--check` finds at each stage: the framework, floats, integers and the Verilog."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from snnrtl.flows.network.comparison import Comparison
from snnrtl.flows.network.figures import Figures
from snnrtl.models.execution import INPUT
from snnrtl.models.network import in_parts, trace_in_spans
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
    figures: Figures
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
        return [*self.remarks, *compared, self.confidence, verilog, *self.figures.describe()]


def run_integers(
    network: NetworkSpec,
    stream: Array,
    layers: Sequence[LayerSpec] | None = None,
    watch: Callable[[int, Array, bool], None] = lambda *_: None,
) -> tuple[Array, list[Activity]]:
    """With `layers` in the place of the network's own.

    `watch` gets each source's number, some steps of its values, and whether they end the samples.
    """
    layers = layers or network.layers
    widest = max(stream.shape[2], *(layer.output.size for layer in layers))
    repeats = max(getattr(layer, "steps", 1) for layer in layers)
    outputs, totals = [], np.zeros((len(layers), 4), np.int64)
    for part in in_parts(len(stream), stream.shape[1] * repeats * widest):
        spans = []
        for span, traced in trace_in_spans(layers, stream[part], network.sources):
            is_last = span.stop >= stream.shape[1]
            watch(INPUT, stream[part, span], is_last)
            for n, (total, (values, saturations)) in enumerate(zip(totals, traced, strict=True)):
                total += np.array([np.count_nonzero(values), values.size, 0, saturations * is_last])
                total[2] = max(total[2], int(values.max()), -int(values.min()))
                watch(n, values, is_last)
            spans.append(values)
        outputs.append(np.concatenate(spans, axis=1))
    return np.concatenate(outputs), [
        Activity(nonzero / count, largest, saturations)
        for nonzero, count, largest, saturations in totals.tolist()
    ]
