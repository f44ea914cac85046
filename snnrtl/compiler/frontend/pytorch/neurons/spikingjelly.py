"""SpikingJelly's neurons."""

from dataclasses import replace

from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    ONE_STEP,
    STEPS_FIRST,
    Module,
    Neuron,
    Values,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import Calling, Table, firing, unknown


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


def _non_spiking(module: Module) -> Neuron:
    leak = 1 / module.tau if hasattr(module, "tau") else 0
    return Neuron(threshold=None, decay=1 - leak, gain=leak or 1)


def _calling(module: Module) -> Calling:
    if not hasattr(module, "_memories"):
        # The non-spiking nodes' loop and readout are plain PyTorch, and are traced.
        method = "neuronal_charge" if hasattr(module, "decode") else "forward"
        return Calling(keeps={"v": "potential"}, method=method)
    return Calling(
        time=STEPS_FIRST if module.step_mode == "m" else ONE_STEP,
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
        "NonSpikingIFNode": _non_spiking,
        "NonSpikingLIFNode": _non_spiking,
        **unknown("BaseNode", "SimpleBaseNode", "NonSpikingBaseNode"),
    },
    _calling,
)
