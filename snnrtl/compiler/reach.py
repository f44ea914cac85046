"""What a float network could do on any input at all. Each bound is safe, and may be loose."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.operations import Conv, Delay, Dense, Feedback, Gain, Input, Operation
from snnrtl.errors import InputError

HORIZON = 1024  # the fewest steps that a sample is taken to have
_OF_A_READOUT = ("gain", "decay", "synapse_decay", "rest", "offset", "current_is_late")
_LARGEST = 1e100  # keeps a state that grows finite


class Reach(NamedTuple):
    """For each neuron."""

    least_drive: Floats  # that one step adds to the potential
    most_drive: Floats
    most_spikes: Floats  # in a step
    inputs: Floats  # two rows: the least, and the most


def built_up(decay: Floats, steps: int) -> Floats:
    """The state that an input of 1 in each step leaves."""
    with np.errstate(over="ignore"):
        left = np.minimum(decay**steps, _LARGEST)
    state = np.full(decay.shape, float(steps))
    np.divide(1 - left, 1 - decay, out=state, where=decay != 1)
    return state


def reach(graph: FloatGraph, ends: tuple[float, float], steps: int) -> dict[int, Reach]:
    """Of each layer of neurons, before `fuse`, in samples of this many steps.

    A loop feeds nothing back until its source can give something, and then the most there is.
    """
    woken, late = set[int](), [n for n, node in enumerate(graph.nodes) if max(node.sources) > n]
    while True:
        bounds, found = list[Floats](), dict[int, Reach]()
        for n, node in enumerate(graph.nodes):
            if isinstance(operation := node.operation, Input):
                own = np.outer(ends, np.ones(node.size))
            elif isinstance(operation, Feedback):
                most = _anything(graph.nodes[node.sources[0]].cells) if n in woken else (0, 0)
                own = np.outer(most, np.ones(node.size))
            elif isinstance(operation, Cells):
                found[n] = reach_from(operation, bounds[node.sources[0]], steps)
                own = _outputs(operation, found[n], steps)
            else:
                own = _through(operation, [bounds[source] for source in node.sources])
            bounds.append(own.clip(-_LARGEST, _LARGEST))
        if woken == (now := {n for n in late if bounds[graph.nodes[n].sources[0]].any()} | woken):
            return found
        woken = now


def _anything(cells: Cells | None) -> tuple[float, float]:
    if cells and cells.gives_spikes:
        return 0, cells.max_count if cells.fire == "multi" else 1
    return -_LARGEST, _LARGEST


def _with_zero(bounds: Floats) -> Floats:
    return np.array([np.minimum(bounds[0], 0), np.maximum(bounds[1], 0)])


def _through(operation: Operation, sources: list[Floats]) -> Floats:
    """Bounds are two rows: the least of each value, and the most."""
    if isinstance(operation, Delay):
        return _with_zero(sources[0])
    if isinstance(operation, Gain):
        return np.sort(operation(sources[0]), axis=0)
    if isinstance(operation, Dense | Conv):
        middle, half = sources[0].mean(axis=0)[None], np.diff(sources[0], axis=0) / 2
        spread = replace(operation, rows=np.abs(operation.rows))(half)
        return np.concatenate([operation(middle) + sign * spread for sign in (-1, 1)])
    assert callable(operation)  # and it keeps the order of its inputs
    bounds: Floats = operation(*sources)
    return bounds


def _outputs(cells: Cells, found: Reach, steps: int) -> Floats:
    if cells.gives_spikes:
        return np.array([0 * found.most_spikes, found.most_spikes])
    drives = _with_zero(np.array([found.least_drive, found.most_drive]))
    if cells.fire != "never":  # a reset or a floor may move a potential by so much
        levels = [cells.threshold, cells.reset_value, *[cells.floor] * (cells.floor is not None)]
        drives = drives + np.outer([-1, 1], np.abs(np.array(levels)).sum(axis=0))
    return drives * built_up(cells.decay, steps) + cells.offset


def reach_from(cells: Cells, inputs: Floats, steps: int) -> Reach:
    low, high = np.sort(inputs * cells.gain, axis=0)
    if cells.synapse_decay is not None:
        lasting = built_up(cells.synapse_decay, steps)
        low, high = np.minimum(low, low * lasting), np.maximum(high, high * lasting)
    low, high = low + cells.rest, high + cells.rest
    if cells.fire == "never":
        return Reach(low, high, 0 * high, inputs)
    # Until its first spike, no reset touches a neuron.
    start = 0 if cells.floor is None else np.maximum(cells.floor, 0)
    top = np.maximum(high, 0) * built_up(cells.decay, steps) + start
    fires = top * (1 + 1e-6) >= cells.threshold
    if cells.fire != "multi":
        return Reach(low, high, 1.0 * fires, inputs)
    most = np.maximum(_after_a_reset(cells, high) // cells.threshold, 1)
    return Reach(low, high, fires * np.minimum(most, cells.max_count), inputs)


def _after_a_reset(cells: Cells, drive: Floats) -> Floats:
    """The highest potential in a step that starts no higher than the threshold."""
    potential: Floats = cells.decay * np.maximum(cells.threshold, cells.reset_value) + drive
    return potential


def check_alive(graph: FloatGraph, ends: tuple[float, float], steps: int, dt: float) -> None:
    cells = graph.neurons
    for n, found in reach(graph, ends, steps).items():
        if cells[n].gives_spikes and not found.most_spikes.any():
            raise graph.nodes[n].origin.refusal(
                f"cannot fire in {steps:,} steps, whatever the input, with a time step of {dt:g} "
                f"and inputs from {ends[0]:g} to {ends[1]:g}; check --dt, --from and --max-input"
            )


def check_time_step(graph: FloatGraph, steps: int, dt: float) -> None:
    """A time step that is far too short leaves every neuron with next to no leak and no gain."""
    leaky = [cells for cells in graph.neurons.values() if (cells.decay % 1).any()]
    changes = (np.abs([1 - cells.decay, cells.gain]).max() for cells in leaky)
    if leaky and max(changes) < 1 / steps:
        raise InputError(
            f"with a time step of {dt:g}, every time constant lasts over {steps:,} steps. Give the "
            "true time step as --dt; for a Norse later than 1.1 it is usually 1e-3"
        )


def plainest(cells: Cells, found: Reach) -> Cells:
    """The same neurons, without the rules that no input can bring into play."""
    if cells.fire == "never":
        return cells
    if not cells.gives_spikes and not found.most_spikes.any() and cells.floor is None:
        return Cells.passing(len(cells.gain))._replace(
            **{name: getattr(cells, name) for name in _OF_A_READOUT}
        )
    if not cells.gives_spikes or cells.adaptation_step is not None or cells.current_is_late:
        return cells  # what follows keeps only spikes, and only those of plain neurons
    fire, reset, floor = cells.fire, cells.reset, cells.floor
    is_calm = (_after_a_reset(cells, found.most_drive) < 2 * cells.threshold).all()
    if fire == "multi" and is_calm:
        fire = "at"
    if reset == "subtract" and is_calm:
        reset = "soft"
    if reset == "delayed" and floor is None and (cells.decay == 1).all():
        reset = "soft"
    if floor is not None and reset in ("soft", "value", "none"):
        # From the floor, or from anywhere above it, no step leads below.
        lowest = np.minimum(cells.decay * floor + found.least_drive, cells.reset_value)
        start = np.minimum(cells.reset_value, 0)
        never_falls = (found.least_drive >= 0) & (start >= floor) & (cells.decay <= 1)
        floor = None if ((lowest >= floor) & (floor <= 0) | never_falls).all() else floor
    if reset in ("soft", "value") and not cells.decay.any():
        return cells._replace(fire=fire, reset="none", floor=None, reset_value=0 * cells.gain)
    return cells._replace(fire=fire, reset=reset, floor=floor)
