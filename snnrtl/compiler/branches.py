"""Brings a run of linear operations to a branch: pooling, one weighted layer, pooling, and a gain.

Anything else is multiplied out into one dense layer.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from snnrtl.compiler.layout import repeats
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import Branch, Conv, Dense, Gain, Reorder, SumPool, Weighted
from snnrtl.models.network import in_parts
from snnrtl.spec.shared.layer import MOST_LAYER_WEIGHTS

Step = Dense | Conv | SumPool | Gain | Reorder


def folded(node: Node, inputs: int, steps: Sequence[Step]) -> Branch:
    """`node` is the one to name, if the dense layer would be too large."""
    branch = Branch((), np.ones(inputs))
    for step in steps:
        if not (longer := extended(branch, step)):
            return as_dense(node, inputs, steps)
        branch = longer
    return branch


def extended(branch: Branch, step: Step) -> Branch | None:
    """With one more operation; or None, if the hardware has no such branch."""
    operations, gain = branch
    last = operations[-1] if operations else None
    if isinstance(step, Gain):
        return Branch(operations, gain * step.factors)
    if isinstance(step, Reorder):
        if not isinstance(last, Dense):
            return None
        return Branch(
            (*operations[:-1], replace(last, rows=last.rows[step.order])), gain[step.order]
        )
    channels = len(gain) if isinstance(step, Dense) else len(gain) // pixels(step)
    if not repeats(gain, channels) or (branch.weighted and not isinstance(step, SumPool)):
        return None
    if isinstance(step, SumPool):
        return Branch((*operations, step), np.tile(gain[:channels], step.raster.windows))
    outputs = len(step.rows) * (step.raster.windows if isinstance(step, Conv) else 1)
    if repeats(gain, 1):  # it moves behind the weights, so whole ones stay whole
        return Branch((*operations, step), np.full(outputs, gain[0]))
    return Branch((*operations, _on_scaled_inputs(step, gain[:channels])), np.ones(outputs))


def pixels(step: Conv | SumPool) -> int:
    return step.raster.rows.size * step.raster.columns.size


def _on_scaled_inputs(weighted: Weighted, by_channel: Floats) -> Weighted:
    groups = weighted.groups if isinstance(weighted, Conv) else 1
    factors = by_channel.reshape(groups, 1, 1, -1)
    rows = weighted.rows.reshape(groups, len(weighted.rows) // groups, -1, factors.shape[-1])
    return replace(weighted, rows=(rows * factors).reshape(weighted.rows.shape))


def as_dense(node: Node, inputs: int, steps: Sequence[Step]) -> Branch:
    def applied(values: Floats) -> Floats:
        for step in steps:
            values = step(values)
        return values

    outputs = applied(np.zeros((1, inputs))).shape[1]
    if inputs * outputs > MOST_LAYER_WEIGHTS:
        raise node.refusal(
            f"has inputs that only a dense layer of {inputs:,} x {outputs:,} weights can stand "
            f"for; allowed: at most {MOST_LAYER_WEIGHTS:,}"
        )
    places = np.arange(inputs)
    parts = in_parts(inputs, 16 * max(inputs, outputs))
    rows = np.concatenate([applied(1.0 * (places[part, None] == places)) for part in parts]).T
    named = [step.node for step in steps if isinstance(step, Dense | Conv)]
    return Branch((Dense(named[-1] if named else node, rows),), np.ones(outputs))


def with_gain(node: Node, inputs: int, branch: Branch, gain: Floats) -> Branch:
    """The same weighted branch with another gain, none of it 0. The weights make up for that."""
    ratio, weighted = branch.gain / gain, branch.weighted
    assert weighted
    if np.allclose(ratio.reshape(-1, len(weighted.rows)), ratio[: len(weighted.rows)], 1e-12, 0):
        scaled = replace(weighted, rows=weighted.rows * ratio[: len(weighted.rows), None])
        return Branch(
            tuple(scaled if each is weighted else each for each in branch.operations), gain
        )
    return as_dense(node, inputs, [*branch.operations, Gain(ratio)])._replace(gain=gain)
