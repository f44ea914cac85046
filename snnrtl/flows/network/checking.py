"""The checks of a compile: the integer network against the float one."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.integer_graph import IntegerGraph
from snnrtl.compiler.interface import Interface, Tensor
from snnrtl.compiler.interpret import float_outputs
from snnrtl.compiler.layout import Layout
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.network.comparison import Comparison, Panel
from snnrtl.flows.network.evidence import Evidence, run_integers
from snnrtl.flows.network.figures import figures_of
from snnrtl.flows.network.operations import OperationCounter
from snnrtl.flows.network.saturation import harm_of_saturation
from snnrtl.flows.network.statistics import CONFIDENCE, FEWEST_SAMPLES
from snnrtl.flows.network.trained import Trained
from snnrtl.flows.network.widths import AIM
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array

_ROUNDING = 1e-9
_FAR_WORSE = 1000  # to fail the check, than to miss the aim


class Measured(NamedTuple):
    """An integer network on the check data."""

    network: NetworkSpec
    interface: Interface
    stream: Array  # the inputs, and then the outputs, as the ports have them
    outputs: Array
    evidence: Evidence
    overall: Comparison  # with what the trained network gives
    is_exact: bool


class Check:
    """What the float network gives on the data, for integer ones to be measured against."""

    def __init__(self, trained: Trained, floats: FloatGraph) -> None:
        """`floats` is in the compile's mode."""
        graph, _, interface, reference, _ = trained
        assert reference
        self.x, labels, wanted, theirs, remarks, self._judged, _ = reference
        self.steps, self._remarks = self.x.shape[0] * self.x.shape[1] * graph.repeats, list(remarks)
        self.floats_in, counted = interface.in_stream_order(self.x), None
        if interface.mode == "count":
            self.floats_in = self.floats_in.sum(axis=1, keepdims=True, dtype=float)
            counted = self._judged(float_outputs(floats, self.floats_in))
        wanted = counted if wanted is None else self._judged(wanted)
        assert wanted is not None
        if not np.isfinite(wanted.sum()):
            raise InputError("the float network's outputs grow to infinity; check --from and --dt")
        outputs = interface.outputs
        if interface.host:
            size = wanted.shape[2]
            outputs = (Tensor(outputs[0].name, (size,), Layout(size), reference.last_layer_spikes),)
        self.judge = judge = Panel(outputs, wanted.sum(axis=1), labels)
        if labels is not None and all(each.labels is None for each in judge.judges):
            self._remarks.append(
                "the labels count as none: the network meets them no more often than chance could"
            )
        self._comparisons, self._counting, self._theirs = [], [], None
        if theirs is not None:
            theirs = self._judged(theirs)
            self._comparisons.append(judge.compare("framework against float", theirs, wanted))
            # Samples that a close call excused count against the tolerance too.
            if counted is None and self._comparisons[0].same_counts < len(wanted):
                self._theirs = theirs
        if counted is not None and reference.outputs is not None:
            wanted = wanted.copy()
            for name, own, each in judge.seats:
                last = graph.nodes[graph.outputs[name]].cells
                if not (each.are_classes or each.are_spikes) and last and (last.decay == 1).all():
                    wanted[:, :-1, own] = 0  # count mode gives the last potential
            self._counting.append(judge.compare("steps against counts", wanted, counted))
        self._wanted, self._floats = wanted, wanted if counted is None else counted

    def keeps_inputs(self, interface: Interface) -> bool:
        """The port rounds none of the check data."""
        return interface.code.keeps(self.x)

    def measure(self, integers: IntegerGraph, interface: Interface) -> Measured:
        network, stream = integers.plainest_plan(), interface.on_the_port(self.x)
        counter = OperationCounter(network)
        outputs, activity = run_integers(network, stream, watch=counter)
        ours = self._judged(interface.in_framework_terms(outputs))
        rounding = self.judge.compare("float against integer", self._floats, ours)
        overall = self.judge.compare("", self._wanted, ours) if self._counting else rounding
        if self._theirs is not None:
            overall = max(
                overall, self.judge.compare("", self._theirs, ours), key=attrgetter("loss")
            )
        is_exact = (
            interface.mode == "step"
            and integers.is_exact
            and self.keeps_inputs(interface)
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
            figures_of(counter.mean(len(stream))),
        )
        return Measured(network, interface, stream, outputs, evidence, overall, is_exact)

    def excess(self, measured: Measured, tolerance: float) -> float:
        """How far rounding misses the aim, or the tolerance where more bits could meet that."""
        over_aim = measured.evidence.comparisons[-1].change - AIM - _ROUNDING
        over = (
            measured.overall.loss - tolerance if self._blames_rounding(measured, tolerance) else 0
        )
        return max(over_aim, 0) + _FAR_WORSE * over

    def _blames_rounding(self, measured: Measured, tolerance: float) -> bool:
        """It loses too much, and more bits could mend that."""
        before = max((each.loss for each in (*self._comparisons, *self._counting)), default=0)
        return before <= tolerance + _ROUNDING < measured.overall.loss

    def verdict(self, measured: Measured, tolerance: float) -> None:
        interface, overall = measured.interface, measured.overall
        if interface.checked or not interface.chose_state_bits:
            self._check_saturation(measured)
        distinct = len({sample.tobytes() for sample in measured.stream[: 64 * FEWEST_SAMPLES]})
        if interface.checked and not measured.is_exact and distinct < FEWEST_SAMPLES:
            raise InputError(
                f"the integer network is not exact, and {distinct} different samples cannot show "
                f"what that costs; check with {FEWEST_SAMPLES} or more, or give --unchecked"
            )
        if overall.loss > tolerance + _ROUNDING:
            culprit, advice = "the framework's own rounding", "check that its outputs are right"
            if self._blames_rounding(measured, tolerance):
                culprit, advice = "quantisation", "raise --weight-bits or --state-bits"
            elif self._counting:
                culprit, advice = "count mode", "use --mode step"
            if overall.error is None and overall.same_predictions == overall.samples - 1:
                advice = f"that is one sample of {overall.samples}, so check with more; {advice}"
            raise CheckError(
                f"the integer network loses {overall.loss:.1f} {overall.loss_unit}, mostly to "
                f"{culprit}, and the tolerance is {tolerance:g}; {advice}, or raise --tolerance. "
                "Nothing was written"
            )

    def _check_saturation(self, measured: Measured) -> None:
        """In states of the user's width, spikes may shift as long as the predictions stay."""
        network, interface, inputs, outputs, evidence, *_ = measured

        def what_counts(stream: Array) -> Array:
            steps = self._judged(interface.in_framework_terms(stream))
            return self.judge.decisions(steps) if interface.chose_state_bits else stream

        if any(each.saturations for each in evidence.activity) and (
            harm := harm_of_saturation(network, interface, inputs, outputs, False, what_counts)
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
