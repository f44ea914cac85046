"""The float network that the check data shows: the file's graph, under the rules that match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import apply_rules
from snnrtl.compiler.frontend.frameworks import Hints, Rules
from snnrtl.compiler.frontend.matching import find_rules
from snnrtl.compiler.frontend.ties import settle
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.interpret import float_outputs
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.network.check_data import Data
from snnrtl.tb.common.arrays import Array


class Found(NamedTuple):
    """The float network, and what it should give on the data."""

    data: Data
    rules: Rules
    graph: FloatGraph
    outputs: Array | None  # step by step; or, where x has no steps, the framework's counts as one
    remarks: list[str]


def find_network(hints: Hints, graph: FloatGraph, readings: Sequence[Data]) -> Found:
    """For the first reading of the data under which some rules give the framework's outputs."""
    try:
        return _found(hints, graph, readings[0])
    except CheckError as error:
        if len(readings) == 1:
            raise
        try:
            return _found(hints, graph, readings[1])
        except CheckError:
            raise error from None


def _found(hints: Hints, graph: FloatGraph, data: Data) -> Found:
    stream = data.interface.in_stream_order(data.x)
    if data.has_steps and data.recordings:
        trials = find_rules(hints, graph, stream, data.recordings)
        trial, ties = settle(trials, hints, data.interface.max_input)
        names = " and ".join(dict.fromkeys(each.name for each in data.recordings))
        remark = (
            f"the float rules give the framework's {names} exactly on "
            f"{(~trial.wrong).sum()} of {len(stream)} samples"
            + "; in the others a potential comes within rounding of its threshold"
            * bool(trial.wrong.any())
        )
        ours = np.concatenate([trial.run.watched[n] for n in graph.outputs.values()], axis=2)
        return Found(data, trial.rules, trial.graph, ours, [remark, *ties])
    lack = "no outputs of the framework" if data.has_steps else "counts in x, and no steps"
    if not hints.framework:
        raise InputError(f"the check data has {lack}, so it cannot show the rules; give --from too")
    graph = apply_rules(graph, hints.rules())
    theirs = None if data.counts is None else data.counts[:, None]
    outputs = float_outputs(graph, stream) if data.has_steps else theirs
    remarks = [f"the rules are yours: the data has {lack}"]
    return Found(data, hints.rules(), graph, outputs, remarks)
