"""Runs a float network step by step, as its framework does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import FloatLayer
from snnrtl.compiler.frontend.nodes import Floats
from snnrtl.compiler.operations import through
from snnrtl.models.execution import Samples


class FloatOutput(NamedTuple):
    values: Samples
    margins: Floats  # for each sample, the closest call of any neuron, in thresholds


def interpret(layers: Sequence[FloatLayer], inputs: Samples) -> Iterator[FloatOutput]:
    """The output of each layer in turn."""
    for layer in layers:
        output = _run(layer, inputs)
        inputs = output.values
        yield output


def _run(layer: FloatLayer, inputs: Samples) -> FloatOutput:
    (operations, _, feedback, *_), cells = layer.stage, layer.cells
    threshold, is_over = cells.threshold, np.greater if cells.fire == "above" else np.greater_equal
    drives = through(operations, inputs)
    if cells.bias_times > 1:
        drives = drives + (cells.bias_times - 1) * through(operations, 0 * inputs[:1, :1])
    outputs, margins = np.empty(drives.shape), np.full(len(drives), np.inf)
    potential = current = spikes = np.zeros(drives[:, 0].shape)
    unit = np.where(threshold, np.abs(threshold), 1)
    for step in range(drives.shape[1]):
        drive = drives[:, step] if feedback is None else drives[:, step] + through(feedback, spikes)
        drive = drive * cells.gain
        if cells.synapse_decay is not None:
            drive = current = cells.synapse_decay * current + drive
        owes = cells.reset in ("delayed", "subtract")
        owed = is_over(potential, threshold) * threshold if owes else 0
        potential = cells.decay * potential + drive + (cells.rest - owed)
        if cells.reset == "late":
            potential = np.where(spikes, cells.reset_value, potential)
        if cells.fire == "never":
            outputs[:, step] = potential + cells.offset
            continue
        if cells.fire == "multi":
            levels = np.maximum(potential / threshold, 0.5)
            spikes = np.minimum(np.floor(levels), cells.max_count)
            distance = np.abs(levels - np.rint(levels))
        else:
            spikes = is_over(potential, threshold).astype(float)
            distance = np.abs(potential - threshold) / unit
        # An exact tie comes out the same at any precision.
        margins = np.minimum(margins, distance.min(axis=1, where=distance > 0, initial=np.inf))
        if cells.reset == "value":
            potential = np.where(spikes, cells.reset_value, potential)
        elif cells.reset in ("soft", "subtract"):
            potential = potential - spikes * threshold + owed
        if cells.floor is not None:
            potential = np.maximum(potential, cells.floor)
        outputs[:, step] = spikes
    return FloatOutput(outputs, margins)
