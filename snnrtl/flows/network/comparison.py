"""Two networks' outputs side by side: classes by their predictions, values by their errors."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.interface import Tensor, placed
from snnrtl.compiler.nodes import quoted
from snnrtl.flows.network.statistics import (
    FEWEST_SAMPLES,
    beats_chance,
    percentage_bound,
    ratio_and_bound,
)
from snnrtl.tb.common.arrays import Array

_SAME_VALUE = 0.01  # of that output's largest
_SAME_RATE = 5e-7  # a framework's mean of spikes is a 32-bit float


class Comparison(NamedTuple):
    """Shares and errors are in per cent. Only values have an error."""

    title: str
    samples: int
    same_counts: int
    same_predictions: int
    accuracy_before: float | None
    accuracy: float | None
    error: float | None  # the mean one of the worst output, against that output's mean size
    step_error: float | None  # the same of potentials, step by step
    worst_output: int | None
    bound: float  # with confidence, of the larger error, or of the share of predictions that change

    def describe(self) -> str:
        text = f"{self.title}: {self.same_counts} of {self.samples} samples have the same counts"
        if self.error is not None:
            text += f"; no output is off by more than {self.error:.2f} % on average"
            return text + (
                "" if self.step_error is None else f", or {self.step_error:.2f} % a step"
            )
        text += f", {self.same_predictions} the same prediction"
        if self.accuracy is None or self.accuracy_before is None:
            return text
        return f"{text}; accuracy {self.accuracy_before:.1f} % to {self.accuracy:.1f} %"

    @property
    def change(self) -> float:
        """The per cent of predictions that changed, or the larger error of values."""
        if self.error is not None:
            return max(self.error, self.step_error or 0)
        return 100 * (1 - self.same_predictions / self.samples)

    @property
    def loss(self) -> float:
        """Points of accuracy; with no labels, the change."""
        if self.accuracy is None or self.accuracy_before is None:
            return self.change
        return self.accuracy_before - self.accuracy

    @property
    def loss_unit(self) -> str:
        if self.error is not None:
            return f"% of its output {self.worst_output}"
        return "% of the predictions" if self.accuracy is None else "points of accuracy"


def predicted(counts: Array) -> Array:
    """Of equal counts the lowest output wins, though a float's last bits may differ."""
    best = counts.max(axis=1, keepdims=True)
    classes: Array = (counts >= best - _SAME_RATE * np.abs(best)).argmax(axis=1)
    return classes


def accuracy(counts: Array, labels: Array | None) -> float | None:
    """In per cent."""
    return None if labels is None else 100 * float((predicted(counts) == labels).mean())


class Judge(NamedTuple):
    """What the outputs stand for."""

    are_spikes: bool
    are_classes: bool
    labels: Array | None

    @classmethod
    def of(cls, counts: Array, labels: Array | None, are_spikes: bool) -> "Judge":
        """Labels that these counts meet only by chance count as none.

        Where one output always wins, predictions show nothing, and the counts are values.
        """
        predictions = predicted(counts)
        if labels is not None and not beats_chance(predictions, labels):
            labels = None
        may_vary = np.ptp(predictions) > 0 or (len(counts) < FEWEST_SAMPLES and counts.shape[1] > 1)
        return cls(are_spikes, labels is not None or (are_spikes and bool(may_vary)), labels)

    def compare(self, title: str, before: Array, after: Array) -> Comparison:
        """Both are (samples, steps, outputs). Where one has only the sum, it is a single step."""
        old, new = before.sum(axis=1), after.sum(axis=1)
        allowed = (_SAME_RATE if self.are_spikes else _SAME_VALUE) * np.abs(old).max(axis=0)
        same = int((predicted(old) == predicted(new)).sum())
        counted = title, len(old), int((np.abs(old - new) <= allowed).all(axis=1).sum()), same
        if self.are_classes:
            accuracies = accuracy(old, self.labels), accuracy(new, self.labels)
            share = percentage_bound(len(old) - same, len(old))
            return Comparison(*counted, *accuracies, None, None, None, share)
        error, bound = _errors(old[:, None], new[:, None], self.are_spikes)
        worst, step_error = error, None
        if not self.are_spikes and before.shape[1] == after.shape[1] > 1:
            by_step, step_bound = _errors(before, after, False)
            worst, bound = np.maximum(error, by_step), np.maximum(bound, step_bound)
            step_error = float(by_step.max())
        errors = float(error.max()), step_error, int(worst.argmax()), float(bound.max())
        return Comparison(*counted, None, None, *errors)


class Panel:
    """A judge for each of a network's outputs. Labels count for those that beat chance on them."""

    def __init__(self, outputs: Sequence[Tensor], counts: Array, labels: Array | None) -> None:
        self.seats = [
            (output.name, own, Judge.of(counts[:, own], labels, output.are_spikes))
            for output, own in placed(outputs)
        ]

    @property
    def judges(self) -> list[Judge]:
        return [judge for *_, judge in self.seats]

    def compare(self, title: str, before: Array, after: Array) -> Comparison:
        """That of the output that loses the most; of equal ones, that with the fewest same."""
        found = [
            judge.compare(
                title + f", in {quoted(name)}" * (len(self.seats) > 1),
                before[..., own],
                after[..., own],
            )
            for name, own, judge in self.seats
        ]
        return max(sorted(found, key=attrgetter("same_counts")), key=attrgetter("loss"))

    def decisions(self, outputs: Array) -> Array:
        """For each sample: the predictions of outputs that are classes, and the others' values."""
        parts = [
            predicted(outputs[..., own].sum(axis=1)) if judge.are_classes else outputs[..., own]
            for _, own, judge in self.seats
        ]
        return np.hstack([part.reshape(len(outputs), -1) for part in parts])


def _errors(before: Array, after: Array, are_spikes: bool) -> tuple[Array, Array]:
    """In per cent, for each output: its mean error, and the bound of that."""
    errors, sizes = (np.abs(each).sum(axis=1) for each in (before - after, before))
    if are_spikes:  # one spike is no measure of an output that hardly fires
        sizes = np.where(sizes.mean(axis=0) < sizes.mean(), sizes.mean(axis=1)[:, None], sizes)
    ratio, bound = ratio_and_bound(errors, sizes, least=are_spikes)
    return 100 * ratio, 100 * bound
