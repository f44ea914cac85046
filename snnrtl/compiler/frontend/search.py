"""Looks for rules that differ between layers, where no one rule set gives the framework's outputs.

From the nearest choice so far, it changes one layer at a time for as long as that brings it nearer.
In a deep network one wrong layer hides what the others do, and that comes to a halt. Then it draws
choices at random, and draws more like the nearest of them, so that the noise averages out (the
cross-entropy method). Recordings of inner layers cut the search into short ones.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.choices import Choice, Family, with_layers
from snnrtl.compiler.frontend.frameworks import RuleSet
from snnrtl.compiler.frontend.trials import CLOSE_CALL, Indices, Trial, Trials

MOST_WORK = 1 << 30  # values that it may compute without meeting one more recording
_TRIES = 8  # in each family
_HANDICAP = 1.25  # each failed try makes a family's error count this much more
_TRIAL_WORK = 1 << 21  # that one choice should take
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 32
_MORE_SAMPLES = 8
_MOST_WRONG = 0.25  # of the few samples that it looks at; close calls explain no more
_GENERATIONS = 12
_DRAWS = 3  # in a generation, for each way to change one layer
_BEST_SHARE = 0.2  # of the draws, which the next ones take after
_PULL = 0.7  # of those on the odds


class _Score(NamedTuple):
    """Less is better."""

    unmet: int  # recordings, from the first that differs on
    error: float  # in that one


class _SpentError(Exception):
    """The search has done all the work that it may."""


def search(trials: Trials, nearest: Trial) -> tuple[Trial, Family]:
    """The best that it finds, on all samples. `nearest` is the best uniform choice on those."""
    a_sample = trials.stream.shape[1] * sum(node.size for node in trials.graph.nodes)
    samples = trials.first_samples(
        min(_MOST_SAMPLES, max(_FEWEST_SAMPLES, _TRIAL_WORK // a_sample))
    )
    starts = dict(trials.choices.uniform)
    family = starts[nearest.choice]
    for _ in trials.choices.nodes:
        # Samples that show a choice to be wrong join those that the search looks at.
        telling = np.flatnonzero(nearest.unexcused if nearest.unexcused.any() else nearest.wrong)
        if not np.isin(telling, samples).any():
            samples = np.union1d(samples, telling[:_MORE_SAMPLES])
        climb = _Climb(trials, samples)
        score, choice, family = climb.best_from(starts, _TRIES, MOST_WORK)
        if score.unmet and not trials.choices.hints.framework:
            across = {choice: family._replace(framework=None)}
            score, choice, family = climb.best_from(across, 2, MOST_WORK // 8)
        last, nearest = nearest, trials.on_all(choice)
        if nearest.matches or score.unmet or choice == last.choice:
            break
        starts[choice] = family
    return nearest, family


class _Climb:
    """The search on some samples. It runs no choice twice."""

    def __init__(self, trials: Trials, samples: Indices) -> None:
        self._trials, self._choices, self._samples = trials, trials.choices, samples
        self._scores = dict[tuple[int, ...], _Score]()
        self._best = dict[Family, tuple[_Score, Choice]]()
        self._open = list(self._open_layers())
        self._random, self._limit = np.random.default_rng(0), np.inf

    def best_from(
        self, starts: Mapping[Choice, Family], most_tries: int, most_work: int
    ) -> tuple[_Score, Choice, Family]:
        self._best, self._limit = {}, np.inf
        self._run(starts)
        for choice, family in starts.items():
            self._scored([choice], family)
        tries, unmet = Counter[Family](), len(self._open) + 1

        def rank(family: Family) -> tuple[int, float]:
            score, _ = self._best[family]
            return score.unmet, score.error * _HANDICAP ** tries[family]

        with suppress(_SpentError):
            while hopeful := [each for each in self._best if tries[each] < most_tries]:
                score, choice = self._best[family := min(hopeful, key=rank)]
                if score.unmet < unmet:
                    unmet, self._limit = score.unmet, self._trials.work + most_work
                    tries.clear()
                if not unmet:
                    break
                self._descend(self._drawn(choice, family) if tries[family] else choice, family)
                tries[family] += self._best[family][0].unmet == score.unmet
        family = min(self._best, key=lambda each: self._best[each][0])
        return *self._best[family], family

    def _descend(self, choice: Choice, family: Family) -> None:
        """Takes the best change of one layer, until none helps or a recording is met."""
        [score] = self._scored([choice], family)
        unmet, menus = self._best[family][0].unmet, self._menus(score, family)
        while score.unmet == unmet > 0:
            near = [with_layers(choice, {layer: each}) for layer in menus for each in menus[layer]]
            scores = self._scored(near, family)
            if not near or min(scores) >= score:
                return
            score, choice = min(scores), near[scores.index(min(scores))]

    def _drawn(self, start: Choice, family: Family) -> Choice:
        """The nearest of some generations of random choices."""
        [before] = self._scored([start], family)
        menus, found = self._menus(before, family), dict[Choice, _Score]()
        odds = [np.full(len(menu), 1 / len(menu)) for menu in menus.values()]
        size = max(32, _DRAWS * sum(len(each) - 1 for each in odds))
        for _ in range(_GENERATIONS if menus else 0):
            picks = np.array([self._random.choice(len(each), size, p=each) for each in odds])
            drawn = [
                with_layers(start, {n: menus[n][k] for n, k in zip(menus, own, strict=True)})
                for own in picks.T
            ]
            known, scores = len(self._scores), self._scored(drawn, family)
            found.update(zip(drawn, scores, strict=True))
            if min(scores).unmet < before.unmet or len(self._scores) - known < size // 4:
                break
            best = sorted(range(size), key=scores.__getitem__)[: int(size * _BEST_SHARE)]
            for each, own in zip(odds, picks[:, best], strict=True):
                each += _PULL * (np.bincount(own, minlength=len(each)) / len(own) - each)
        return min(found, key=found.__getitem__, default=start)

    def _menus(self, score: _Score, family: Family) -> dict[int, list[RuleSet]]:
        """What the layers may have that can mend the first unmet recording."""
        menus = self._choices.menus[family]
        return {n: [alike[0] for alike in menus[n].values()] for n in self._open[-score.unmet]}

    def _scored(self, choices: Sequence[Choice], family: Family) -> list[_Score]:
        self._run(choices)
        scores = [self._scores[self._choices.numbers(each)] for each in choices]
        if scores and (family not in self._best or min(scores) < self._best[family][0]):
            self._best[family] = min(scores), choices[scores.index(min(scores))]
        return scores

    def _run(self, choices: Iterable[Choice]) -> None:
        """In the order of their numbers, so that neighbours share their first layers."""
        by_numbers = {self._choices.numbers(each): each for each in choices}
        new = sorted(by_numbers.keys() - self._scores.keys())
        for some in self._trials.batches_of(len(new), len(self._samples)):
            if self._trials.work > self._limit:
                raise _SpentError
            trials = self._trials.run([by_numbers[each] for each in new[some]], self._samples)
            self._scores.update(zip(new[some], map(_score, trials), strict=True))

    def _open_layers(self) -> Iterator[list[int]]:
        """For each recording, the layers that can change it and that no earlier one settles."""
        settled = set[int]()
        for recording in self._trials.recordings:
            before = self._trials.layers_before([recording])
            yield sorted(
                n for n in before if n not in settled or self._choices.nodes[n] == recording.node
            )
            if len(recording.values) > self._samples.max() and not recording.is_summed:
                settled |= before


def _score(trial: Trial) -> _Score:
    wrong = trial.differences > 0
    unmet = (wrong & (trial.margins > CLOSE_CALL)).any(axis=1) | (wrong.mean(axis=1) > _MOST_WRONG)
    first = int(unmet.argmax())
    return (
        _Score(len(unmet) - first, float(trial.errors[first].sum()))
        if unmet.any()
        else _Score(0, 0)
    )
