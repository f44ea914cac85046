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

_OUT_OF_REACH = 1e6
_UNUSUAL_SUBTRACTION = (
    "resets by subtraction, and starts away from 0 or subtracts something other than its threshold"
)


def floats(values: Values) -> Floats:
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    return np.asarray(values, np.float64)


def _field(neuron: Neuron, field: str, axes: int) -> Floats:
    """Ready to broadcast over a step that has this many axes, the samples' included."""
    given = floats(getattr(neuron, field))
    if neuron.channel_axis is None or given.ndim != 1:
        return given
    return given.reshape(-1, *[1] * (axes - 1 - neuron.channel_axis % axes))


def each_neuron(neuron: Neuron, field: str, form: Form) -> Floats:
    """A field's values, broadcast as PyTorch does, in the stream's order."""
    given = _field(neuron, field, 1 + len(form.shape))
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


def _resets_by_loop(neuron: Neuron) -> bool:
    """The hardware's reset takes off the distance from `start` to the threshold. For any other
    subtraction, the spikes are fed back as inhibition."""
    if neuron.threshold is None or neuron.reset != "subtract" or _never_resets(neuron):
        return False
    own = floats(neuron.threshold) - floats(neuron.start)
    return bool((floats(getattr(neuron, _subtracted(neuron))) != own).any())


def _never_resets(neuron: Neuron) -> bool:
    """A threshold out of reach is a common way to make a readout."""
    return neuron.reset == "none" or bool((floats(neuron.threshold) >= _OUT_OF_REACH).all())


def _fire(neuron: Neuron) -> str:
    return "at" if neuron.fires == "multi" and neuron.max_spikes == 1 else neuron.fires


def _subtracted(neuron: Neuron) -> str:
    return "threshold" if neuron.subtracts is None else "subtracts"


def loop_of(neuron: Neuron) -> Callable[[Tensor], Tensor] | None:
    """What the spikes add to the next step's input."""
    if not _resets_by_loop(neuron):
        return neuron.recurrent
    import torch

    amount = _subtracted(neuron)
    may_reach_floor = neuron.floor is not None and (
        (floats(neuron.floor) > 0).any()
        or (floats(getattr(neuron, amount)) > floats(neuron.threshold)).any()
    )
    has_more_state = neuron.current_decay is not None or neuron.adaptation_step is not None
    if may_reach_floor or has_more_state or not floats(neuron.gain).all():
        raise UnsupportedNeuronError(
            f"{_UNUSUAL_SUBTRACTION}; allowed: without a synaptic current, adaptation, or a floor "
            "that a reset can reach. Or reset it to a value"
        )

    def loop(spikes: Tensor) -> Tensor:
        each = partial(_field, neuron, axes=spikes.ndim)
        # Neurons that fire several times always subtract their threshold themselves.
        missing = each(amount) - each("threshold") * (_fire(neuron) == "multi")
        factors = -missing * each("decay") / (each("gain") * each("spike_size"))
        own = spikes * torch.tensor(factors, dtype=spikes.dtype)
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
    if neuron.threshold is None or (emits != "spikes" and _never_resets(neuron)):
        if cells.floor is None:
            return cells
        # Only a neuron that fires has a floor.
        return cells._replace(fire="above", threshold=np.ones_like(start), emits=emits)
    is_multi = _fire(neuron) == "multi"
    most = MOST_SPIKES_FED_BACK if is_in_loop or loop_of(neuron) else MOST_SPIKES_A_STEP
    cells = cells._replace(
        fire=_fire(neuron),
        reset="none" if _resets_by_loop(neuron) and not is_multi else RESETS[neuron.reset],
        emits=emits,
        threshold=each("threshold") - start,
        max_count=neuron.max_spikes or most,
        # Past its limit, the hardware's subtraction drops what the module keeps: a saturation.
        cap_is_natural=neuron.max_spikes is not None and neuron.reset == "value",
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
        "starts away from 0; allowed: with one spike a step, and a reset in that step": (
            cells.offset.any() and (is_multi or cells.reset in ("delayed", "subtract"))
        ),
        "fires several times a step; allowed: with a reset in that step": (
            is_multi and cells.reset not in ("soft", "value")
        ),
        "has an adaptive threshold; allowed: with one spike a step, and a reset in that step": (
            cells.adaptation_step is not None
            and (is_multi or cells.reset not in ("soft", "value", "none"))
        ),
        f"{_UNUSUAL_SUBTRACTION}, so the hardware has no potential after the reset to give; "
        "use its spikes": (cells.emits == "potentials" and _resets_by_loop(neuron)),
    }
    for problem, is_so in problems.items():
        if is_so:
            raise UnsupportedNeuronError(problem)
