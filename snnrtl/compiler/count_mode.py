"""Compressed integration for a whole network: each layer runs once, on spike counts."""

from collections.abc import Sequence

import numpy as np

from snnrtl.compiler.frontend.dynamics import FloatLayer

# Of neurons that fire several times a step.
MOST_SPIKES_A_STEP = 256  # on average, where no data shows how many
ROOM = 1.5  # over the largest count that the data shows


def on_counts(layers: Sequence[FloatLayer], steps: int) -> list[FloatLayer]:
    """A neuron gives floor(max(0, sum + T * bias) / threshold). Its leak is ignored.

    One that fires once a step gives at most T.
    """
    return [_counting(layer, steps) for layer in layers]


def sized_for(layers: Sequence[FloatLayer], largest: Sequence[float]) -> list[FloatLayer]:
    """Counts that have no limit of their own get just the bits for these, with room to spare."""
    sized = []
    for layer, seen in zip(layers, largest, strict=True):
        most = (1 << max(int(ROOM * seen), layer.cells.bias_times).bit_length()) - 1
        is_open = layer.cells.fire == "multi" and not layer.cells.cap_is_natural
        cells = layer.cells._replace(max_count=most) if is_open else layer.cells
        sized.append(layer._replace(cells=cells))
    return sized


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
    zeros, fires_once = np.zeros_like(gain), cells.fire in ("above", "at")
    counting = cells._replace(
        fire=fire,
        reset=reset,
        floor=None,
        max_count=steps * (1 if fires_once else MOST_SPIKES_A_STEP),
        cap_is_natural=fires_once,
        gain=gain,
        decay=zeros,
        synapse_decay=None,
        rest=cells.rest * steps,
        reset_value=zeros,
        bias_times=steps,
    )
    return layer._replace(cells=counting)
