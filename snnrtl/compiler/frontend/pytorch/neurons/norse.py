"""Norse's neurons. A cell takes a step, and the class without `Cell` in its name a sequence."""

from collections.abc import Callable
from dataclasses import replace

from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    ONE_STEP,
    REPEATED,
    STEPS_FIRST,
    Describe,
    Module,
    Neuron,
    Tensor,
    UnsupportedNeuronError,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import Calling, Table, firing, refused, unknown

_RESETS = {"reset_value": "value", "reset_subtract": "subtract"}


def _linear(module: Module, name: str) -> Callable[[Tensor], Tensor] | None:
    from torch.nn.functional import linear

    return (lambda x: linear(x, getattr(module, name))) if hasattr(module, name) else None


def _integrator(module: Module) -> Neuron:
    p, dt = module.p, module.dt
    leak = dt * p.tau_mem_inv
    return Neuron(
        decay=1 - leak,
        gain=leak,
        bias=leak * p.v_leak,
        start=p.v_leak,
        current_decay=1 - dt * p.tau_syn_inv if hasattr(p, "tau_syn_inv") else None,
        threshold=None,
        weights=_linear(module, "input_weights"),
        recurrent=_linear(module, "recurrent_weights"),
    )


def _firing(module: Module, neuron: Neuron) -> Neuron:
    from norse.torch.functional.threshold import threshold

    p = module.p
    reset = getattr(p.reset_method, "__name__", "") if hasattr(p, "reset_method") else "reset_value"
    if reset not in _RESETS:
        raise UnsupportedNeuronError(
            "has a reset_method that snnrtl does not know; use reset_value or reset_subtract"
        )
    fires = firing(lambda distance: threshold(distance, p.method, p.alpha), 'method="super"')
    return replace(
        neuron, threshold=p.v_th, fires=fires, reset=_RESETS[reset], reset_value=p.v_reset
    )


def _lif(module: Module) -> Neuron:
    return _firing(module, _integrator(module))


def _iaf(module: Module) -> Neuron:
    return _firing(module, Neuron(start=module.p.v_reset))


def _lsnn(module: Module) -> Neuron:
    kept = 1 - module.dt * module.p.tau_adapt_inv
    return replace(
        _lif(module),
        current_is_late=True,
        adaptation_step=module.p.beta * kept,
        adaptation_decay=kept,
    )


def _encoder(module: Module) -> Neuron:
    return replace(_lif(module), current_decay=None, start=0.0)


def _exp_filter(module: Module) -> Neuron:
    return Neuron(decay=module.parameter, threshold=None, weights=module.linear, time=STEPS_FIRST)


def _calling(module: Module) -> Calling:
    output = "spikes" if hasattr(getattr(module, "p", None), "v_th") else "potential"
    fed_back = ("spikes",) if hasattr(module, "recurrent_weights") else ()
    time = STEPS_FIRST if hasattr(module, "record_states") else ONE_STEP
    return Calling(
        time=REPEATED if hasattr(module, "seq_length") else time,
        returns=(output, *fed_back, "potential"),
    )


def _forms(name: str) -> list[str]:
    return [name + form for form in ("", "Cell", "Recurrent", "RecurrentCell")]


_BUILT: dict[str, Describe] = {
    "LIF": _lif,
    "LIFBox": _lif,
    "IAF": _iaf,
    "LSNN": _lsnn,
    "LI": _integrator,
    "LIBox": _integrator,
    "LILinear": _integrator,
}

TABLE = Table(
    {
        **{form: describe for name, describe in _BUILT.items() for form in _forms(name)},
        "ConstantCurrentLIFEncoder": _encoder,
        "ExpFilter": _exp_filter,
        **refused("squares its potential", "LIF or LSNN", *_forms("Izhikevich")),
        **refused("has an exponential term", "LIF", *_forms("LIFEx")),
        **refused("has an exponential term", "LSNN", *_forms("LIFAdEx"), *_forms("LIFAdExRefrac")),
        **refused("has a refractory period", "LIF or LSNN", *_forms("LIFRefrac")),
        **refused("couples compartments", "LIFRecurrent", *_forms("LIFMC"), *_forms("LIFMCRefrac")),
        **refused("multiplies its potential by conductances", "LIFRecurrentCell", "CobaLIFCell"),
        **refused("measures correlations", "LIFRecurrentCell", "LIFCorrelation"),
        **unknown("SNN", "SNNCell", "SNNRecurrent", "SNNRecurrentCell"),
    },
    _calling,
)
