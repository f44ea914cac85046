"""What a float network could do on any input at all. Each bound is safe, and may be loose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import Cells, FloatLayer
from snnrtl.compiler.frontend.nodes import Floats
from snnrtl.compiler.operations import Conv, Dense, Gain, Operation, Pool, through
from snnrtl.errors import InputError

HORIZON = 1024  # the fewest steps that a sample is taken to have
_LARGEST = 1e100  # keeps a state that grows finite


class Reach(NamedTuple):
    """For each neuron."""

    least_drive: Floats  # that one step adds to the potential
    most_drive: Floats
    most_spikes: Floats  # in a step


def built_up(decay: Floats, steps: int) -> Floats:
    """The state that an input of 1 in each step leaves."""
    with np.errstate(over="ignore"):
        left = np.minimum(decay**steps, _LARGEST)
    state = np.full(decay.shape, float(steps))
    np.divide(1 - left, 1 - decay, out=state, where=decay != 1)
    return state


def reach(layers: Sequence[FloatLayer], max_input: int, steps: int) -> Iterator[Reach]:
    """Of each layer in turn, in samples of this many steps."""
    inputs: Floats = np.full(layers[0].stage.input.layout.size, float(max_input))
    for layer in layers:
        stage, cells = layer.stage, layer.cells
        sums = _sums(stage.operations, inputs)
        found = _reach(cells, sums, stage.feedback, 0 * cells.gain, steps)
        if stage.feedback is not None and found.most_spikes.any():
            spikes = np.full(cells.gain.shape, cells.max_count if cells.fire == "multi" else 1.0)
            found = _reach(cells, sums, stage.feedback, spikes, steps)
        inputs = found.most_spikes
        yield found


def _sums(operations: Sequence[Operation], most: Floats) -> Floats:
    """The middle of each sum's range, and half its width, for inputs from 0 to `most`."""
    sizes: list[Operation] = []
    for each in operations:
        if isinstance(each, Dense | Conv):
            sizes.append(replace(each, rows=np.abs(each.rows)))
        elif isinstance(each, Gain):
            sizes.append(replace(each, factors=np.abs(each.factors)))
        elif isinstance(each, Pool):
            sizes.append(each)
    return np.concatenate([through(chain, most[None] / 2) for chain in (operations, sizes)])


def _reach(
    cells: Cells, sums: Floats, feedback: Sequence[Operation] | None, spikes: Floats, steps: int
) -> Reach:
    middle, half = sums if feedback is None else sums + _sums(feedback, spikes)
    low, high = (middle * cells.gain + sign * half * np.abs(cells.gain) for sign in (-1, 1))
    if cells.synapse_decay is not None:
        lasting = built_up(cells.synapse_decay, steps)
        low, high = np.minimum(low, low * lasting), np.maximum(high, high * lasting)
    low, high = low + cells.rest, high + cells.rest
    if cells.fire == "never":
        return Reach(low, high, 0 * high)
    # Until its first spike, no reset touches a neuron.
    start = 0 if cells.floor is None else np.maximum(cells.floor, 0)
    top = np.maximum(high, 0) * built_up(cells.decay, steps) + start
    fires = top * (1 + 1e-6) >= cells.threshold
    if cells.fire != "multi":
        return Reach(low, high, 1.0 * fires)
    most = np.maximum(_after_a_reset(cells, high) // cells.threshold, 1)
    return Reach(low, high, fires * np.minimum(most, cells.max_count))


def _after_a_reset(cells: Cells, drive: Floats) -> Floats:
    """The highest potential in a step that starts no higher than the threshold."""
    potential: Floats = cells.decay * np.maximum(cells.threshold, cells.reset_value) + drive
    return potential


def check_alive(layers: Sequence[FloatLayer], max_input: int, steps: int, dt: float) -> None:
    for layer, found in zip(layers, reach(layers, max_input, steps), strict=True):
        if layer.cells.fire != "never" and not found.most_spikes.any():
            raise layer.node.refusal(
                f"cannot fire in {steps:,} steps, whatever the input, with a time step of {dt:g} "
                f"and inputs up to {max_input}; check --dt, --from and --max-input"
            )


def check_time_step(layers: Sequence[FloatLayer], steps: int, dt: float) -> None:
    """A time step that is far too short leaves every neuron with next to no leak and no gain."""
    leaky = [each for each in layers if (each.cells.decay % 1).any()]
    changes = (np.abs([1 - each.cells.decay, each.cells.gain]).max() for each in leaky)
    if leaky and max(changes) < 1 / steps:
        raise InputError(
            f"with a time step of {dt:g}, every time constant lasts over {steps:,} steps. Give the "
            "true time step as --dt; for a Norse later than 1.1 it is usually 1e-3"
        )


def plainest(cells: Cells, found: Reach) -> Cells:
    """The same neurons, without the rules that no input can bring into play."""
    if cells.fire == "never":
        return cells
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
