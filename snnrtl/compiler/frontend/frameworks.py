"""How each framework's neurons behave. A NIR file does not say."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from snnrtl.compiler.nodes import quoted

DEFAULT = "default"  # as an option's value: the framework's own
DECAY_IN_STEPS = "the decay times tau / dt"
_OPTIONS = ("from", "dt", "reset", "fire", "floor", "norm", "emit")
_RESET_WORDS = {"subtract": "subtract-now", "value": "zero", "late": "zero-late", "none": "none"}
_FLAGS = {
    "--fire once": "--single-spike",
    "--norm yes": "--norm-input",
    "--norm no": "--no-norm-input",
}


class RuleSet(NamedTuple):
    """The rules of one layer."""

    framework: str
    dt: float
    fire: str  # as `neuron_layer` has them
    reset: str
    floor: float | str = "none"  # a level of v; or "threshold", for minus that
    floors_leaky: bool = True  # else only neurons with no leak have the floor
    clamps: bool = False  # a decay is held between 0 and 1
    unscaled: bool = False  # a leaky neuron's gain is r, not r * (1 - decay)
    unscaled_readout: bool = False  # the same, for those that do not spike
    exponential: bool = False  # the decay is exp(-dt/tau), not 1 - dt/tau
    plain_if: bool = False  # an IF neuron's gain is r, not r * dt
    plain_synapse: bool = False  # an input enters the current as it is, whatever w_in says
    start: str | None = None  # the field that holds the first potential; else it is 0
    late_in_loops: bool = False  # neurons with a current and feedback never reset at once
    lags: bool = False  # a neuron fires on the potential that the step before left
    r_holds: str | None = None  # what the exporter writes as r, where that is no gain
    emit: str = "spikes"  # what spiking neurons put out, if they are an output of the network

    @property
    def settings(self) -> dict[str, str]:
        """The options that select these rules, with their values."""
        usual = FRAMEWORKS[self.framework]
        floors = ((each.floor, each.floors_leaky) for each in (self, usual))
        every = (
            ("from", self.framework, True),
            ("dt", f"{self.dt:g}", self.dt != usual.dt),
            ("reset", _RESET_WORDS.get(self.reset, "subtract"), self.reset != usual.reset),
            ("fire", "once", self.fire != usual.fire),
            ("floor", str(self.floor).removesuffix(".0"), len(set(floors)) > 1),
            ("norm", "yes", self.unscaled_readout != usual.unscaled_readout),
            ("norm", "no", self.unscaled),
            ("emit", self.emit, self.emit != usual.emit),
        )
        return {option: value for option, value, is_needed in every if is_needed}

    def describe(self) -> list[str]:
        fire = {
            "above": "once when v > threshold",
            "at": "once when v >= threshold",
            "multi": "floor(v / threshold) times in a step",
        }
        reset = {
            "delayed": "takes the threshold off v in the next step",
            "subtract": "takes the threshold off v at once, as with reset_delay=False",
            "soft": "takes the threshold off v at once",
            "value": "sets v to v_reset, or to 0 where the file has none",
            "late": "sets v to 0; a step later, if the neurons have a current or feedback",
            "none": "leaves v as it is",
        }
        floor = "minus the threshold" if self.floor == "threshold" else self.floor
        floored = "v" if self.floors_leaky else "the v of a neuron with no leak"
        is_overruled = self.late_in_loops and self.reset in ("subtract", "value")
        starts_apart = self.start == "v_leak"
        decay = "exp(-dt/tau)" if self.exponential else "1 - dt/tau"
        return [
            f"dt is {self.dt:g}, and a state decays by {decay} in each step",
            f"a neuron fires {fire[self.fire]}",
            f"a spike {reset[self.reset]}",
            *["neurons with a current and feedback reset a step later"] * is_overruled,
            *[f"{floored} ends no step below {floor}"] * (self.floor != "none"),
            *["a decay outside 0 to 1 is clamped"] * self.clamps,
            *["a leaky neuron's gain is r, as with norm_input=False"] * self.unscaled,
            *["an LI's gain is r, as ExpLeak's is by default"] * self.unscaled_readout,
            f"v starts at {self.start or 0}" + ", or with no leak at v_reset" * starts_apart,
            *["a neuron with no leak has the gain r, not r * dt"] * self.plain_if,
            *["w_in is tau_syn / dt, whatever the file says"] * self.plain_synapse,
            *["a spike comes from the v of the step before"] * self.lags,
            *[f"r is no gain: it holds {self.r_holds}"] * bool(self.r_holds),
            *["the last neurons put out v, not their spikes"] * (self.emit == "potentials"),
        ]


FRAMEWORKS = {
    rules.framework: rules
    for rules in (
        RuleSet("snntorch", 1e-4, "above", "delayed", clamps=True, late_in_loops=True),
        # Only `from_model` sets a floor: -1, whatever the threshold. Its neurons have no leak.
        RuleSet(
            *("sinabs", 1, "multi", "soft"),
            floor=-1.0,
            floors_leaky=False,
            unscaled_readout=True,
            exponential=True,
            plain_if=True,
        ),
        # Norse 1.1 multiplies tau by its dt of 1e-3 as it exports.
        RuleSet("norse", 1e-6, "above", "value", plain_if=True, plain_synapse=True, start="v_leak"),
        RuleSet("spikingjelly", 1e-4, "at", "value", start="v_reset"),
        RuleSet("rockpool", 1e-3, "multi", "soft", exponential=True, r_holds=DECAY_IN_STEPS),
        RuleSet("spyx", 1, "above", "delayed", clamps=True, lags=True, r_holds="the decay"),
        RuleSet("nir", 0, "above", "value"),
    )
}


def layer_word(name: str) -> str:
    """How an option names a layer: safe to print, whatever the file holds."""
    return quoted(name)[1:-1]


def for_layer(option: str, name: str, value: str) -> str:
    joint = "=" if name.startswith("-") else " "
    return f"--{option}{joint}{shlex.quote(f'{layer_word(name)}={value}')}"


@dataclass(frozen=True)
class Rules:
    """The rules of every layer."""

    layers: Mapping[str, RuleSet]  # by name
    common: RuleSet  # those that most layers have

    @classmethod
    def of(cls, layers: Mapping[str, RuleSet], otherwise: RuleSet) -> "Rules":
        return cls(layers, Counter(layers.values() or [otherwise]).most_common(1)[0][0])

    @property
    def dt(self) -> float:
        return self.common.dt

    @property
    def options(self) -> str:
        """That select these rules: first for all layers, and then for those that differ."""
        common = self.common.settings
        if other_steps := {each.settings.get("dt") for each in self.layers.values()} - {None}:
            common["dt"] = str(other_steps.pop())
        words = [f"--{option} {common[option]}" for option in _OPTIONS if option in common]
        for name, rules in self.layers.items():
            own = rules.settings
            words += [
                for_layer(option, name, own.get(option, DEFAULT))
                for option in _OPTIONS
                if option != "dt" and own.get(option) != common.get(option)
            ]
        return " ".join(_FLAGS.get(word, word) for word in words)

    def describe(self) -> list[str]:
        lines = self.common.describe()
        for name, rules in self.layers.items():
            if own := [line for line in rules.describe() if line not in lines]:
                lines.append(f"but in node {quoted(name)} {'; '.join(own)}")
            elif gone := [line for line in self.common.describe() if line not in rules.describe()]:
                lines.append(f"but it is not so in node {quoted(name)} that {'; '.join(gone)}")
        return lines

    def _asdict(self) -> dict[str, object]:
        """As `compile --json` has them: the common rules, and those of each layer."""
        layers = {name: rules._asdict() for name, rules in self.layers.items()}
        return {**self.common._asdict(), "layers": layers}
