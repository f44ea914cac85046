"""The rules that each layer of a network could have, given what the user has said."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from snnrtl.compiler.frontend.dynamics import Behaviour, behaviour, timed_nodes
from snnrtl.compiler.frontend.frameworks import Rules, RuleSet
from snnrtl.compiler.frontend.hints import Hints
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.layout import Form
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import Delay
from snnrtl.errors import InputError

Choice: TypeAlias = tuple[RuleSet, ...]  # for each layer
# For each layer, its different behaviours by number, each with all the rules that give it.
Menu: TypeAlias = list[dict[int, list[RuleSet]]]


def with_layers(choice: Choice, changes: Mapping[int, RuleSet]) -> Choice:
    return tuple(changes.get(layer, rules) for layer, rules in enumerate(choice))


class Family(NamedTuple):
    """One exporter writes a file, so the layers of a network have this in common."""

    framework: str | None  # None for all that may have this time step
    dt: float


class _ReadOnce(Form):
    """One node's form, which reads each field once for all rule sets."""

    @cached_property
    def _read(self) -> dict[object, Floats]:
        return {}

    def each(self, node: Node, field: str, default: float | None = None, **more: bool) -> Floats:
        if (key := (field, default, *more.items())) not in self._read:
            self._read[key] = super().each(node, field, default, **more)
        return self._read[key]


class Choices:
    """Rules that make a layer behave alike count as one; `shown` nodes also show potentials."""

    def __init__(self, hints: Hints, graph: FloatGraph, shown: Collection[int]) -> None:
        self.hints, self.graph, self.nodes = hints, graph, timed_nodes(graph)
        self.names = [graph.nodes[n].origin.name for n in self.nodes]
        timed = (graph.nodes[n] for n in self.nodes)
        self._timed = [node._replace(form=_ReadOnce(*node.form)) for node in timed]
        self.behaviours = [list[Behaviour]() for _ in self.nodes]
        self.menus = defaultdict[Family, Menu](lambda: [{} for _ in self.nodes])
        self._numbers = [dict[RuleSet, int]() for _ in self.nodes]
        self._digests = [dict[bytes, int]() for _ in self.nodes]
        self.shown, self._refusals = shown, list[InputError]()
        self.defaults = set(self._filled_in(hints))
        self.second_defaults = set(self._filled_in(hints.by_hand))
        alike = dict[tuple[int, ...], tuple[Choice, Family]]()
        for choice, family in self._candidates():
            first, _ = alike.setdefault(self.numbers(choice), (choice, family))
            if choice in self.defaults and first not in self.defaults:
                alike[self.numbers(choice)] = choice, family
        if not alike:
            raise next(iter(self._refusals), InputError("the options rule out every rule set"))
        self.uniform = dict(alike.values())  # one rule set for all layers, with the user's on top

    def number(self, layer: int, rules: RuleSet) -> int:
        """Of the behaviour that these rules give that layer."""
        return self._numbers[layer][rules]

    def numbers(self, choice: Choice) -> tuple[int, ...]:
        return tuple(known[rules] for known, rules in zip(self._numbers, choice, strict=True))

    def with_fewest_settings(self, choice: Choice, family: Family) -> Choice:
        """The same behaviours, each under the rules that take the fewest options to say."""
        menus = zip(self.menus[family], self.numbers(choice), strict=True)
        alike = [menu[number] for menu, number in menus]
        suit = Counter(framework for own in alike for framework in {each.framework for each in own})
        return tuple(
            min(own, key=lambda each: (-suit[each.framework], each.framework, len(each.settings)))
            for own in alike
        )

    def behaviours_of(self, choice: Choice) -> list[Behaviour]:
        return [own[n] for own, n in zip(self.behaviours, self.numbers(choice), strict=True)]

    def rules(self, choice: Choice) -> Rules:
        if not choice:  # with no neurons, any rules will do
            return next(self.hints.candidates()).for_network(self.graph)
        return Rules.of(dict(zip(self.names, choice, strict=True)), choice[0])

    def _filled_in(self, hints: Hints) -> Iterator[Choice]:
        for default in hints.defaults():
            with suppress(InputError):  # these options do not go together
                yield tuple(default.of_layer(name).rules() for name in self.names)

    def _candidates(self) -> Iterator[tuple[Choice, Family]]:
        """Those that suit all layers. The menus gain each that suits any."""
        has_if = any(self.graph.nodes[n].origin.kind in ("I", "IF") for n in self.nodes)
        for hints in self.hints.candidates():
            if has_if and hints.framework == "snntorch" and not self.hints.framework:
                continue  # it writes none
            assert hints.dt
            family, choice = Family(hints.framework, hints.dt), []
            for layer, name in enumerate(self.names):
                if rules := self._offer(layer, hints.of_layer(name), family):
                    choice.append(rules)
            if len(choice) == len(self.names):
                yield tuple(choice), family

    def _offer(self, layer: int, hints: Hints, family: Family) -> RuleSet | None:
        try:
            rules = hints.rules()
        except InputError:  # these options do not go together
            return None
        if rules not in self._numbers[layer]:
            try:
                found = behaviour(self._timed[layer], rules)
            except InputError as error:
                self._refusals = self._refusals or [error]
                return None
            digests = self._digests[layer]
            number = digests.setdefault(
                _digest(found, self.nodes[layer] in self.shown), len(digests)
            )
            self.behaviours[layer] += [found] * (number == len(self.behaviours[layer]))
            self._numbers[layer][rules] = number
        for each in (family, family._replace(framework=None)):
            self.menus[each][layer].setdefault(self._numbers[layer][rules], []).append(rules)
        return rules


def _digest(found: Behaviour, is_shown: bool) -> bytes:
    operation, digest = found.operation, hashlib.sha256()
    fields = [operation.steps] if isinstance(operation, Delay) else operation
    for field in (*fields, found.lags, is_shown and found.shows_peaks):
        digest.update(np.asarray(field if field is not None else ()).tobytes())
    return digest.digest()
