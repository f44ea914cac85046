"""The options of `snnrtl compile`, checked."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

from snnrtl.compiler.frontend.hints import Hints, Said
from snnrtl.compiler.input_code import LARGEST_INPUT
from snnrtl.compiler.interface import LAYOUTS
from snnrtl.errors import InputError
from snnrtl.flows.conversion.convert import check_module_name
from snnrtl.flows.synthesis.devices import find_device
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import STREAM_FORMS
from snnrtl.spec.rules import Choice, Rule, Whole
from snnrtl.spec.values import refusal
from snnrtl.tb.common.arrays import Arrays

MOST_STEPS = 65535
TOLERANCE = 3
_OUR_OWN_NAMES = ("harness", "framed", "netlist")  # around the design in `run` and `synth`


@dataclass(frozen=True)
class Between(Rule):
    """A number that need not be whole. No block has such a parameter."""

    low: float
    high: float

    @property
    def allowed(self) -> str:
        return f"{self.low} to {self.high}"

    def accept(self, name: str, value: Any) -> float:
        if not isinstance(value, Real) or not self.low <= float(value) <= self.high:
            raise refusal(name, value, self.allowed)
        return float(value)


class Ends(Rule):
    allowed = "two numbers, the lower first"

    def accept(self, name: str, value: Any) -> tuple[float, float]:
        with suppress(TypeError, ValueError):
            low, high = map(float, value)
            if -inf < low < high < inf:
                return low, high
        raise refusal(name, value, self.allowed)


class _Duration(Rule):
    allowed = "a number above 0, in the unit of the events' t"

    def accept(self, name: str, value: Any) -> float:
        if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) < inf:
            raise refusal(name, value, self.allowed)
        return float(value)


TIME_STEP = _Duration()
_RULES: dict[str, Rule] = {
    "mode": Choice(("step", "count")),
    "packing": Choice(("none", "xc7")),
    "inputs": Choice(("constant", "varying")),
    "input_range": Ends(),
    "layout": Choice(LAYOUTS),
    "steps": Whole(1, MOST_STEPS),
    "weight_bits": Whole(2, 24),
    "state_bits": Whole(2, 48),
    "max_input": Whole(1, LARGEST_INPUT),
    "verilog_samples": Whole(0, 10**9),
    "cycles": Whole(1, 10**12),
    "input_stream": Choice(STREAM_FORMS),
    "speed": Between(0.001, 1000),
    "time_step": TIME_STEP,
    "tolerance": Between(0, 100),
}


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@dataclass(frozen=True, kw_only=True)
class Options:
    framework: Said = None
    dt: float | None = None
    reset: Said = None
    fire: Said = None
    single_spike: bool = False
    floor: Said = None
    norm: Said = None
    no_norm_input: bool = False
    norm_input: bool = False
    emit: Said = None
    check: Path | Arrays | None = None
    unchecked: bool = False
    layout: str | None = None
    tolerance: float = TOLERANCE
    verilog_samples: int | None = None
    area: bool = False
    mode: str = "step"
    steps: int | None = None
    time_step: float | None = None
    weight_bits: int | None = None
    state_bits: int | None = None
    max_input: int | None = None
    input_range: tuple[float, float] | None = None
    inputs: str | None = None
    input_stream: str | None = None
    speed: float = 1
    cycles: int | None = None
    device: str | None = None
    packing: str = "none"
    name: str = "network"
    mesh: str | tuple[int, int] | None = None
    chips: str | tuple[int, int] | None = None
    core_axons: int | None = None
    core_neurons: int | None = None
    targets_per_packet: int | None = None
    link_bits: int | None = None

    def __post_init__(self) -> None:
        _ = self.hints  # which checks them
        check_module_name(self.name)
        if self.name in _OUR_OWN_NAMES:
            raise InputError(f"snnrtl needs the name {self.name!r} itself; choose another")
        if not isinstance(self.check, Path | Mapping | None):
            raise refusal("check", self.check, "a path, or a dict of arrays")
        if self.mesh is None and self.mesh_settings:
            raise InputError("the options of cores, chips and packets need --mesh too")
        for name, _, rule, *_ in MeshNetworkSpec.parameters():
            if name in self.mesh_settings:
                rule.accept(_option("mesh" if name == "size" else name), self.mesh_settings[name])
        for name, rule in _RULES.items():
            if (given := getattr(self, name)) is not None or getattr(Options, name) is not None:
                object.__setattr__(self, name, rule.accept(_option(name), given))
        if self.max_input and self.input_range:
            raise InputError("--max-input and --input-range say the same; give one")
        if self.cycles and self.speed != 1:
            raise InputError("--cycles and --speed both set the pace; give one")
        device = None if self.device is None else find_device(self.device)
        if device and self.packing not in ("none", device.target):
            raise InputError(f"the {device.part} has no {self.packing} cells; leave out --packing")

    @property
    def mesh_settings(self) -> dict[str, object]:
        """As `mesh_network` takes them. With one target a packet there is nothing to merge."""
        shares = self.targets_per_packet != 1
        names = ("chips", "core_axons", "core_neurons", "targets_per_packet", "link_bits")
        given = {"size": self.mesh, "scope": None if shares else "request"}
        given |= {name: getattr(self, name) for name in names}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def hints(self) -> Hints:
        flags = ("single_spike", "norm_input", "no_norm_input")
        names = (name for name in (*Hints._fields, *flags) if name != "layers")
        return Hints.of_options(**{name: getattr(self, name) for name in names})
