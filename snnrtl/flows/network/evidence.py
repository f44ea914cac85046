"""What `--check` finds at each stage: the framework, floats, integers and the Verilog."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from snnrtl.flows.network.rasters import Raster
from snnrtl.models.network import in_parts, trace
from snnrtl.spec.layer import LayerSpec
from snnrtl.tb.common.arrays import Array


class Activity(NamedTuple):
    """Of one layer's output."""

    nonzero: float  # the share of its values
    largest: int
    saturations: int


class Comparison(NamedTuple):
    """Of one stage with the one before it."""

    title: str
    samples: int
    same_counts: int
    same_predictions: int
    accuracy_before: float | None  # in per cent
    accuracy: float | None
    error: float | None  # in per cent, for a single output, which predicts no class

    def describe(self) -> str:
        text = f"{self.title}: {self.same_counts} of {self.samples} samples have the same counts"
        if self.error is not None:
            return f"{text}; the output is off by {self.error:.1f} %"
        text += f", {self.same_predictions} the same prediction"
        if self.accuracy is None or self.accuracy_before is None:
            return text
        return f"{text}; accuracy {self.accuracy_before:.1f} % to {self.accuracy:.1f} %"

    @property
    def loss(self) -> float:
        """Points of accuracy; with no labels, the per cent of predictions that changed."""
        if self.error is not None:
            return self.error
        if self.accuracy is None or self.accuracy_before is None:
            return 100 * (1 - self.same_predictions / self.samples)
        return self.accuracy_before - self.accuracy

    @property
    def loss_unit(self) -> str:
        if self.error is not None:
            return "% of its output"
        return "% of the predictions" if self.accuracy is None else "points of accuracy"


@dataclass
class Evidence:
    comparisons: list[Comparison] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    activity: list[Activity] = field(default_factory=list)
    rasters: list[Raster] = field(default_factory=list)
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
        return [*self.remarks, *(each.describe() for each in self.comparisons), verilog]


def accuracy(counts: Array, labels: Array | None) -> float | None:
    """In per cent. Of equal counts, the lowest output wins."""
    return None if labels is None else 100 * float((counts.argmax(axis=1) == labels).mean())


def compare(title: str, before: Array, after: Array, labels: Array | None) -> Comparison:
    # Potentials are real numbers; counts that differ do so by 1 or more.
    allowed = 0.01 * np.abs(before).max() * bool((before % 1).any())
    error = 100 * float(np.abs(before - after).sum() / (np.abs(before).sum() or 1))
    return Comparison(
        title,
        len(before),
        int((np.abs(before - after) <= allowed).all(axis=1).sum()),
        int((before.argmax(axis=1) == after.argmax(axis=1)).sum()),
        accuracy(before, labels),
        accuracy(after, labels),
        error if before.shape[1] == 1 else None,
    )


def run_integers(layers: Sequence[LayerSpec], stream: Array) -> tuple[Array, list[Activity]]:
    widest = max(stream.shape[2], *(layer.given.size for layer in layers))
    outputs, totals = [], np.zeros((len(layers), 3), np.int64)
    for part in in_parts(len(stream), stream.shape[1] * widest):
        for total, (values, saturations) in zip(totals, trace(layers, stream[part]), strict=True):
            total += np.array([np.count_nonzero(values), 0, saturations])
            total[1] = max(total[1], values.max(), -values.min())
        outputs.append(values)
    steps = stream.shape[0] * stream.shape[1]
    return np.concatenate(outputs), [
        Activity(nonzero / (steps * layer.given.size), largest, saturations)
        for layer, (nonzero, largest, saturations) in zip(layers, totals.tolist(), strict=True)
    ]
