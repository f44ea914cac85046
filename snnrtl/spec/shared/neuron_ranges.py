"""The values that a neuron's states can take, by its rules. They set the widths of its lane,
and say when it is at rest.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from snnrtl.spec.values import span

if TYPE_CHECKING:
    from snnrtl.spec.neuron_layer import NeuronLayerSpec

_ZERO = range(1)


class Reach(NamedTuple):
    """Of one state."""

    summed: range  # before it saturates
    kept: range  # for the next step


def _joined(*ranges: range) -> range:
    return span(min(each[0] for each in ranges), max(each[-1] for each in ranges))


def _added(*ranges: range) -> range:
    return span(sum(each[0] for each in ranges), sum(each[-1] for each in ranges))


def clipped(values: range, limits: range) -> range:
    return span(*(min(max(end, limits[0]), limits[-1]) for end in (values[0], values[-1])))


def _decayed(spec: "NeuronLayerSpec", values: range, decay: str) -> range:
    """`values` include zero."""
    factor, bits = spec.extents[decay][-1], spec.decay_bits
    return span(*(end * factor + (1 << bits >> 1) >> bits for end in (values[0], values[-1])))


def _closed(step: Callable[[range], Reach]) -> Reach:
    """A range that no step leaves. Only its width matters, so its ends grow by powers of two."""
    kept = _ZERO
    while (reached := _joined(kept, step(kept).kept)) != kept:
        low, high = reached[0], reached[-1]
        kept = span(-(1 << (~low).bit_length()) * (low < 0), (1 << high.bit_length()) - 1)
    summed, kept = step(_joined(step(kept).kept, _ZERO))
    return Reach(summed, _joined(kept, _ZERO))


def _drive(spec: "NeuronLayerSpec") -> range:
    inputs = span(spec.min_input << spec.fraction_bits, spec.max_input << spec.fraction_bits)
    return _added(inputs, spec.extents["bias"])


def currents(spec: "NeuronLayerSpec") -> Reach:
    def step(old: range) -> Reach:
        summed = _added(_decayed(spec, old, "synapse_decay"), _drive(spec))
        return Reach(summed, clipped(summed, spec.state_range))

    return _closed(step)


def _after_firing(spec: "NeuronLayerSpec", peak: range) -> range:
    """A potential that fires is left at zero or more, unless the reset gives it a value."""
    extents, low, high = spec.extents, peak[0], peak[-1]
    quiet = extents["threshold"][-1] - (spec.fire != "above")
    if spec.reset in ("soft", "subtract"):
        low = min(low, 0)
    if spec.reset == "subtract":
        high = max(high, 2 * extents["threshold"][-1])
    elif (spec.reset == "value" or spec.fire == "multi") and not spec.adaptation_step:
        high = max(low, min(high, quiet))
    values = span(low, high)
    if spec.reset in ("value", "late"):
        values = _joined(values, extents["reset_value"])
    if floor := extents.get("floor"):
        values = span(max(values[0], floor[0]), max(values[-1], floor[-1]))
    return values


def potentials(spec: "NeuronLayerSpec") -> Reach:
    drive = _added(
        currents(spec).kept if spec.synapse_decay else _drive(spec), spec.extents["rest"]
    )

    def step(old: range) -> Reach:
        decayed = _decayed(spec, old, "decay")
        if spec.reset in ("delayed", "subtract"):
            # Only a potential above zero owes a threshold.
            decayed = _joined(decayed, span(-spec.extents["threshold"][-1], 0))
        summed = _added(decayed, drive)
        return Reach(summed, _after_firing(spec, clipped(summed, spec.state_range)))

    return _closed(step)


def _unchanged_by(spec: "NeuronLayerSpec", decay: str) -> range:
    """The states so small that rounding swallows their decay."""
    one, most = 1 << spec.decay_bits, 1 << spec.state_bits
    half, (low, high) = one >> 1, (-most, most)
    if leak := max(0, one - spec.extents[decay][0]):
        low, high = -((one - half - 1) // leak), half // leak
    if growth := max(0, spec.extents[decay][-1] - one):
        low, high = max(low, -(half // growth)), min(high, (one - half - 1) // growth)
    return span(low, high)


def calm(spec: "NeuronLayerSpec") -> dict[str, range]:
    """Of each state that can change, or show, without input: the values in which it does not."""
    found = {
        "potential": _unchanged_by(spec, "decay") if spec.gives_spikes else _ZERO,
        "current": _ZERO,
    }
    if "adaptation" in spec.states:
        found["adaptation"] = _unchanged_by(spec, "adaptation_decay")
    return {
        name: values
        for name, values in found.items()
        if name in spec.states and _joined(values, spec.states[name]) != values
    }


def _can_fire(spec: "NeuronLayerSpec", potential: int) -> bool:
    return spec.fire != "never" and potential >= spec.extents["threshold"][0] + (
        spec.fire == "above"
    )


def spike_stirs(spec: "NeuronLayerSpec") -> bool:
    """After a spike, a neuron may change or fire again without input."""
    if "adaptation" in spec.states:
        return True
    if spec.fire == "never" or "potential" not in spec.states:
        return False
    if spec.reset == "value":
        return _can_fire(spec, spec.extents["reset_value"][-1])
    return spec.fire != "multi"


def never_rests(spec: "NeuronLayerSpec") -> bool:
    """Even at a sample's start, a neuron may change or fire without input."""
    return any(spec.bias) or any(spec.rest) or max(spec.floor or [0]) > 0 or _can_fire(spec, 0)
