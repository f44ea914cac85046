"""SpikingJelly's neurons."""

import math
from dataclasses import replace

from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    ONE_STEP,
    STEPS_FIRST,
    Module,
    Neuron,
    UnsupportedNeuronError,
    Values,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import Calling, Table, firing, refused, unknown


def _integrating(module: Module) -> Neuron:
    is_soft = module.v_reset is None
    return Neuron(
        threshold=module.v_threshold,
        fires=firing(module.surrogate_function, "a surrogate function with spiking=True"),
        reset="subtract" if is_soft else "value",
        reset_value=0.0 if is_soft else module.v_reset,
        start=module._memories_rv["v"],
    )


def _leaking(module: Module, leak: Values) -> Neuron:
    neuron = _integrating(module)
    gain = leak if module.decay_input else 1.0
    return replace(neuron, decay=1 - leak, gain=gain, bias=leak * neuron.reset_value)


def _lif(module: Module) -> Neuron:
    return _leaking(module, 1 / module.tau)


def _cuba_lif(module: Module) -> Neuron:
    return replace(_integrating(module), decay=module.v_decay, current_decay=module.c_decay)


def _klif(module: Module) -> Neuron:
    neuron, k = _lif(module), module.k
    if k <= 0 or neuron.reset_value < 0:
        raise UnsupportedNeuronError("has a k or a v_reset below 0; use LIFNode")
    if module.scale_reset:
        return replace(neuron, threshold=module.v_threshold / k, floor=0.0)
    return replace(
        neuron, decay=k * neuron.decay, gain=k * neuron.gain, bias=k * neuron.bias, floor=0.0
    )


def _activation_aware(module: Module) -> Neuron:
    return replace(
        _integrating(module),
        threshold=module.v_threshold - module.v_offset,
        subtracts=module.v_threshold,
        channel_axis=module.channel_dim,
    )


def _dsr_if(module: Module) -> Neuron:
    size = module.v_threshold.clamp(min=module.v_threshold_lower_bound)
    return Neuron(threshold=module.alpha * size, fires="at", subtracts=size, spike_size=size)


def _dsr_lif(module: Module) -> Neuron:
    neuron, decay = _dsr_if(module), math.exp(-module.delta_t / module.tau)
    return replace(
        neuron, decay=decay, gain=1 - decay, spike_size=neuron.spike_size / module.delta_t
    )


def _non_spiking(module: Module) -> Neuron:
    leak = 1 / module.tau if hasattr(module, "tau") else 0
    return Neuron(threshold=None, decay=1 - leak, gain=leak or 1)


def _calling(module: Module) -> Calling:
    if not hasattr(module, "_memories"):
        # The non-spiking nodes' loop and readout are plain PyTorch, and are traced.
        method = "neuronal_charge" if hasattr(module, "decode") else "forward"
        return Calling(keeps={"v": "potential"}, method=method)
    return Calling(
        time=STEPS_FIRST if getattr(module, "step_mode", "s") == "m" else ONE_STEP,
        keeps={name: "potential" if name == "v" else "state" for name in module._memories},
        records={"v_seq": "potential"},
    )


TABLE = Table(
    {
        "IFNode": _integrating,
        "SimpleIFNode": _integrating,
        "HalfThresholdIFNode": _integrating,
        "LIFNode": _lif,
        "SimpleLIFNode": _lif,
        "ParametricLIFNode": lambda module: _leaking(module, module.w.sigmoid()),
        "CUBALIFNode": _cuba_lif,
        "KLIFNode": _klif,
        "ActivationAwareIFNode": _activation_aware,
        "DSRIFNode": _dsr_if,
        "DSRLIFNode": _dsr_lif,
        "NonSpikingIFNode": _non_spiking,
        "NonSpikingLIFNode": _non_spiking,
        **refused("squares its potential", "LIFNode", "IzhikevichNode", "QIFNode"),
        **refused("has an exponential term", "LIFNode", "EIFNode"),
        **refused("oscillates", "CUBALIFNode", "RAFNode"),
        **refused("has gates", "ParametricLIFNode", "GatedLIFNode", "ComplementaryLIFNode"),
        **refused("gives a function of its potential", "LIFNode", "LIAFNode"),
        **refused("rounds its potential to the nearest count", "LIFNode", "ILIFNode"),
        **refused("normalises its potential", "BatchNorm before a LIFNode", "MPBNBaseNode"),
        **refused("has weights between steps", "LIFNode", "PSN", "MaskedPSN", "SlidingPSN"),
        **refused("has a threshold for each step", "IFNode", "FewSpikeNode"),
        **refused(
            "fires negative spikes", "IFNode", "TernaryIFNode", "TernaryLIFNode", "STBIFNode"
        ),
        **refused("adds noise", "CUBALIFNode", "NoisyBaseNode", "NoisyNonSpikingBaseNode"),
        **refused("multiplies its input by its state", "NonSpikingLIFNode", "SynapseFilter"),
        **refused(
            "multiplies its state by gates",
            "LinearRecurrentContainer",
            *(f"Spiking{kind}{form}" for kind in ("LSTM", "GRU") for form in ("", "Cell")),
        ),
        **unknown("FlexSN", "ILCBaseNode", "BaseNode", "SimpleBaseNode", "NonSpikingBaseNode"),
    },
    _calling,
)
