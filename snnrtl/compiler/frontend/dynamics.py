"""Applies a framework's rules: NIR's time constants become what happens in one step."""

from collections.abc import Mapping

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.frameworks import FRAMEWORKS, Rules
from snnrtl.compiler.frontend.wiring import SPIKING
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.layout import Form
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import Delay, Timed
from snnrtl.spec.neuron_layer import MOST_GROWTH, SUBTRACTING

_FLOAT32_ERROR = 5e-7
MOST_SPIKES_A_STEP = 65535
MOST_SPIKES_FED_BACK = 255
MOST_DELAY = 1024


def timed_nodes(graph: FloatGraph) -> list[int]:
    """Those that need rules."""
    return [n for n, node in enumerate(graph.nodes) if isinstance(node.operation, Timed)]


def apply_rules(graph: FloatGraph, rules: Rules | Mapping[int, Rules]) -> FloatGraph:
    """One set of rules for all nodes, or one for each."""
    operations = {}
    for n in timed_nodes(graph):
        node, timed, _, form, _ = graph.nodes[n]
        assert isinstance(timed, Timed)
        own = rules if isinstance(rules, Rules) else rules[n]
        is_delay = node.kind == "Delay"
        operations[n] = _delay(node, form, own.dt) if is_delay else _cells(node, form, timed, own)
    return graph.with_operations(operations)


def _delay(node: Node, form: Form, dt: float) -> Delay:
    steps = _snapped(form.each(node, "delay") / dt)
    is_unusable = (steps % 1 != 0) | (steps < 0) | (steps > MOST_DELAY)
    if is_unusable.any():
        raise node.refusal(
            f"has a delay of {steps[is_unusable][0]:g} steps of {dt:g}; allowed: whole steps, up "
            f"to {MOST_DELAY:,}. Check --from and --dt"
        )
    return Delay(steps.astype(np.int64))


def _snapped(values: Floats) -> Floats:
    """Exporters divide by dt in 32-bit floats, so a gain of 1 comes back a little off."""
    whole = np.rint(values)
    return np.where(np.abs(values - whole) < _FLOAT32_ERROR * np.maximum(whole, 0), whole, values)


def _leak(node: Node, form: Form, tau: str, factor: str, rules: Rules) -> tuple[Floats, Floats]:
    """The decay, and the input's gain."""
    times, factors = (form.each(node, f, 1, infinite=True) for f in (tau, factor))
    if tau not in node.fields or not times.all():
        raise node.refusal(f"has a {tau} of 0, or none; export it again")
    if (np.isinf(times) != np.isinf(factors)).any():
        raise node.refusal(
            f"has infinity in only one of {tau} and {factor}, which leaves no usable gain"
        )
    steps = _snapped(rules.dt / times)
    is_unusable = (steps < 1 - MOST_GROWTH) | (not rules.exponential) & (steps > 1)
    if is_unusable.any() and not (rules.clamps and (np.abs(steps) <= MOST_GROWTH).all()):
        worst = times[np.abs(steps).argmax()]
        raise node.refusal(
            f"has a {tau} of {worst:g}, which is shorter than the dt of {rules.dt:g}; "
            "check --from and --dt"
        )
    decay = np.exp(-steps) if rules.exponential else 1 - steps
    # With no leak, snnTorch writes both as infinite: the factor is tau / dt.
    is_unscaled = rules.unscaled or (rules.unscaled_readout and node.kind not in SPIKING)
    gain = np.nan_to_num(factors) * (1 if is_unscaled else 1 - decay)
    return decay.clip(0, 1) if rules.clamps else decay, _snapped(np.where(steps, gain, 1))


def _cells(node: Node, form: Form, timed: Timed, rules: Rules) -> Cells:
    zeros, ones = np.zeros(form.layout.size), np.ones(form.layout.size)
    if node.kind == "Threshold":
        return Cells.passing(len(ones))._replace(
            fire="above", threshold=form.each(node, "threshold")
        )
    synapse_decay, leaks = None, node.kind not in ("I", "IF")
    if not leaks:
        decay, gain = ones, _snapped(form.each(node, "r") * (1 if rules.plain_if else rules.dt))
    else:
        decay, gain = _leak(node, form, "tau_mem" if "Cuba" in node.kind else "tau", "r", rules)
    if "Cuba" in node.kind:
        synapse_decay, synapse_gain = _leak(node, form, "tau_syn", "w_in", rules)
        is_released_norse = rules.plain_synapse and rules.dt == FRAMEWORKS["norse"].dt
        if is_released_norse and (form.each(node, "w_in", 1) != 1).any():
            raise node.refusal(
                "has a w_in, which Norse 1.1 does not write. For a later Norse give --dt 1e-3, "
                "or its own dt"
            )
        gain = gain if rules.plain_synapse else gain * synapse_gain
    start = rules.start and (rules.start if leaks else "v_reset")
    offset = form.each(node, start, 0) if start else zeros
    rest = (1 - decay) * (form.each(node, "v_leak", 0) - offset)
    if node.kind not in SPIKING:
        return Cells(
            "never", "none", None, 1, gain, zeros, decay, synapse_decay, rest, zeros, offset
        )
    if offset.any() and rules.reset in SUBTRACTING:
        raise node.refusal(f"starts at a {start} that is not 0; allowed: with --reset zero")
    threshold, reset_value = form.each(node, "v_threshold"), form.each(node, "v_reset", 0)
    floor = -threshold if rules.floor == "threshold" else None
    if not isinstance(rules.floor, str) and (rules.floors_leaky or not leaks):
        floor = rules.floor * ones
    # snnTorch's plain Leaky resets before it integrates, whatever its delay.
    is_plain = synapse_decay is None and not timed.feeds_itself
    reset = "value" if rules.reset == "late" and is_plain else rules.reset
    # Its RSynaptic takes reset_delay=False, and does nothing with it.
    if rules.late_in_loops and synapse_decay is not None and timed.feeds_itself:
        reset = {"subtract": "delayed", "value": "late"}.get(reset, reset)
    if (rules.fire == "multi" or reset in SUBTRACTING) and (threshold <= 0).any():
        raise node.refusal(f"has a threshold of {threshold.min():g}; these rules need one above 0")
    return Cells(
        fire=rules.fire,
        reset=reset,
        floor=None if floor is None else floor - offset,
        max_count=MOST_SPIKES_FED_BACK if timed.is_in_loop else MOST_SPIKES_A_STEP,
        gain=gain,
        threshold=threshold - offset,
        decay=decay,
        synapse_decay=synapse_decay,
        rest=rest,
        reset_value=reset_value - offset if reset in ("value", "late") else zeros,
        offset=offset,
    )


def describe_time_constants(graph: FloatGraph) -> list[str]:
    """A wrong dt shows here first."""
    lines = []
    for n, cells in graph.neurons.items():
        figures = {"decay": cells.decay, "current's decay": cells.synapse_decay}
        parts = [
            f"{name} {values.min():.4g}" + f" to {values.max():.4g}" * bool(np.ptp(values) > 1e-5)
            for name, values in (figures | {"input gain": cells.gain}).items()
            if values is not None
        ]
        lines.append(f"{graph.nodes[n].origin.label} has {', '.join(parts)}")
    return lines
