"""The pass that gives each convolution its engine: lookup units, or events and accumulators."""

from contextlib import suppress
from dataclasses import replace

from snnrtl.compiler.pace import (
    LEAST_ACCUMULATORS,
    Goal,
    accumulators_for,
    budgets,
    radixes,
    summing_cycles,
)
from snnrtl.errors import InputError
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.network import NetworkSpec

WEIGHTS_FOR_AN_ACCUMULATOR = 16  # so many weights in tables are worth replacing by one


def choose_engines(network: NetworkSpec, goal: Goal) -> NetworkSpec:
    """Each engine is left at its narrowest, for `fold` to widen."""
    layers = [
        _with_engine(layer, own.goal, own.pace) if isinstance(layer, ConvLayerSpec) else layer
        for layer, own in zip(network.layers, budgets(network, goal), strict=True)
    ]
    return replace(network, layers=tuple(layers), queues=None)


def _with_engine(conv: ConvLayerSpec, goal: Goal, pace: float) -> ConvLayerSpec:
    if not radixes(conv):
        return conv
    # In memory, a kernel has weights for the channels of every group, and they may be too many.
    if goal.engine == "events" or (goal.engine is None and conv.groups == 1):
        with suppress(InputError):
            on_events = replace(conv, parallel=1)
            if goal.engine or _is_cheaper(on_events, goal, pace):
                return on_events
    return replace(conv, parallel=None, packing=goal.packing)


def _is_cheaper(conv: ConvLayerSpec, goal: Goal, pace: float) -> bool:
    """Whether accumulators keep the pace, and cost less than tables."""
    dense, windows = conv.on_events, conv.raster.windows
    assert dense
    size = accumulators_for(dense, goal, 1, pace / windows)
    is_smaller = conv.rows.size > WEIGHTS_FOR_AN_ACCUMULATOR * (size + LEAST_ACCUMULATORS)
    return is_smaller and windows * summing_cycles(dense, goal, size) <= pace
