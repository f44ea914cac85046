"""Brings a stage to what the hardware has: pooling, one weighted layer, pooling, and a gain.

Anything else that is linear is multiplied out into one dense layer.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import FloatLayer
from snnrtl.compiler.frontend.nodes import Floats, Node
from snnrtl.compiler.operations import Bias, Conv, Dense, Gain, Operation, Pool, through
from snnrtl.models.network import in_parts
from snnrtl.spec.shared.layer import MOST_LAYER_WEIGHTS


class Synapses(NamedTuple):
    """A neuron's input is `gain` times what the operations and the feedback give, plus `bias`."""

    operations: list[Dense | Conv | Pool]
    feedback: Floats | None
    gain: Floats  # above 0
    bias: Floats

    @property
    def weighted(self) -> Dense | Conv | None:
        return next((each for each in self.operations if not isinstance(each, Pool)), None)


def simplify(layer: FloatLayer) -> Synapses:
    stage, gain = layer.stage, layer.cells.gain
    inputs, outputs = stage.input.layout.size, stage.output.layout.size
    bias = through(stage.operations, np.zeros((1, inputs)))[0]
    if stage.feedback is not None:
        bias = bias + through(stage.feedback, np.zeros((1, outputs)))[0]
    bias = bias * gain * layer.cells.bias_times

    linear = [each for each in stage.operations if not isinstance(each, Bias)]
    kept, whole_gain = _without_gains(_gains_in_kernels(linear), gain)
    weighted = [each for each in kept if not isinstance(each, Pool)]
    is_plain = len(weighted) < 2 and not any(isinstance(each, Gain) for each in kept)
    if is_plain and stage.feedback is None and (whole_gain > 0).all():
        operations = [each for each in kept if isinstance(each, Dense | Conv | Pool)]
        return Synapses(operations, None, whole_gain, bias)

    folded = np.sign(gain)
    dense = _as_dense(layer.node, linear, inputs, outputs)
    dense = replace(dense, rows=dense.rows * folded[:, None])
    feedback = None
    if stage.feedback is not None:
        feedback = _as_dense(layer.node, stage.feedback, outputs, outputs).rows * folded[:, None]
    return Synapses(
        [dense], feedback, np.divide(gain, folded, out=gain * 0 + 1, where=gain != 0), bias
    )


def _gains_in_kernels(operations: Sequence[Operation]) -> list[Operation]:
    """A gain for each channel, as of a batch norm, that cannot move to the neurons."""
    kept: list[Operation] = []
    for each in operations:
        if isinstance(each, Gain) and kept and isinstance(conv := kept[-1], Conv):
            factors = np.resize(each.factors, max(len(each.factors), len(conv.rows)))
            by_pixel = factors.reshape(-1, len(conv.rows))
            can_move = (factors > 0).all() and (each is operations[-1] or not np.ptp(factors))
            if not can_move and (by_pixel == by_pixel[0]).all():
                kept[-1] = replace(conv, rows=conv.rows * by_pixel[0, :, None])
                continue
        kept.append(each)
    return kept


def _without_gains(operations: Sequence[Operation], gain: Floats) -> tuple[list[Operation], Floats]:
    """A gain moves to the neurons if it is the same for all values, or comes last."""
    kept: list[Operation] = []
    for operation in reversed(operations):
        if isinstance(operation, Gain) and not kept:
            gain = gain * operation.factors
        elif isinstance(operation, Gain) and not np.ptp(operation.factors):
            gain = gain * operation.factors[0]
        else:
            kept.insert(0, operation)
    return kept, gain


def _as_dense(node: Node, operations: Sequence[Operation], inputs: int, outputs: int) -> Dense:
    linear = [each for each in operations if not isinstance(each, Bias)]
    if len(linear) == 1 and isinstance(linear[0], Dense):
        return linear[0]
    if inputs * outputs > MOST_LAYER_WEIGHTS:
        raise node.refusal(
            f"has inputs that only a dense layer of {inputs:,} x {outputs:,} weights can stand "
            f"for; allowed: at most {MOST_LAYER_WEIGHTS:,}"
        )
    places = np.arange(inputs)
    parts = in_parts(inputs, 16 * max(inputs, outputs))
    columns = [through(linear, places[part, None] == places) for part in parts]
    return Dense(linear[-1].node if linear else node, np.concatenate(columns).T)
