"""Which rules to take, where several give the framework's outputs on the check data.

A framework's default wins a tie, and the others are named. Otherwise the user is asked, if a layer
could as well have its default, or a setting that another layer has.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.choices import Choice, Family, with_layers
from snnrtl.compiler.frontend.essence import Essence
from snnrtl.compiler.frontend.frameworks import DEFAULT, RuleSet, for_layer
from snnrtl.compiler.frontend.trials import Indices, Trial, Trials
from snnrtl.errors import InputError

# Among the many ways to mix rules, one can match a few samples by chance.
FEWEST_FOR_MIXED = 32
CLEAR_LEAD = 3  # samples, by which mixed rules must beat each likely rival
_MOST_NAMED = 4
_SECOND_DEFAULT = {("floor", "none")}  # of the layers that a user of Sinabs builds
_BUSIER = "check with busier inputs, and with `spikes`"


class _Rival(NamedTuple):
    """Other rules for one layer."""

    layer: int
    rules: RuleSet

    def put_in(self, choice: Choice) -> Choice:
        return with_layers(choice, {self.layer: self.rules})


def _settings(rules: RuleSet) -> set[tuple[str, str]]:
    return set(rules.settings.items())


class Ties:
    """Each `settle` gives the trial to take, and remarks that name the other matches."""

    def __init__(self, trials: Trials, first_look: Indices, ends: tuple[float, float]) -> None:
        self._trials, self._choices = trials, trials.choices
        self._first_look, self._ends = first_look, ends
        self._either_default = self._choices.defaults | self._choices.second_defaults

    def settle_uniform(self, matches: Sequence[Trial]) -> tuple[Trial, list[str]]:
        [trial, *alike], others = self._best_of(matches)
        choice, family = trial.choice, self._choices.uniform[trial.choice]

        # With --unchecked, the last layers may have no evidence. They follow the others.
        shown = self._trials.layers_before(self._trials.recordings)

        def is_likely(rival: _Rival) -> bool:
            own = _settings(choice[rival.layer])
            return rival.layer in shown and own & _SECOND_DEFAULT <= _settings(rival.rules) < own

        essence = self._essence(choice)
        if not any(each.choice in self._either_default for each in alike):
            self._ask_about(trial, filter(is_likely, self._rivals(choice, family)), essence, 1)
        if not others:
            return trial, self._unlikely(trial, family, essence)
        return trial, [self._remark("the check data also matches", others, choice)]

    def settle_mixed(self, trial: Trial, family: Family) -> tuple[Trial, list[str]]:
        trial = self._simplest(trial, family)
        choice, stream = trial.choice, self._trials.stream
        distinct = len({sample.tobytes() for sample in stream[: 64 * FEWEST_FOR_MIXED]})
        if distinct < FEWEST_FOR_MIXED:
            raise InputError(
                f"only rules that differ between layers match, {self._named([choice])}, and on "
                f"{distinct} different samples that may be chance; check with {FEWEST_FOR_MIXED} "
                "or more, or give those options if they are right"
            )
        used, essence = _SECOND_DEFAULT.union(*map(_settings, choice)), self._essence(choice)
        likely = (each for each in self._rivals(choice, family) if _settings(each.rules) <= used)
        self._ask_about(trial, likely, essence, CLEAR_LEAD)
        others = [each for each in self._in_other_families(choice) if not essence.is_kept_by(each)]
        if tied := self._tied(trial, others, CLEAR_LEAD):
            raise self._undecided([choice, *tied])
        return trial, self._unlikely(trial, family, essence)

    def _essence(self, choice: Choice) -> Essence:
        return Essence(self._choices, choice, self._ends)

    def _best_of(self, matches: Sequence[Trial]) -> tuple[list[Trial], list[Choice]]:
        """The one to take with its equals; and those that differ from it on other inputs."""
        groups: list[tuple[Essence, list[Trial]]] = []
        for trial in matches:
            if alike := next((own for each, own in groups if each.is_kept_by(trial.choice)), None):
                alike.append(trial)
            else:
                groups.append((self._essence(trial.choice), [trial]))
        if len(groups) == 1:
            return groups[0][1], []
        defaults, firsts = self._choices.defaults, [own[0].choice for _, own in groups]
        usual, rivals = (
            [own for _, own in groups if any(each.choice in among for each in own)]
            for among in (defaults, self._either_default)
        )
        if len(usual) != 1 or len(rivals) > 1:  # a default does not beat Sinabs's second one
            raise self._undecided(firsts)
        others = [each for each in firsts if each != usual[0][0].choice]
        return sorted(usual[0], key=lambda each: each.choice not in defaults), others

    def _rivals(self, choice: Choice, family: Family) -> Iterator[_Rival]:
        for layer, own in enumerate(self._choices.numbers(choice)):
            for number, alike in self._choices.menus[family][layer].items():
                yield from (_Rival(layer, rules) for rules in alike if number != own)

    def _different(self, rivals: Iterable[_Rival], essence: Essence) -> Iterator[_Rival]:
        """One for each behaviour that some input could tell from the chosen one."""
        seen = set[tuple[int, int]]()
        for layer, rules in rivals:
            if (key := (layer, self._choices.number(layer, rules))) not in seen:
                seen.add(key)
                if not essence.is_kept_in(layer, self._choices.behaviours[layer][key[1]]):
                    yield _Rival(layer, rules)

    def _tied(
        self, trial: Trial, choices: Iterable[Choice], lead: int, first: int | None = None
    ) -> list[Choice]:
        """Those that the trial does not beat by `lead` samples. Most drop out on the first few."""
        wrong, start, stop = dict.fromkeys(choices, 0), 0, first or len(trial.wrong)
        while wrong and start < stop:
            samples = np.arange(start, min(4 * start + lead, stop))
            for each in self._trials.run(list(wrong), samples[~trial.wrong[samples]]):
                wrong[each.choice] += int(each.wrong.sum())
            wrong, start = {each: n for each, n in wrong.items() if n < lead}, samples[-1] + 1
        return list(wrong)

    def _ask_about(
        self, trial: Trial, rivals: Iterable[_Rival], essence: Essence, lead: int
    ) -> None:
        choices = {each.put_in(trial.choice): each for each in self._different(rivals, essence)}
        if not (tied := [choices[each] for each in self._tied(trial, choices, lead)]):
            return
        layer, other = tied[0]
        name, ours, theirs = (
            self._choices.names[layer],
            trial.choice[layer].settings,
            other.settings,
        )
        differing = [option for option in ours | theirs if ours.get(option) != theirs.get(option)]
        one, another = (
            " ".join(for_layer(option, name, each.get(option, DEFAULT)) for option in differing)
            for each in (ours, theirs)
        )
        more = len({each.layer for each in tied}) - 1
        raise InputError(
            f"{self._named([trial.choice])} matches, but the check data cannot tell `{one}` from "
            f"`{another}`, and other inputs could{f'; so too in {more} more layers' * bool(more)}. "
            f"Give the options that are right, or {_BUSIER}"
        )

    def _simplest(self, trial: Trial, family: Family) -> Trial:
        """A search may pick up a setting that the data does not call for. This drops those."""
        while True:
            choice = self._choices.with_fewest_settings(trial.choice, family)
            plainer = (
                each.put_in(choice)
                for each in self._rivals(choice, family)
                if _settings(each.rules) < _settings(choice[each.layer])
            )
            once = {self._choices.numbers(each): each for each in plainer}
            if not (tied := self._tied(trial, once.values(), 1)):
                return trial._replace(choice=choice)
            trial = self._trials.on_all(tied[0])

    def _in_other_families(self, choice: Choice) -> Iterator[Choice]:
        """The network as each other framework could have it, with the same spikes in all layers."""
        same = {*self._trials.unchanged_by(choice, self._first_look)}
        same.update(enumerate(self._choices.numbers(choice)))
        essence = self._essence(choice)
        for family, menus in self._choices.menus.items():
            if family.framework in (None, *(rules.framework for rules in choice)):
                continue
            other = []
            for layer, menu in enumerate(menus):
                known = self._choices.behaviours[layer]
                numbers = [number for number in menu if (layer, number) in same]
                numbers.sort(key=lambda number: not essence.is_kept_in(layer, known[number]))
                other += [menu[number][0] for number in numbers[:1]]
            yield from [tuple(other)] * (len(other) == len(choice))

    def _unlikely(self, trial: Trial, family: Family, essence: Essence) -> list[str]:
        """Names some choices that differ in one layer, and match on the first samples too."""
        same = set(
            self._trials.unchanged_by(trial.choice, self._first_look, self._choices.menus[family])
        )
        rivals = (
            each
            for each in self._rivals(trial.choice, family)
            if (each.layer, self._choices.number(*each)) in same
        )
        some = islice(self._different(rivals, essence), _MOST_NAMED)
        first = len(self._trials.first_samples(len(trial.wrong)))
        tied = self._tied(trial, (each.put_in(trial.choice) for each in some), 1, first)
        data = (
            "the check data"
            if first == len(trial.wrong)
            else f"the check data, up to sample {first},"
        )
        return [self._remark(f"{data} also matches", tied, trial.choice)] if tied else []

    def _remark(self, finding: str, others: Sequence[Choice], taken: Choice) -> str:
        is_default = taken in self._choices.defaults
        reason = "the framework's default" if is_default else "the nearest to a default"
        return f"{finding} {self._named(others)}; these rules are taken as {reason}"

    def _undecided(self, choices: Sequence[Choice]) -> InputError:
        return InputError(
            "the check data cannot tell these rules apart, and other inputs could: "
            f"{self._named(choices)}. Give the options of the right one, or {_BUSIER}"
        )

    def _named(self, choices: Sequence[Choice]) -> str:
        names = ", ".join(
            f"`{self._choices.rules(each).options}`" for each in choices[:_MOST_NAMED]
        )
        return names + f" and {len(choices) - _MOST_NAMED} more" * (len(choices) > _MOST_NAMED)
