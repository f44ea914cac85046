"""The checks of a compile: the integer network against the float one."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.integer_graph import IntegerGraph
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.interpret import float_outputs
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.network.comparison import Comparison, Panel
from snnrtl.flows.network.evidence import Evidence, run_integers
from snnrtl.flows.network.finding import Found
from snnrtl.flows.network.samples import as_stream
from snnrtl.flows.network.saturation import harm_of_saturation
from snnrtl.flows.network.statistics import CONFIDENCE, FEWEST_SAMPLES
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array

_ROUNDING = 1e-9


class Measured(NamedTuple):
    """An integer network on the check data."""

    network: NetworkSpec
    interface: Interface
    outputs: Array  # as the stream has them
    evidence: Evidence
    overall: Comparison  # with what the trained network gives
    is_exact: bool


class Check:
    """What the float network gives on the data, for integer ones to be measured against."""

    def __init__(self, found: Found, interface: Interface, floats: FloatGraph) -> None:
        data = found.data
        self.stream, self._remarks = as_stream(data.x, interface), list(found.remarks)
        counted = float_outputs(floats, self.stream) if interface.mode == "count" else None
        wanted = counted if found.outputs is None else found.outputs
        assert wanted is not None
        if not np.isfinite(wanted.sum()):
            raise InputError("the float network's outputs grow to infinity; check --from and --dt")
        self.judge = judge = Panel(interface, wanted.sum(axis=1), data.labels)
        if data.labels is not None and all(each.labels is None for each in judge.judges):
            self._remarks.append(
                "the labels count as none: the network meets them no more often than chance could"
            )
        self._comparisons, self._counting, self._theirs = [], [], None
        if data.has_steps and data.counts is not None:
            title = "framework against float"
            self._comparisons.append(judge.compare(title, data.counts[:, None], wanted))
            # Samples that a close call excused count against the tolerance too.
            if counted is None and self._comparisons[0].same_counts < len(wanted):
                self._theirs = data.counts[:, None]
        if counted is not None and found.outputs is not None:
            wanted = wanted.copy()
            for name, own, each in judge.seats:
                last = found.graph.nodes[found.graph.outputs[name]].cells
                if not (each.are_classes or each.are_spikes) and last and (last.decay == 1).all():
                    wanted[:, :-1, own] = 0  # count mode gives the last potential
            self._counting.append(judge.compare("steps against counts", wanted, counted))
        self._wanted, self._floats = wanted, wanted if counted is None else counted

    def measure(self, integers: IntegerGraph, interface: Interface) -> Measured:
        network = integers.plainest_plan()
        outputs, activity = run_integers(network, self.stream)
        ours = interface.in_framework_terms(outputs)
        rounding = self.judge.compare("float against integer", self._floats, ours)
        overall = self.judge.compare("", self._wanted, ours) if self._counting else rounding
        if self._theirs is not None:
            overall = max(
                overall, self.judge.compare("", self._theirs, ours), key=attrgetter("loss")
            )
        is_exact = (
            interface.mode == "step"
            and integers.is_exact
            and overall.same_counts == overall.samples
            and self._theirs is None
        )
        evidence = Evidence(
            [*self._comparisons, *self._counting, rounding],
            self._remarks,
            "the integer network is exact: nothing was rounded"
            if is_exact
            else _confidence(overall),
            activity,
        )
        return Measured(network, interface, outputs, evidence, overall, is_exact)

    def blames_rounding(self, measured: Measured, tolerance: float) -> bool:
        """It loses too much, and more bits could mend that."""
        before = max((each.loss for each in (*self._comparisons, *self._counting)), default=0)
        return before <= tolerance + _ROUNDING < measured.overall.loss

    def verdict(self, measured: Measured, tolerance: float) -> None:
        interface, overall = measured.interface, measured.overall
        if interface.checked or not interface.chose_state_bits:
            self._check_saturation(measured)
        distinct = len({sample.tobytes() for sample in self.stream[: 64 * FEWEST_SAMPLES]})
        if interface.checked and not measured.is_exact and distinct < FEWEST_SAMPLES:
            raise InputError(
                f"the integer network is not exact, and {distinct} different samples cannot show "
                f"what that costs; check with {FEWEST_SAMPLES} or more, or give --unchecked"
            )
        if overall.loss > tolerance + _ROUNDING:
            culprit, advice = "the framework's own rounding", "check that its outputs are right"
            if self.blames_rounding(measured, tolerance):
                culprit, advice = "quantisation", "raise --weight-bits or --state-bits"
            elif self._counting:
                culprit, advice = "count mode", "use --mode step"
            raise CheckError(
                f"the integer network loses {overall.loss:.1f} {overall.loss_unit}, mostly to "
                f"{culprit}, and the tolerance is {tolerance:g}; {advice}, or raise --tolerance. "
                "Nothing was written"
            )

    def _check_saturation(self, measured: Measured) -> None:
        """In states of the user's width, spikes may shift as long as the predictions stay."""
        network, interface, outputs, evidence, *_ = measured

        def what_counts(stream: Array) -> Array:
            steps = interface.in_framework_terms(stream)
            return self.judge.decisions(steps) if interface.chose_state_bits else stream

        if any(each.saturations for each in evidence.activity) and (
            harm := harm_of_saturation(network, interface, self.stream, outputs, False, what_counts)
        ):
            raise CheckError(
                f"a saturation {harm.verb} the results: {harm.remedy}. Nothing was written"
            )


def _confidence(overall: Comparison) -> str:
    claim = (
        f"at most {overall.bound:.1f} % of predictions change"
        if overall.error is None
        else f"no output is off by more than {overall.bound:.2f} % on average"
    )
    if overall.samples < FEWEST_SAMPLES:
        return f"{overall.samples} samples are too few to give a confidence bound"
    return f"on inputs like these, with {CONFIDENCE} % confidence, {claim}"
