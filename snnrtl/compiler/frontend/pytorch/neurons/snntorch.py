"""snnTorch's neurons."""

from dataclasses import replace

from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    STEPS_FIRST,
    Module,
    Neuron,
    UnsupportedNeuronError,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import Calling, Table, firing, refused, unknown


def _common(module: Module) -> Neuron:
    if module.inhibition:
        raise UnsupportedNeuronError(
            "has inhibition, which the hardware cannot do: each neuron fires by itself; use "
            "RLeaky with negative recurrent weights"
        )
    if module.state_quant:
        raise UnsupportedNeuronError(
            "has state_quant, whose levels the hardware does not keep; set it to False, and "
            "snnrtl chooses the state's width"
        )
    is_delayed = getattr(module, "reset_delay", True)
    resets = {
        "subtract": "subtract_next" if is_delayed else "subtract_owed",
        "zero": "value_next" if is_delayed else "value",
        "none": "none",
    }
    return Neuron(
        decay=module.beta.clamp(0, 1),
        threshold=module.threshold,
        fires=firing(module.spike_grad, "surrogate.atan()"),
        reset=resets[module.reset_mechanism],
        spike_size=module.graded_spikes_factor,
        recurrent=getattr(module, "recurrent", None),
    )


def _leaky(module: Module) -> Neuron:
    neuron = _common(module)
    if neuron.reset != "value_next":
        return neuron
    # It zeroes the potential just before the next input, so that input is kept.
    return replace(neuron, reset="value", returns=("spikes", "peak"), keeps={"mem": "peak"})


def _synaptic(module: Module) -> Neuron:
    return replace(_common(module), current_decay=module.alpha.clamp(0, 1))


def _rsynaptic(module: Module) -> Neuron:
    # It takes reset_delay=False, and does nothing with it.
    neuron = _synaptic(module)
    delayed = {"subtract_owed": "subtract_next", "value": "value_next"}
    return replace(neuron, reset=delayed.get(neuron.reset, neuron.reset))


def _lapicque(module: Module) -> Neuron:
    gain = module.time_step / module.C
    return replace(_common(module), gain=gain, decay=1 - gain / module.R)


def _state_leaky(module: Module) -> Neuron:
    if module.kernel_truncation_steps is not None:
        raise UnsupportedNeuronError(
            "has kernel_truncation_steps, and the hardware's leak has no end; set it to None"
        )
    return replace(
        _common(module),
        decay=(-1 / module.tau).exp(),
        threshold=module.threshold if module.output else None,
        reset="none",
        spike_size=module.graded_spikes_factor**2,  # it applies the factor twice
        weights=getattr(module, "linear", None),
        returns=("spikes", "potential") if module.output else ("potential",),
    )


def _leaky_parallel(module: Module) -> Neuron:
    from torch.nn.functional import linear

    rnn = module.rnn
    decay = rnn.weight_hh_l0.diagonal()
    if (rnn.weight_hh_l0 != decay.diag()).any() or (module.threshold < 0).any():
        raise UnsupportedNeuronError(
            "has weights between its potentials, or a threshold below 0, which the hardware "
            "cannot do; use weight_hh_enable=False, or RLeaky"
        )
    bias = (rnn.bias_ih_l0 + rnn.bias_hh_l0).detach() if rnn.bias else None
    return Neuron(
        decay=decay,
        threshold=module.threshold,
        fires=firing(module.spike_grad, "surrogate.atan()"),
        reset="none",
        floor=0.0,
        spike_size=module.graded_spikes_factor,
        weights=lambda x: linear(x, rnn.weight_ih_l0, bias),
    )


def _calling(module: Module) -> Calling:
    if hasattr(module, "rnn") or hasattr(module, "kernel_truncation_steps"):
        return Calling(STEPS_FIRST, records={"mem": "potential", "spk": "spikes"})
    roles = {"spk": "spikes", "syn": "state", "mem": "potential"}
    keeps = {name: role for name, role in roles.items() if hasattr(module, name)}
    returns = ("spikes", *(role for name, role in keeps.items() if name != "spk"))
    return Calling(returns=returns, keeps=keeps, records={"reset": "state"})


TABLE = Table(
    {
        "Leaky": _leaky,
        "RLeaky": _common,
        "Synaptic": _synaptic,
        "RSynaptic": _rsynaptic,
        "Lapicque": _lapicque,
        "StateLeaky": _state_leaky,
        "LeakyParallel": _leaky_parallel,
        **refused("has two synaptic currents", "Synaptic", "Alpha"),
        **refused("multiplies its state by gates", "RLeaky or RSynaptic", "SLSTM", "SConv2dLSTM"),
        **refused("fires on the change of its potential", "Leaky", "DeltaLeaky"),
        **refused("multiplies keys by values", "Leaky", "AssociativeLeaky"),
        **unknown("SpikingNeuron"),
    },
    _calling,
)
