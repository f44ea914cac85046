"""Compressed integration for a whole network: each layer runs once, on spike counts."""

from collections.abc import Sequence

import numpy as np

from snnrtl.compiler.dynamics import FloatLayer


def on_counts(layers: Sequence[FloatLayer], steps: int) -> list[FloatLayer]:
    """A neuron gives min(T, floor(max(0, sum + T * bias) / threshold)). Its leak is ignored."""
    return [_counting(layer, steps) for layer in layers]


def _counting(layer: FloatLayer, steps: int) -> FloatLayer:
    cells, gain = layer.cells, layer.cells.gain
    if layer.stage.feedback is not None:
        raise layer.node.refusal("is recurrent, and count mode has no steps; use --mode step")
    if cells.synapse_decay is not None:
        if (cells.synapse_decay >= 1).any():
            raise layer.node.refusal("has a current that never decays; use --mode step")
        # All that a spike delivers while its current lasts.
        gain = gain / (1 - cells.synapse_decay)
    if cells.fire != "never" and (cells.threshold <= 0).any():
        raise layer.node.refusal("has a threshold of 0 or less; use --mode step")
    fire, reset = ("never", "none") if cells.fire == "never" else ("multi", "soft")
    zeros = np.zeros_like(gain)
    counting = cells._replace(
        fire=fire,
        reset=reset,
        floor=None,
        max_count=steps,
        gain=gain,
        decay=zeros,
        synapse_decay=None,
        rest=cells.rest * steps,
        reset_value=zeros,
        bias_times=steps,
    )
    return layer._replace(cells=counting)
