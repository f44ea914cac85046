"""The kinds of parameter that describe a graph. On the command line each is a JSON list."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from snnrtl.errors import InputError
from snnrtl.spec.rules import Rule
from snnrtl.spec.shared.graph import PORT, ByInput, chain
from snnrtl.spec.shared.kinds import build_layer, kind_of
from snnrtl.spec.shared.layer import LayerSpec, Steps
from snnrtl.spec.values import refusal, span, wholes

MOST_LAYERS = 1024


class JsonList(Rule):
    def items(self, name: str, value: Any, most: int = MOST_LAYERS) -> list[Any]:
        try:
            items = json.loads(value) if isinstance(value, str) else list(value)
        except (ValueError, TypeError, RecursionError):
            raise refusal(name, value, self.allowed) from None
        if not isinstance(items, list) or not 1 <= len(items) <= most:
            raise refusal(name, value, f"{self.allowed}; 1 to {most} of them")
        return items

    def text(self, value: Any) -> str:
        return json.dumps(value, separators=(",", ":"))


class Layers(JsonList):
    """`["KIND", {...}]` takes its input ranges from its sources; `{"kind": ...}` states its own."""

    allowed = "a JSON list of layers, each a kind and its parameters"

    def accept(self, name: str, value: Any, sources: ByInput = ()) -> tuple[LayerSpec, ...]:
        items, layers = self.items(name, value), list[LayerSpec]()
        sources = sources if len(sources) == len(items) else chain(len(items))
        known: dict[int, Steps] = {}
        for n, (item, own) in enumerate(zip(items, sources, strict=True)):
            offered = [known[source] for source in own] if set(own) <= known.keys() else []
            try:
                layers.append(layer := _layer(item, offered))
            except InputError as error:
                raise InputError(f"layer {n}: {error}") from None
            known[n] = layer.output
            if PORT in own[: len(layer.input_streams)]:
                known.setdefault(PORT, layer.input_streams[own.index(PORT)])
        return tuple(layers)

    def text(self, value: Any) -> str:
        if all(map(_follows, pairwise(value))):
            return super().text([(kind_of(layer), layer.settings()) for layer in value])
        return super().text([{"kind": kind_of(layer), **layer.settings()} for layer in value])


def _layer(item: Any, offered: Sequence[Steps]) -> LayerSpec:
    match item:
        case LayerSpec():
            return item
        case [str(kind), dict(settings)]:
            return build_layer(kind, settings, offered)
        case {"kind": str(kind)}:
            return build_layer(kind, {name: item[name] for name in item if name != "kind"})
    raise refusal("it", item, '["KIND", {"NAME": VALUE}]')


def _follows(pair: tuple[LayerSpec, LayerSpec]) -> bool:
    """Whether the second would get its own input range again from the first."""
    before, layer = pair
    has_one_input = len(layer.input_streams) == 1 and kind_of(layer) != "feedback_layer"
    return has_one_input and before.output.values == layer.input.values


@dataclass(frozen=True)
class Table(JsonList):
    """Rows of whole numbers; the spec that holds it checks their lengths."""

    low: int
    high: int
    most_rows: int = MOST_LAYERS
    allowed = "a JSON list of lists of numbers"

    def accept(self, name: str, value: Any) -> ByInput:
        rows = enumerate(self.items(name, value, self.most_rows))
        return tuple(wholes(f"{name}[{n}]", row, span(self.low, self.high)) for n, row in rows)


class Names(JsonList):
    allowed = "a JSON list of texts"

    def accept(self, name: str, value: Any) -> tuple[str, ...]:
        names = self.items(name, value)
        if not all(isinstance(each, str) for each in names):
            raise refusal(name, value, self.allowed)
        return tuple(names)
