"""Sinabs's neurons. IAF, ExpLeak and the Squeeze and Recurrent forms derive from these two."""

from dataclasses import replace

from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    FOLDED,
    SAMPLES_FIRST,
    Module,
    Neuron,
    UnsupportedNeuronError,
    Values,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import (
    DESCRIBE_IT,
    Calling,
    Table,
    unknown,
)

_FIRINGS = {"SingleSpike": "at", "MultiSpike": "multi", "MaxSpike": "multi"}


def _name(function: object) -> str:
    """Of a class or an instance; or of the class of Sinabs's that it derives from."""
    ancestors = (function if isinstance(function, type) else type(function)).__mro__
    return next((each.__name__ for each in ancestors if each.__module__.startswith("sinabs.")), "")


def _lif(module: Module, threshold: Values = None) -> Neuron:
    decay, current_decay = module.alpha_mem_calculated, module.alpha_syn_calculated
    gain = 1 - decay if module.norm_input else 1
    connect = getattr(module, "rec_connect", None)
    neuron = Neuron(
        decay=decay,
        gain=gain if current_decay is None else gain * current_decay,
        current_decay=current_decay,
        threshold=None,
        floor=module.min_v_mem,
        recurrent=None if connect is None else lambda spikes: connect(spikes).reshape(spikes.shape),
        recurrent_skips_first_step=True,
    )
    if not module.spike_fn:
        if connect is not None:
            raise UnsupportedNeuronError("feeds back its potential; give it a spike_fn")
        return replace(neuron, returns=("peak",))
    if _name(module.spike_fn) not in _FIRINGS:
        raise UnsupportedNeuronError(
            f"has a spike_fn that snnrtl does not know; use {', '.join(_FIRINGS)}, or {DESCRIBE_IT}"
        )
    neuron = replace(
        neuron,
        threshold=module.spike_threshold if threshold is None else threshold,
        fires=_FIRINGS[_name(module.spike_fn)],
        max_spikes=getattr(module.spike_fn, "max_num_spikes_per_bin", None),
    )
    return _with_reset(neuron, module.reset_fn)


def _with_reset(neuron: Neuron, reset: Module) -> Neuron:
    if _name(reset) == "MembraneSubtract":
        return replace(neuron, subtracts=reset.subtract_value)
    if _name(reset) != "MembraneReset":
        raise UnsupportedNeuronError(
            "has a reset_fn that snnrtl does not know; use MembraneSubtract or MembraneReset, "
            f"or {DESCRIBE_IT}"
        )
    # Its reset_value is added after every step, with or without a spike.
    added = reset.reset_value
    floor = None if neuron.floor is None else neuron.floor - added
    return replace(neuron, reset="value", start=-added, bias=neuron.decay * added, floor=floor)


def _alif(module: Module) -> Neuron:
    neuron, kept = _lif(module, module.b0), module.alpha_adapt_calculated
    return replace(
        neuron,
        # Unlike LIF, it keeps its current as normalised.
        current_decay=None if neuron.current_decay is None else neuron.gain,
        adaptation_step=module.adapt_scale * (1 - kept),
        adaptation_decay=kept,
    )


def _calling(module: Module) -> Calling:
    is_shifted = getattr(getattr(module, "reset_fn", None), "reset_value", 0)
    potential = "state" if is_shifted else "potential"
    # The recurrent and adaptive layers overwrite each step's recording in the next step.
    is_recorded = not hasattr(module, "rec_connect") and not hasattr(module, "b0")
    others = ("i_syn", "b", "spike_threshold")
    return Calling(
        time=FOLDED if hasattr(module, "num_timesteps") else SAMPLES_FIRST,
        keeps={name: potential if name == "v_mem" else "state" for name in module._buffers},
        records={
            "recordings.v_mem": potential if is_recorded else "state",
            **{f"recordings.{name}": "state" for name in others},
            "firing_rate": "state",
        },
    )


TABLE = Table({"LIF": _lif, "ALIF": _alif, **unknown("StatefulLayer")}, _calling)
