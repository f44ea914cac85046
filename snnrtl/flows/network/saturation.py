"""Whether a saturation mattered: the same integer network runs again, with wider states."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from snnrtl.compiler.fixed_point import widest_state
from snnrtl.compiler.interface import Interface
from snnrtl.errors import InputError
from snnrtl.flows.network.evidence import run_integers
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.tb.common.arrays import Array

_MORE_SPIKES, _MOST_SPIKES = 1 << 8, 2**32 - 1


def unsaturated(layers: Sequence[LayerSpec], stream: Array, keeps_states: bool) -> Array | None:
    """The outputs where nothing is clipped; or None, if even the widest layers clip.

    If it `keeps_states`, only counts are widened.
    """
    outputs, activity = run_integers([_widened(layer, keeps_states) for layer in layers], stream)
    return outputs if keeps_states or not any(each.saturations for each in activity) else None


def _widened(layer: LayerSpec, keeps_state: bool) -> LayerSpec:
    if not isinstance(layer, NeuronLayerSpec):
        return layer
    bits = layer.state_bits if keeps_state else widest_state(layer.decay_bits)
    more = 1 if layer.cap_is_natural else _MORE_SPIKES
    with suppress(InputError):  # its sums would be too wide for the model
        return replace(layer, state_bits=bits, max_count=min(layer.max_count * more, _MOST_SPIKES))
    return layer


def remedy(layers: Sequence[LayerSpec], stream: Array, interface: Interface) -> str:
    """It names the first layer that saturates."""
    activity = run_integers(layers, stream)[1]
    number, found = next(each for each in enumerate(activity) if each[1].saturations)
    layer = layers[number]
    assert isinstance(layer, NeuronLayerSpec)
    if layer.fire == "multi" and found.largest == layer.max_count and not layer.cap_is_natural:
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
