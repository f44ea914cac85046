"""How each framework's neurons behave. A NIR file does not say."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import inf, isfinite
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.values import refusal

RESET_OPTIONS = ("subtract", "subtract-now", "zero", "zero-late", "none")


class Rules(NamedTuple):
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

    @property
    def options(self) -> str:
        """That select these rules."""
        usual = FRAMEWORKS[self.framework]
        words = [f"--from {self.framework}"]
        words += [f"--dt {self.dt:g}"] * (self.dt != usual.dt)
        if self.reset != usual.reset:
            names = {
                "subtract": "subtract-now",
                "value": "zero",
                "late": "zero-late",
                "none": "none",
            }
            words.append(f"--reset {names.get(self.reset, 'subtract')}")
        words += ["--single-spike"] * (self.fire != usual.fire)
        is_usual = (self.floor, self.floors_leaky) == (usual.floor, usual.floors_leaky)
        words += [f"--floor {self.floor}".removesuffix(".0")] * (not is_usual)
        words += ["--norm-input"] * (self.unscaled_readout != usual.unscaled_readout)
        return " ".join([*words, *["--no-norm-input"] * self.unscaled])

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
        ]


FRAMEWORKS = {
    rules.framework: rules
    for rules in (
        Rules("snntorch", 1e-4, "above", "delayed", clamps=True, late_in_loops=True),
        # Only `from_model` sets a floor: -1, whatever the threshold. Its neurons have no leak.
        Rules(
            *("sinabs", 1, "multi", "soft"),
            floor=-1.0,
            floors_leaky=False,
            unscaled_readout=True,
            exponential=True,
            plain_if=True,
        ),
        # Norse 1.1 multiplies tau by its dt of 1e-3 as it exports.
        Rules("norse", 1e-6, "above", "value", plain_if=True, plain_synapse=True, start="v_leak"),
        Rules("spikingjelly", 1e-4, "at", "value", start="v_reset"),
        Rules("nir", 0, "above", "value"),
    )
}
_RESETS = ("subtract", "zero")
_OTHER_RESETS = {
    "snntorch": ("subtract-now", "zero", "zero-late", "none"),
    "nir": ("subtract", "subtract-now"),
}
_OTHER_FLOORS = (None, "none", "threshold", "-1")
_OTHER_STEPS = {"norse": (1e-6, 1e-3), "nir": (1e-4, 1e-3, 1.0)}


def _level(floor: float | str) -> float | str:
    with suppress(ValueError):
        if floor in ("threshold", "none") or -inf < (floor := float(floor)) <= 0:
            return floor
    raise refusal("--floor", floor, "threshold, none, or a level of 0 or less")


class Hints(NamedTuple):
    """What the user has said of the rules."""

    framework: str | None = None
    dt: float | None = None
    reset: str | None = None
    single_spike: bool = False
    floor: float | str | None = None
    no_norm_input: bool = False
    norm_input: bool = False

    def check(self) -> None:
        _level(self.floor or 0)
        if self.framework not in (None, *FRAMEWORKS):
            raise refusal("--from", self.framework, ", ".join(FRAMEWORKS))
        if self.reset not in (None, *RESET_OPTIONS):
            raise refusal("--reset", self.reset, ", ".join(RESET_OPTIONS))
        if self.norm_input and self.no_norm_input:
            raise InputError("--norm-input and --no-norm-input contradict each other; give one")
        if self.dt is not None and not (isfinite(self.dt) and self.dt > 0):
            raise refusal("--dt", self.dt, "a time above 0, in the unit of the file's tau")

    def rules(self) -> Rules:
        """The framework's released defaults, wherever the user has said nothing."""
        if self.framework is None:
            raise InputError(
                "a NIR file does not say how its neurons behave. Give --from "
                f"{'|'.join(FRAMEWORKS)}, or --check with the framework's own outputs"
            )
        usual = FRAMEWORKS[self.framework]
        if not (dt := self.dt or usual.dt):
            raise InputError("plain NIR has no time step; give it with --dt, such as --dt 1e-4")
        is_snntorch = self.framework == "snntorch"
        resets = {
            "subtract": "delayed" if is_snntorch else "soft",
            "subtract-now": "subtract" if self.framework in ("snntorch", "nir") else "soft",
            "zero": "value",
            "zero-late": "late",
        }
        reset = resets.get(self.reset or "", self.reset or usual.reset)
        fire = "at" if usual.fire == "multi" and self.single_spike else usual.fire
        if fire == "multi" and reset in ("none", "late"):
            raise InputError(
                f"--reset {self.reset} needs neurons that fire once; add --single-spike"
            )
        return usual._replace(
            dt=dt,
            fire=fire,
            reset=reset,
            floor=usual.floor if self.floor is None else _level(self.floor),
            floors_leaky=usual.floors_leaky or self.floor is not None,
            unscaled=self.no_norm_input,
            unscaled_readout=usual.unscaled_readout and not self.norm_input,
            start=None if usual.start == "v_reset" and reset != "value" else usual.start,
        )

    @property
    def by_hand(self) -> "Hints":
        """Sinabs has a second default: a layer that `from_model` did not make has no floor."""
        return self._replace(floor="none") if self.floor is None else self

    def defaults(self) -> Iterator[Rules]:
        """Each framework's own rules, but for what the user has said."""
        for framework in [self.framework] if self.framework else FRAMEWORKS:
            with suppress(InputError):  # these options do not go together
                yield self._replace(framework=framework).rules()

    def candidates(self) -> Iterator[Rules]:
        """Every rule set that agrees with the hints, each framework's defaults first."""
        for framework in [self.framework] if self.framework else FRAMEWORKS:
            steps = [self.dt] if self.dt else _OTHER_STEPS.get(framework, [None])
            resets = [self.reset] if self.reset else [None, *_OTHER_RESETS.get(framework, _RESETS)]
            is_sinabs = framework == "sinabs"
            singles = sorted({self.single_spike, self.single_spike or is_sinabs})
            norms = [(self.no_norm_input, self.norm_input)]
            norms += [(True, False), (False, True)] * (is_sinabs and not any(norms[0]))
            floors = _OTHER_FLOORS if is_sinabs and self.floor is None else [self.floor]
            for dt, reset, single, floor, norm in product(steps, resets, singles, floors, norms):
                with suppress(InputError):  # these options do not go together
                    yield Hints(framework, dt, reset, single, floor, *norm).rules()
        if self.framework == "snntorch":
            # RSynaptic once heeded reset_delay=False, as plain NIR's rules do.
            plain = self._replace(framework="nir", dt=self.dt or FRAMEWORKS["snntorch"].dt)
            for reset in ("subtract-now", "zero"):
                if self.reset in (None, reset):
                    yield plain._replace(reset=reset).rules()
