"""The float network that the check data shows: the file's graph, under the rules that match."""

from collections.abc import Sequence
from typing import NamedTuple

from snnrtl.compiler.frontend.dynamics import apply_rules
from snnrtl.compiler.frontend.frameworks import Rules
from snnrtl.compiler.frontend.matching import find_rules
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


def find_network(graph: FloatGraph, readings: Sequence[Data]) -> Found:
    """For the first reading of the data under which some rules give the framework's outputs."""
    try:
        return _found(graph, readings[0])
    except CheckError as error:
        if len(readings) == 1:
            raise
        try:
            return _found(graph, readings[1])
        except CheckError:
            raise error from None


def _found(graph: FloatGraph, data: Data) -> Found:
    stream, hints = data.interface.in_stream_order(data.x), data.hints
    if data.has_steps and data.recordings:
        match = find_rules(hints, graph, stream, data.recordings, data.interface.code.ends)
        names = " and ".join(dict.fromkeys(each.name for each in data.recordings))
        remark = (
            f"the float rules give the framework's {names} exactly on "
            f"{(~match.wrong).sum()} of {len(stream)} samples"
            + "; in the others a potential comes within rounding of its threshold"
            * bool(match.wrong.any())
        )
        graph = apply_rules(graph, match.rules)
        return Found(data, match.rules, graph, match.outputs, [remark, *match.remarks])
    lack = "no outputs of the framework" if data.has_steps else "counts in x, and no steps"
    if not hints.framework:
        raise InputError(f"the check data has {lack}, so it cannot show the rules; give --from too")
    graph = apply_rules(graph, rules := hints.for_network(graph))
    theirs = None if data.counts is None else data.counts[:, None]
    outputs = float_outputs(graph, stream) if data.has_steps else theirs
    remarks = [f"the rules are yours: the data has {lack}"]
    return Found(data, rules, graph, outputs, remarks)
