"""Turns a description of a neuron into `Cells`, or says why the hardware cannot be that neuron."""

from collections.abc import Callable
from functools import partial

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.dynamics import MOST_SPIKES_A_STEP, MOST_SPIKES_FED_BACK
from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    RESETS,
    Neuron,
    Tensor,
    UnsupportedNeuronError,
    Values,
)
from snnrtl.compiler.layout import Form
from snnrtl.compiler.nodes import Floats
from snnrtl.spec.neuron_layer import MOST_GROWTH, SUBTRACTING


def floats(values: Values) -> Floats:
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    return np.asarray(values, np.float64)


def each_neuron(neuron: Neuron, field: str, form: Form) -> Floats:
    """A field's values, broadcast as PyTorch does, in the stream's order."""
    given = floats(getattr(neuron, field))
    if not np.isfinite(given).all():
        raise UnsupportedNeuronError(f"has NaN or infinity in its {field}; check the training")
    try:
        full = np.broadcast_to(given, (1,) * given.ndim + form.shape)
    except ValueError:
        raise UnsupportedNeuronError(
            f"has a {field} of shape {given.shape}, and its neurons have {form.shape}; "
            "give one value for all, for each channel or for each neuron"
        ) from None
    return form.layout.to_stream(full.flatten())


def _unsubtracted(neuron: Neuron) -> Floats | None:
    """What a spike must take off beyond the hardware's threshold, which counts from `start`."""
    if neuron.threshold is None or neuron.reset != "subtract":
        return None
    threshold = floats(neuron.threshold)
    wanted = threshold if neuron.subtracts is None else floats(neuron.subtracts)
    rest = wanted - (threshold - floats(neuron.start))
    return rest if rest.any() else None


def loop_of(neuron: Neuron) -> Callable[[Tensor], Tensor] | None:
    """What the spikes add to the next input. That is also how a spike takes off any amount."""
    rest = _unsubtracted(neuron)
    if rest is None:
        return neuron.recurrent
    scale = floats(neuron.gain) * floats(neuron.spike_size)
    others = neuron.current_decay, neuron.floor, neuron.adaptation_step
    if any(each is not None for each in others) or not scale.all():
        raise UnsupportedNeuronError(
            "starts above or below 0, or subtracts something other than its threshold; allowed: "
            "without a synaptic current, a floor or adaptation. Or reset it to a value"
        )
    factors = -rest * floats(neuron.decay) / scale

    def loop(spikes: Tensor) -> Tensor:
        own = spikes * spikes.new_tensor(factors)
        return own + neuron.recurrent(spikes) if neuron.recurrent else own

    return loop


def cells_of(neuron: Neuron, form: Form, emits: str, is_in_loop: bool) -> Cells:
    each = partial(each_neuron, neuron, form=form)
    start, decay = each("start"), _decay(neuron, "decay", form)
    has_current = neuron.current_decay is not None
    cells = Cells.passing(len(start))._replace(
        gain=each("gain"),
        decay=decay,
        synapse_decay=_decay(neuron, "current_decay", form) if has_current else None,
        current_is_late=has_current and neuron.current_is_late,
        rest=each("bias") - (1 - decay) * start,
        offset=start,
        floor=None if neuron.floor is None else each("floor") - start,
    )
    if neuron.threshold is None or (neuron.reset == "none" and emits != "spikes"):
        if cells.floor is None:
            return cells
        # Only a neuron that fires has a floor.
        return cells._replace(fire="above", threshold=np.ones_like(start), emits=emits)
    most = MOST_SPIKES_FED_BACK if is_in_loop or neuron.recurrent else MOST_SPIKES_A_STEP
    cells = cells._replace(
        fire="at" if neuron.fires == "multi" and neuron.max_spikes == 1 else neuron.fires,
        reset=RESETS[neuron.reset],
        emits=emits,
        threshold=each("threshold") - start,
        max_count=neuron.max_spikes or most,
        cap_is_natural=neuron.max_spikes is not None,
    )
    if cells.reset in ("value", "late"):
        cells = cells._replace(reset_value=each("reset_value") - start)
    if neuron.adaptation_step is not None:
        cells = cells._replace(
            adaptation_step=each("adaptation_step"),
            adaptation_decay=_decay(neuron, "adaptation_decay", form, most=1),
        )
    _check_firing(neuron, cells)
    return cells


def _decay(neuron: Neuron, field: str, form: Form, most: float = MOST_GROWTH) -> Floats:
    decay = each_neuron(neuron, field, form)
    if (is_outside := (decay < 0) | (decay > most)).any():
        raise UnsupportedNeuronError(
            f"has a {field} of {decay[is_outside][0]:g} a step; allowed: 0 to {most}. "
            "Keep its time constants longer than a step"
        )
    return decay


def _check_firing(neuron: Neuron, cells: Cells) -> None:
    is_multi = cells.fire == "multi"
    problems = {
        f"has a threshold of {cells.threshold.min():g} over its first potential; "
        "allowed: above 0, or one spike a step and a reset to a value": (
            (is_multi or cells.reset in SUBTRACTING) and (cells.threshold <= 0).any()
        ),
        "starts above or below 0; allowed: with one spike a step, and a reset in that step": (
            cells.offset.any() and (is_multi or cells.reset in ("delayed", "subtract"))
        ),
        "fires several times a step, and resets a step later; reset it in the same step": (
            is_multi and cells.reset in ("delayed", "subtract", "late")
        ),
        "has an adaptive threshold; allowed: with one spike a step, and a reset in that step": (
            cells.adaptation_step is not None
            and (is_multi or cells.reset not in ("soft", "value", "none"))
        ),
        "starts above or below 0, or subtracts something other than its threshold, so the "
        "hardware cannot give its potential after the reset; use its spikes": (
            cells.emits == "potentials" and _unsubtracted(neuron) is not None
        ),
    }
    for problem, is_so in problems.items():
        if is_so:
            raise UnsupportedNeuronError(problem)
