"""Applies a framework's rules: NIR's time constants become what happens in one step."""

from typing import NamedTuple

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.frameworks import DECAY_IN_STEPS, FRAMEWORKS, Rules, RuleSet
from snnrtl.compiler.frontend.wiring import SPIKING
from snnrtl.compiler.graph import FloatGraph, FloatNode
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


def gives_spikes(graph: FloatGraph, n: int) -> bool:
    """As the graph's own method says once there are rules, whichever they are."""
    kinds = {each: graph.nodes[each].origin.kind for each in timed_nodes(graph)}
    spiking, delay = Cells.passing(1)._replace(fire="above"), Delay(np.zeros(1, np.int64))
    operations: dict[int, Cells | Delay] = {
        k: spiking for k, kind in kinds.items() if kind in SPIKING
    }
    operations |= {k: delay for k, kind in kinds.items() if kind == "Delay"}
    return graph.with_operations(operations).gives_spikes(n)


class Behaviour(NamedTuple):
    """What one node does under some rules."""

    operation: Cells | Delay
    lags: bool = False  # its spikes leave a step late
    shows_peaks: bool = False  # the framework shows its potentials before the reset

    @property
    def with_potentials(self) -> "Behaviour":
        """The same neurons, which put out their potentials as the framework shows them."""
        cells = self.operation
        assert isinstance(cells, Cells)
        if cells.reset == "none" and cells.floor is None:  # then its spikes change nothing
            return Behaviour(cells._replace(fire="never", threshold=0 * cells.gain, max_count=1))
        return Behaviour(cells._replace(emits="peaks" if self.shows_peaks else "potentials"))


def behaviour(node: FloatNode, rules: RuleSet) -> Behaviour:
    origin, timed, _, form, _ = node
    assert isinstance(timed, Timed)
    if origin.kind == "Delay":
        return Behaviour(_delay(origin, form, rules.dt))
    cells = _cells(origin, form, timed, rules)
    lags = rules.lags and origin.kind in SPIKING and origin.kind != "Threshold"
    if lags and timed.is_in_loop:
        raise origin.refusal(
            "lies in a loop. Spyx's exporter sends such a layer's input through its recurrent "
            "weights, so the file is not the network that was trained"
        )
    resets_later = (rules.reset, cells.reset) in (("late", "value"), ("delayed", "soft"))
    return Behaviour(cells, lags, resets_later)


def apply_rules(graph: FloatGraph, rules: Rules) -> FloatGraph:
    """Neurons that lag gain a delay behind them, and an output of potentials a node of its own."""
    nodes, outputs, taken_from = list(graph.nodes), dict(graph.outputs), dict[int, int]()
    for n in timed_nodes(graph):
        node = graph.nodes[n]
        own = rules.layers[node.origin.name]
        found = behaviour(node, own)
        nodes[n] = node._replace(operation=found.operation)
        if found.lags:
            taken_from[n] = len(nodes)
            nodes.append(node._replace(operation=Delay(np.ones(node.size, np.int64)), sources=(n,)))
        names = [name for name, last in graph.outputs.items() if last == n]
        if names and own.emit == "potentials" and node.origin.kind in SPIKING:
            outputs |= dict.fromkeys(names, len(nodes))
            nodes.append(node._replace(operation=found.with_potentials.operation))
    if len(nodes) == len(graph.nodes):
        return graph._replace(nodes=tuple(nodes))
    for n, node in enumerate(nodes):
        sources = (
            each if taken_from.get(each) == n else taken_from.get(each, each)
            for each in node.sources
        )
        nodes[n] = node._replace(sources=tuple(sources))
    return FloatGraph.ordered(nodes, {name: taken_from.get(n, n) for name, n in outputs.items()})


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


def _leak(node: Node, form: Form, tau: str, factor: str, rules: RuleSet) -> tuple[Floats, Floats]:
    """The decay, and the input's gain."""
    times, factors = (form.each(node, f, 1, infinite=True) for f in (tau, factor))
    if tau not in node.fields or not times.all():
        raise node.refusal(f"has a {tau} of 0, or none; export it again")
    if (np.isinf(times) != np.isinf(factors)).any() and not rules.r_holds:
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
    if rules.r_holds:
        if factor == "r":
            _check_r(node, factors, decay, steps, rules)
        # Rockpool's currents decay in the step that they come in; its LI is such a current.
        is_current = rules.r_holds == DECAY_IN_STEPS and (factor == "w_in" or node.kind == "LI")
        return decay.clip(0, 1), decay if is_current else np.ones(decay.shape)
    # With no leak, snnTorch writes both as infinite: the factor is tau / dt.
    is_unscaled = rules.unscaled or (rules.unscaled_readout and node.kind not in SPIKING)
    gain = np.nan_to_num(factors) * (1 if is_unscaled else 1 - decay)
    return decay.clip(0, 1) if rules.clamps else decay, _snapped(np.where(steps, gain, 1))


def _check_r(node: Node, r: Floats, decay: Floats, steps: Floats, rules: RuleSet) -> None:
    """An r that is no gain still shows the exporter, and its time step."""
    if rules.r_holds == DECAY_IN_STEPS:
        fits = np.allclose(r * steps, decay, rtol=1e-4)
    else:
        fits = np.allclose(r, decay if node.kind in SPIKING else 1, atol=1e-5)
    if not fits:
        raise node.refusal(
            f"has an r of {r[0]:g}, and {rules.framework} writes {rules.r_holds} there; check "
            f"--from, and the --dt of {rules.dt:g}"
        )


def _cells(node: Node, form: Form, timed: Timed, rules: RuleSet) -> Cells:
    zeros, ones = np.zeros(form.layout.size), np.ones(form.layout.size)
    if node.kind == "Threshold":
        return Cells.passing(len(ones))._replace(
            fire="above", threshold=form.each(node, "threshold")
        )
    synapse_decay, leaks = None, node.kind not in ("I", "IF")
    if not leaks and rules.r_holds:
        decay = gain = ones
        _check_r(node, form.each(node, "r"), decay, zeros, rules)
    elif not leaks:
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
    # Spyx's CuBaLIF takes the threshold off before the decay, and its LIF after it.
    if rules.lags and synapse_decay is not None and reset == "delayed":
        reset = "soft"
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
