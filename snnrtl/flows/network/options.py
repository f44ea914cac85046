"""The options of `snnrtl compile`, checked."""

from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from snnrtl.compiler.frameworks import Hints
from snnrtl.spec.values import refusal, span, whole
from snnrtl.tb.common.arrays import Arrays

LARGEST_INPUT = 65535
MOST_STEPS = 65535


@dataclass(frozen=True, kw_only=True)
class Options:
    framework: str | None = None
    dt: float | None = None
    reset: str | None = None
    single_spike: bool = False
    no_floor: bool = False
    check: Path | Arrays | None = None
    layout: str | None = None
    tolerance: float = 3
    verilog_samples: int | None = None
    mode: str = "step"
    steps: int | None = None
    weight_bits: int = 8
    state_bits: int | None = None
    max_input: int | None = None
    speed: float = 1
    packing: str = "none"
    name: str = "network"

    def __post_init__(self) -> None:
        self.hints.check()
        for name, allowed in (("mode", ("step", "count")), ("packing", ("none", "xc7"))):
            if getattr(self, name) not in allowed:
                raise refusal(f"--{name}", getattr(self, name), ", ".join(allowed))
        for name, values in {
            "steps": span(1, MOST_STEPS),
            "weight_bits": span(2, 16),
            "state_bits": span(2, 48),
            "max_input": span(1, LARGEST_INPUT),
            "verilog_samples": span(0, 10**9),
        }.items():
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole(f"--{name.replace('_', '-')}", given, values))
        for name, low, high in (("speed", 0.001, 1000), ("tolerance", 0, 100)):
            if (
                not isinstance(given := getattr(self, name), Real)
                or not low <= float(given) <= high
            ):
                raise refusal(f"--{name}", given, f"{low} to {high}")

    @property
    def hints(self) -> Hints:
        return Hints(self.framework, self.dt, self.reset, self.single_spike, self.no_floor)
