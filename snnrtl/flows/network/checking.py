"""The checks of a compile: the rules against the framework, and the integers against the floats."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import FloatLayer, apply_rules
from snnrtl.compiler.frontend.frameworks import Hints, Rules
from snnrtl.compiler.frontend.normalise import Stage
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.quantise import IntegerLayer
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.network.check_data import Data
from snnrtl.flows.network.comparison import Comparison, Judge
from snnrtl.flows.network.evidence import Evidence, run_integers
from snnrtl.flows.network.matching import find_rules, run_floats
from snnrtl.flows.network.rasters import rasters
from snnrtl.flows.network.running import in_framework_terms
from snnrtl.flows.network.samples import as_stream
from snnrtl.flows.network.saturation import remedy, unsaturated
from snnrtl.flows.network.statistics import CONFIDENCE, FEWEST_SAMPLES
from snnrtl.flows.network.ties import settle
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.tb.common.arrays import Array

_ROUNDING = 1e-9


class Found(NamedTuple):
    """The float network, and what it should give on the data."""

    data: Data
    rules: Rules
    layers: list[FloatLayer]
    outputs: Array | None  # step by step; or, where x has no steps, the framework's counts as one
    remarks: list[str]


def find_network(hints: Hints, stages: Sequence[Stage], readings: Sequence[Data]) -> Found:
    """For the first reading of the data under which some rules give the framework's outputs."""
    try:
        return _found(hints, stages, readings[0])
    except CheckError as error:
        if len(readings) == 1:
            raise
        try:
            return _found(hints, stages, readings[1])
        except CheckError:
            raise error from None


def _found(hints: Hints, stages: Sequence[Stage], data: Data) -> Found:
    stream = data.interface.input_layout.to_stream(data.x)
    if data.has_steps and data.framework:
        trials = find_rules(hints, stages, stream, data.framework)
        trial, ties = settle(trials, hints, data.interface.max_input)
        remark = (
            f"the float rules give the framework's {' and '.join(data.framework)} exactly on "
            f"{(~trial.wrong).sum()} of {len(stream)} samples"
            + "; in the others a potential comes within rounding of its threshold"
            * bool(trial.wrong.any())
        )
        return Found(data, trial.rules, trial.layers, trial.run.outputs, [remark, *ties])
    lack = "no outputs of the framework" if data.has_steps else "counts in x, and no steps"
    if not hints.framework:
        raise InputError(f"the check data has {lack}, so it cannot show the rules; give --from too")
    layers = apply_rules(stages, hints.rules())
    theirs = None if data.counts is None else data.counts[:, None]
    outputs = run_floats(layers, stream).outputs if data.has_steps else theirs
    return Found(
        data, hints.rules(), layers, outputs, [f"the rules are yours: the data has {lack}"]
    )


class Measured(NamedTuple):
    """An integer network on the check data."""

    layers: list[LayerSpec]
    interface: Interface
    outputs: Array  # as the stream has them
    evidence: Evidence
    overall: Comparison  # with what the trained network gives
    is_exact: bool


class Check:
    """What the float network gives on the data, for integer ones to be measured against."""

    def __init__(self, found: Found, floats: Sequence[FloatLayer]) -> None:
        data, last = found.data, found.layers[-1].cells
        self.stream, self._remarks = as_stream(data.x, data.interface), list(found.remarks)
        self.largest: list[float] = []  # in count mode, the largest output of each layer
        counted = None
        if data.interface.mode == "count":
            run = run_floats(floats, self.stream)
            counted, self.largest = run.outputs, run.largest.tolist()
        wanted = counted if found.outputs is None else found.outputs
        assert wanted is not None
        if not np.isfinite(wanted.sum()):
            raise InputError("the float network's outputs grow to infinity; check --from and --dt")
        self.judge = judge = Judge.of(wanted.sum(axis=1), data.labels, last.fire != "never")
        if data.labels is not None and judge.labels is None:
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
            if not judge.are_classes and not judge.are_spikes and (last.decay == 1).all():
                wanted = wanted[:, -1:]  # count mode gives the last potential
            self._counting.append(judge.compare("steps against counts", wanted, counted))
        self._wanted, self._floats = wanted, wanted if counted is None else counted

    def measure(self, integers: Sequence[IntegerLayer], interface: Interface) -> Measured:
        layers = [layer.spec for layer in integers]
        outputs, activity = run_integers(layers, self.stream)
        ours = in_framework_terms(outputs, interface)
        rounding = self.judge.compare("float against integer", self._floats, ours)
        overall = self.judge.compare("", self._wanted, ours) if self._counting else rounding
        if self._theirs is not None:
            overall = max(
                overall, self.judge.compare("", self._theirs, ours), key=attrgetter("loss")
            )
        is_exact = (
            interface.mode == "step"
            and all(layer.is_exact for layer in integers)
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
            list(rasters(layers, self.stream)),
        )
        return Measured(layers, interface, outputs, evidence, overall, is_exact)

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
        layers, interface, outputs, evidence, *_ = measured
        if not any(each.saturations for each in evidence.activity):
            return
        wide = unsaturated(layers, self.stream, keeps_states=False)
        if wide is not None and interface.chose_state_bits and self.judge.are_classes:
            counts = (in_framework_terms(each, interface).sum(axis=1) for each in (wide, outputs))
            wide, outputs = (each.argmax(axis=1) for each in counts)
        if wide is None or not np.array_equal(wide, outputs):
            advice = remedy(layers, self.stream, interface)
            verb = "may change" if wide is None else "changes"
            raise CheckError(f"a saturation {verb} the results: {advice}. Nothing was written")


def _confidence(overall: Comparison) -> str:
    claim = (
        f"at most {overall.bound:.1f} % of predictions change"
        if overall.error is None
        else f"no output is off by more than {overall.bound:.2f} % on average"
    )
    if overall.samples < FEWEST_SAMPLES:
        return f"{overall.samples} samples are too few to give a confidence bound"
    return f"on inputs like these, with {CONFIDENCE} % confidence, {claim}"
