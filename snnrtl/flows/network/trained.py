"""What a front end hands to the compiler: the float graph, and the evidence to check against."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.input_code import LARGEST_INPUT, InputCode, choose_code
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.reach import HORIZON
from snnrtl.errors import InputError
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.widths import WIDTHS
from snnrtl.tb.common.arrays import Array

_ROOM = 2  # a state is sized for this many times the check data's steps


class Reference(NamedTuple):
    """Samples, and what the trained network gives on them, in the framework's order and units."""

    x: Array  # (samples, steps, values); one step if it is constant, or holds counts
    labels: Array | None
    outputs: Array | None  # of the float graph; or, where x holds counts, the framework's as one
    theirs: Array | None  # the framework's, where x has steps: step by step, or summed as one
    remarks: list[str]
    judged: Callable[[Array], Array] = lambda outputs: outputs  # what counts of them
    last_layer_spikes: bool = False  # though a mean or a pool may follow


class Trained(NamedTuple):
    graph: FloatGraph
    rules: Mapping[str, object]  # `options` says where they come from
    interface: Interface
    reference: Reference | None
    assumptions: list[str]

    @property
    def horizon(self) -> int:
        """The steps that the states must last for."""
        steps = max(self.interface.steps or 0, self.reference.x.shape[1] if self.reference else 0)
        return max(HORIZON, _ROOM * steps)

    @property
    def fixed_steps(self) -> int | None:
        """Hardware that repeats its input runs just so many."""
        return self.interface.repeats if self.interface.repeats > 1 else None

    def with_constant_input(self) -> "Trained":
        """Its input crosses the port once a sample, and is held for all the steps."""
        steps, reference = self.interface.steps, self.reference
        if not steps or self.interface.mode == "count":
            raise InputError("--inputs constant needs step mode, and --steps or --check data")
        interface = self.interface._replace(repeats=steps)
        return self._replace(
            graph=self.graph.with_repeats(steps),
            interface=interface,
            reference=reference and reference._replace(x=interface.without_repeats(reference.x)),
        )

    def described(self) -> "Trained":
        """With the assumptions about its ports."""
        interface, lines = self.interface, list(self.assumptions)
        if interface.repeats > 1 and not interface.host:
            lines.append(
                f"the input is the same in all {interface.repeats} steps, and crosses the port "
                "once a sample (--inputs)"
            )
        if interface.mode == "step" and not interface.chose_state_bits:
            steps = self.fixed_steps or self.horizon
            lines.append(f"states are sized for {steps:,} steps of the worst input")
        if interface.mode == "count":
            if not interface.steps:
                raise InputError(
                    "count mode needs the number of steps that a count is out of; give --steps"
                )
            lines.append(
                f"count mode: each layer runs once, on counts out of {interface.steps} steps. "
                "Leaks, resets and the order of spikes are ignored, so results differ from the "
                "framework's"
            )
        return self._replace(assumptions=lines)


def input_code(x: Array | None, options: Options, bits: int = WIDTHS[0]) -> InputCode:
    """The options decide; or else the data does."""
    if options.max_input or (x is None and not options.input_range):
        return InputCode(options.max_input or 1)
    return choose_code(
        x, options.input_range, min(max(bits, options.weight_bits or 0), LARGEST_INPUT.bit_length())
    )
