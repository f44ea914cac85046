"""What the user has said of the rules, and the rule sets that agree with it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import inf, isfinite
from typing import Any, NamedTuple

from snnrtl.compiler.frontend.dynamics import timed_nodes
from snnrtl.compiler.frontend.frameworks import DEFAULT, FRAMEWORKS, Rules, RuleSet, layer_word
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.nodes import quoted
from snnrtl.errors import InputError
from snnrtl.spec.rules import Choice, Rule
from snnrtl.spec.values import refusal

# An option's value for all layers; or for single ones, as "LAYER=value" or by their names.
Said = str | float | Sequence[str] | Mapping[str, str | float] | None

_RESETS = {
    "snntorch": ("subtract-now", "zero", "zero-late", "none"),
    "rockpool": (),
    "spyx": (),
    "nir": ("subtract", "subtract-now"),
}
_USUAL_RESETS = ("subtract", "zero")
_SINABS = {"fire": ("once",), "floor": ("none", "threshold", "-1"), "norm": ("no", "yes")}
_OTHERS: dict[str, Mapping[str, tuple[str, ...]]] = {
    "sinabs": _SINABS,
    "rockpool": {"fire": ("once",)},
}
_STEPS = {"norse": (1e-6, 1e-3), "nir": (1e-4, 1e-3, 1.0)}
_MOST_NAMED = 8


class _Level(Rule):
    allowed = "threshold, none, or a level of 0 or less"

    def accept(self, name: str, value: Any) -> float | str:
        with suppress(ValueError, TypeError):
            if value in ("threshold", "none", DEFAULT):
                return str(value)
            if -inf < float(value) <= 0:
                return float(value)
        raise refusal(name, value, self.allowed)


_FOR_EACH_LAYER: dict[str, Rule] = {
    "framework": Choice(tuple(FRAMEWORKS)),
    "reset": Choice(("subtract", "subtract-now", "zero", "zero-late", "none", DEFAULT)),
    "fire": Choice(("once", DEFAULT)),
    "floor": _Level(),
    "norm": Choice(("yes", "no", DEFAULT)),
    "emit": Choice(("spikes", "potentials", DEFAULT)),
}


def _pairs(said: Said) -> Iterator[tuple[str | None, object]]:
    """Each value, with the layer that it is for; None stands for all."""
    if isinstance(said, Mapping):
        yield from ((str(layer), value) for layer, value in said.items())
        return
    for each in said if isinstance(said, list | tuple) else [said] * (said is not None):
        layer, is_for_one, value = str(each).rpartition("=")
        yield (layer, value) if is_for_one else (None, each)


class Hints(NamedTuple):
    """None leaves a rule open: a search tries its values, and else it is the framework's own."""

    framework: str | None = None
    dt: float | None = None
    reset: str | None = None
    fire: str | None = None
    floor: float | str | None = None
    norm: str | None = None
    emit: str | None = None
    layers: tuple[tuple[str, str, Any], ...] = ()  # a layer's name, a field above, and its value

    @classmethod
    def of_options(
        cls,
        dt: float | None = None,
        single_spike: bool = False,
        norm_input: bool = False,
        no_norm_input: bool = False,
        **said: Said,
    ) -> "Hints":
        if norm_input and no_norm_input:
            raise InputError("--norm-input and --no-norm-input contradict each other; give one")
        if dt is not None and not (isfinite(dt) and dt > 0):
            raise refusal("--dt", dt, "a time above 0, in the unit of the file's tau")
        common: dict[str, Any] = {"dt": dt, "fire": "once" if single_spike else None}
        common["norm"] = "yes" if norm_input else "no" if no_norm_input else None
        layers = []
        for field, rule in _FOR_EACH_LAYER.items():
            for layer, given in _pairs(said.get(field)):
                value = rule.accept("--from" if field == "framework" else f"--{field}", given)
                if layer is None:
                    common[field] = value
                else:
                    layers.append((layer, field, value))
        return cls(**common, layers=tuple(layers))

    def check_names(self, graph: FloatGraph) -> None:
        names = [graph.nodes[n].origin.name for n in timed_nodes(graph)]
        for layer, *_ in self.layers:
            if layer not in (*names, *map(layer_word, names)):
                known = ", ".join(map(quoted, names[:_MOST_NAMED])) or "none"
                raise InputError(
                    f"an option names the layer {quoted(layer)}, and the network has no such "
                    f"neurons; it has {known}{' and more' * (len(names) > _MOST_NAMED)}"
                )

    def with_potentials(self, emitting: Mapping[str, bool]) -> "Hints":
        """`emitting` says, of each spiking output by name, whether it puts out potentials."""
        if emitting and all(emitting.values()):
            return self._replace(emit="potentials")
        more = ((name, "emit", "potentials") for name in emitting if emitting[name])
        return self._replace(layers=(*self.layers, *more))

    def of_layer(self, name: str) -> "Hints":
        words = (name, layer_word(name)) if self.layers else ()
        return self._replace(layers=(), **{f: v for layer, f, v in self.layers if layer in words})

    def for_network(self, graph: FloatGraph) -> Rules:
        """The rules that need no evidence."""
        names = (graph.nodes[n].origin.name for n in timed_nodes(graph))
        return Rules.of({name: self.of_layer(name).rules() for name in names}, self.rules())

    def rules(self) -> RuleSet:
        """The framework's released defaults, wherever the user has said nothing."""
        if self.framework is None:
            raise InputError(
                "a NIR file does not say how its neurons behave. Give --from "
                f"{'|'.join(FRAMEWORKS)}, or --check with the framework's own outputs"
            )
        usual = FRAMEWORKS[self.framework]
        if not (dt := self.dt or usual.dt):
            raise InputError("plain NIR has no time step; give it with --dt, such as --dt 1e-4")
        resets = {
            "subtract": "delayed" if usual.reset == "delayed" else "soft",
            "subtract-now": "subtract" if self.framework in ("snntorch", "nir") else "soft",
            "zero": "value",
            "zero-late": "late",
            "none": "none",
        }
        reset = resets.get(self.reset or DEFAULT, usual.reset)
        fire = "at" if usual.fire == "multi" and self.fire == "once" else usual.fire
        if fire == "multi" and reset in ("none", "late"):
            raise InputError(
                f"--reset {self.reset} needs neurons that fire once; add --single-spike"
            )
        if self.floor is not None and self.floor != DEFAULT:
            floor = _Level().accept("--floor", self.floor)
            usual = usual._replace(floor=floor, floors_leaky=True)
        return usual._replace(
            dt=dt,
            fire=fire,
            reset=reset,
            unscaled=self.norm == "no",
            unscaled_readout=usual.unscaled_readout and self.norm != "yes",
            start=None if usual.start == "v_reset" and reset != "value" else usual.start,
            emit="potentials" if self.emit == "potentials" else "spikes",
        )

    @property
    def by_hand(self) -> "Hints":
        """Sinabs has a second default: a layer that `from_model` did not make has no floor."""
        return self._replace(floor="none") if self.floor is None else self

    def defaults(self) -> list["Hints"]:
        """Each framework's own rules, but for what the user has said."""
        frameworks = [self.framework] if self.framework else FRAMEWORKS
        return [self._replace(framework=framework) for framework in frameworks]

    def candidates(self) -> Iterator["Hints"]:
        """Every way to fill in what is open, alike for all layers; a framework's default first."""
        for default in self.defaults():
            framework = str(default.framework)
            others = {"reset": _RESETS.get(framework, _USUAL_RESETS), **_OTHERS.get(framework, {})}
            lists: dict[str, Sequence[Any]] = {
                "dt": _STEPS.get(framework, [FRAMEWORKS[framework].dt]),
                **{field: (None, *values) for field, values in others.items()},
            }
            lists = {field: each for field, each in lists.items() if getattr(self, field) is None}
            for values in product(*lists.values()):
                yield default._replace(**dict(zip(lists, values, strict=True)))
        if self.framework == "snntorch":
            # RSynaptic once heeded reset_delay=False, as plain NIR's rules do.
            plain = self._replace(framework="nir", dt=self.dt or FRAMEWORKS["snntorch"].dt)
            resets = (each for each in ("subtract-now", "zero") if self.reset in (None, each))
            yield from (plain._replace(reset=reset) for reset in resets)
