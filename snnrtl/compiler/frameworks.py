"""How each framework's neurons behave. A NIR file does not say."""

from collections.abc import Iterator
from itertools import product
from math import isfinite
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.values import refusal

RESET_OPTIONS = ("subtract", "subtract-now", "zero", "none")


class Rules(NamedTuple):
    framework: str
    dt: float
    fire: str  # as `neuron_layer` has them
    reset: str
    floor: bool = False
    exponential: bool = False  # the decay is exp(-dt/tau), not 1 - dt/tau
    plain_if: bool = False  # an IF neuron's gain is r, not r * dt
    plain_synapse: bool = False  # an input enters the current as it is, whatever w_in says
    start: str | None = None  # the field that holds the first potential; else it is 0

    @property
    def options(self) -> str:
        """That select these rules."""
        usual = FRAMEWORKS[self.framework]
        words = [f"--from {self.framework}"]
        words += [f"--dt {self.dt:g}"] * (self.dt != usual.dt)
        if self.reset != usual.reset:
            names = {"subtract": "subtract-now", "value": "zero", "none": "none"}
            words.append(f"--reset {names.get(self.reset, 'subtract')}")
        words += ["--single-spike"] * (self.fire != usual.fire)
        return " ".join([*words, *["--no-floor"] * (self.floor != usual.floor)])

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
            "none": "leaves v as it is",
        }
        decay = "exp(-dt/tau)" if self.exponential else "1 - dt/tau"
        return [
            f"dt is {self.dt:g}, and a state decays by {decay} in each step",
            f"a neuron fires {fire[self.fire]}",
            f"a spike {reset[self.reset]}",
            *["v ends no step below minus the threshold"] * self.floor,
            f"v starts at {self.start or 0}",
            *["a neuron with no leak has the gain r, not r * dt"] * self.plain_if,
            *["w_in is tau_syn / dt, whatever the file says"] * self.plain_synapse,
        ]


FRAMEWORKS = {
    rules.framework: rules
    for rules in (
        Rules("snntorch", 1e-4, "above", "delayed"),
        Rules("sinabs", 1, "multi", "soft", floor=True, exponential=True, plain_if=True),
        # Norse 1.1 multiplies tau by its dt of 1e-3 as it exports.
        Rules("norse", 1e-6, "above", "value", plain_if=True, plain_synapse=True, start="v_leak"),
        Rules("spikingjelly", 1e-4, "at", "value", start="v_reset"),
        Rules("nir", 0, "above", "value"),
    )
}
_OTHER_STEPS = {"norse": (1e-6, 1e-3), "nir": (1e-4, 1e-3, 1.0)}


class Hints(NamedTuple):
    """What the user has said of the rules."""

    framework: str | None = None
    dt: float | None = None
    reset: str | None = None
    single_spike: bool = False
    no_floor: bool = False

    def check(self) -> None:
        if self.framework not in (None, *FRAMEWORKS):
            raise refusal("--from", self.framework, ", ".join(FRAMEWORKS))
        if self.reset not in (None, *RESET_OPTIONS):
            raise refusal("--reset", self.reset, ", ".join(RESET_OPTIONS))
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
            "subtract-now": "subtract" if is_snntorch else "soft",
            "zero": "value",
        }
        reset = resets.get(self.reset or "", self.reset or usual.reset)
        fire = "at" if usual.fire == "multi" and self.single_spike else usual.fire
        if fire == "multi" and reset == "none":
            raise InputError("--reset none needs neurons that fire once; add --single-spike")
        return usual._replace(
            dt=dt,
            fire=fire,
            reset=reset,
            floor=usual.floor and not self.no_floor,
            start=None if usual.start == "v_reset" and reset != "value" else usual.start,
        )

    def candidates(self) -> Iterator[Rules]:
        """Every rule set that agrees with the hints, each framework's defaults first."""
        for framework in [self.framework] if self.framework else FRAMEWORKS:
            steps = [self.dt] if self.dt else _OTHER_STEPS.get(framework, [None])
            resets = [self.reset] if self.reset else [None, *RESET_OPTIONS[:-1]]
            singles, floors = sorted({self.single_spike, True}), sorted({self.no_floor, True})
            for dt, reset, single, no_floor in product(steps, resets, singles, floors):
                yield Hints(framework, dt, reset, single, no_floor).rules()
