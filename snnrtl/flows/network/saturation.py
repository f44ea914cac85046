"""Whether a saturation mattered: the same integer network runs again, with wider states."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.fixed_point import widest_state
from snnrtl.compiler.interface import Interface
from snnrtl.errors import InputError
from snnrtl.flows.network.evidence import run_integers
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.tb.common.arrays import Array

_MORE_SPIKES, _MOST_SPIKES = 1 << 8, 2**32 - 1


class Harm(NamedTuple):
    changed: Array  # for each sample
    verb: str
    remedy: str


def harm_of_saturation(
    network: NetworkSpec,
    interface: Interface,
    stream: Array,
    outputs: Array,
    keeps_states: bool,
    what_counts: Callable[[Array], Array] = lambda outputs: outputs,
) -> Harm | None:
    """None, if what counts of the outputs is the same where nothing is clipped.

    If it `keeps_states`, only the clipping of spike counts is in question.
    """
    widened = [_widened(layer, keeps_states) for layer in network.layers]
    wide, activity = run_integers(network, stream, widened)
    is_known = keeps_states or not any(each.saturations for each in activity)
    changed = (what_counts(wide) != what_counts(outputs)).reshape(len(stream), -1).any(axis=1)
    changed = changed if is_known else np.ones(len(stream), bool)
    if not changed.any():
        return None
    remedy = _remedy(network, interface, stream[changed], keeps_states)
    return Harm(changed, "changes" if is_known else "may change", remedy)


def _widened(layer: LayerSpec, keeps_state: bool) -> LayerSpec:
    if not isinstance(layer, NeuronLayerSpec):
        return layer
    bits = layer.state_bits if keeps_state else widest_state(layer.decay_bits)
    more = 1 if layer.cap_is_natural else _MORE_SPIKES
    with suppress(InputError):  # its sums would be too wide for the model
        return replace(layer, state_bits=bits, max_count=min(layer.max_count * more, _MOST_SPIKES))
    return layer


def _remedy(network: NetworkSpec, interface: Interface, stream: Array, keeps_states: bool) -> str:
    """It names the first layer that saturates; where states may, the first whose count does."""
    saturating = [
        (n, layer, found, layer.fire == "multi" and found.largest == layer.max_count)
        for n, found in enumerate(run_integers(network, stream)[1])
        if found.saturations and isinstance(layer := network.layers[n], NeuronLayerSpec)
    ]
    number, layer, found, is_count = min(saturating, key=lambda each: keeps_states and not each[3])
    if is_count and not layer.cap_is_natural:
        what, is_fixed = f"count at {layer.max_count:,}", interface.mode == "step"
    else:
        what = f"state at {layer.state_bits} bits"
        is_fixed = layer.state_bits == widest_state(layer.decay_bits)
    advice = "compile with --check data that is as long and as busy as this"
    if is_fixed:
        advice = "that is the most there is, so the network must stay calmer"
    elif interface.chose_state_bits and what.startswith("state"):
        advice = "raise --state-bits, or leave it out"
    return f"layer {number} saturates its {what}, {found.saturations:,} times; {advice}"
