"""Compressed integration for a whole network: each layer runs once, on spike counts."""

from dataclasses import replace

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.operations import Bias, Delay, Feedback, Gain, Layer, Operation, Readout

# Of neurons that fire several times a step.
MOST_SPIKES_A_STEP = 256  # on average, where no data shows how many
ROOM = 1.5  # over the largest count that the data shows


def on_counts(graph: FloatGraph, steps: int) -> FloatGraph:
    """Each edge carries its sum over the steps, so the order of spikes and any delay are lost."""
    changed, before_neurons = dict[int, Operation](), set[int]()
    before_readouts = set[int]()
    has_readout = any(isinstance(node.operation, Readout) for node in graph.nodes)
    for n, node in reversed(list(enumerate(graph.nodes))):
        if node.cells or n in before_neurons:
            before_neurons.update(node.sources)
        if isinstance(node.operation, Readout) or n in before_readouts:
            before_readouts.update(node.sources)
        match operation := node.operation:
            case Feedback():
                raise node.origin.refusal(
                    "is recurrent, and count mode has no steps; use --mode step"
                )
            case Readout() if operation != Readout("sum", 0, steps):
                raise node.origin.refusal(
                    "is read out of some steps, and count mode has only their sum; use --mode step"
                )
            case Readout():
                changed[n] = Gain(np.ones(1))
            case Bias() if n in before_readouts or not has_readout:
                changed[n] = Bias(operation.terms * steps)
            case Delay():
                changed[n] = Gain(np.ones(1))
            case Cells():
                changed[n] = _counting(node, operation, steps, n in before_neurons or has_readout)
    return graph.with_operations(changed)


def sized_for_peaks(graph: FloatGraph, steps: int) -> FloatGraph:
    """After `fuse`: counts with no limit of their own get the bits for the data, and some room."""
    sized = {}
    for n, cells in graph.neurons.items():
        peak = graph.nodes[n].peak
        if cells.fire == "multi" and not cells.cap_is_natural and peak is not None:
            bits = max(int(ROOM * peak.max()), steps).bit_length()
            layer = graph.nodes[n].operation
            assert isinstance(layer, Layer)
            sized[n] = replace(layer, cells=cells._replace(max_count=(1 << bits) - 1))
    return graph.with_operations(sized)


def _counting(node: FloatNode, cells: Cells, steps: int, is_hidden: bool) -> Cells:
    """A neuron gives floor(max(0, sum + T * bias) / threshold), or T if it can fire no more.

    Its leak is ignored. Hidden neurons that never fire pass on the sum of their potentials.
    """
    refusal, sums_up = node.origin.refusal, is_hidden and not cells.gives_spikes
    if node.origin.kind == "Threshold":
        raise refusal("judges each step alone, and count mode has no steps; use --mode step")
    if cells.adaptation_step is not None:
        raise refusal("has an adaptive threshold, and count mode has no steps; use --mode step")
    if cells.fire != "never" and not cells.gives_spikes:
        raise refusal("gives potentials that each spike resets; use --mode step")
    gain, rest = cells.gain, cells.rest * steps
    # All that an input delivers while the state lasts.
    if cells.synapse_decay is not None:
        if (cells.synapse_decay >= 1).any():
            raise refusal("has a current that never decays; use --mode step")
        gain = gain / (1 - cells.synapse_decay)
    if sums_up:
        if (cells.decay >= 1).any():
            raise refusal("feeds neurons a potential that never decays; use --mode step")
        gain, rest = gain / (1 - cells.decay), rest / (1 - cells.decay)
    if cells.gives_spikes and (cells.threshold <= 0).any():
        raise refusal("has a threshold of 0 or less; use --mode step")
    fires_once = cells.fire in ("above", "at")
    counting = Cells.passing(len(gain))._replace(
        max_count=steps * (1 if fires_once else MOST_SPIKES_A_STEP),
        cap_is_natural=fires_once,
        gain=gain,
        threshold=cells.threshold,
        rest=rest,
        offset=cells.offset * (steps if sums_up else 1),
    )
    return counting._replace(fire="multi", reset="soft") if cells.gives_spikes else counting
