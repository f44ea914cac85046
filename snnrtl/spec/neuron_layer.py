from dataclasses import dataclass
from functools import cached_property
from math import lcm
from typing import Any

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Choice, Flag, Numbers, Whole
from snnrtl.spec.shared.constants import MOST_PRODUCT_BITS as MOST_PRODUCT_BITS
from snnrtl.spec.shared.constants import check_repeating
from snnrtl.spec.shared.layer import (
    LARGEST_VALUE,
    MOST_LANES,
    MOST_VALUE_BITS,
    MOST_VALUES_A_STEP,
    SignedLayerSpec,
    Steps,
)
from snnrtl.spec.values import BIT, signed_range, span

FIRINGS = ("above", "at", "multi", "never")
RESETS = ("delayed", "subtract", "soft", "value", "late", "none")
SUBTRACTING = RESETS[:3]
CONSTANTS = ("threshold", "bias", "decay", "synapse_decay", "rest", "reset_value", "floor")
MOST_DECAY_BITS = 24
MOST_GROWTH = 2  # the largest decay factor
MOST_LATENCY = 24  # cycles, beside one for each bit of a count


def _each(default: tuple[int, ...] | None, meaning: str) -> Any:
    return parameter(default, Numbers(MOST_VALUES_A_STEP), meaning)


@dataclass(frozen=True, kw_only=True)
class NeuronLayerSpec(SignedLayerSpec):
    max_input: int = parameter(60, Whole(1, LARGEST_VALUE), "the largest input value")
    min_input: int = parameter(-40, Whole(-LARGEST_VALUE, 0), "the least input value")
    neurons: int = parameter(6, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)
    state_bits: int = parameter(8, Whole(2, MOST_VALUE_BITS), "the state saturates at this width")
    fraction_bits: int = parameter(0, Whole(0, 24), "an input of 1 adds 2 to the power of this")
    decay_bits: int = parameter(4, Whole(0, MOST_DECAY_BITS), "a decay of 2^this keeps the state")
    fire: str = parameter("above", Choice(FIRINGS), "when the neuron fires, and how often")
    reset: str = parameter("delayed", Choice(RESETS), "what a spike does to the potential")
    max_count: int = parameter(255, Whole(1, 2**32 - 1), "the most spikes a step, with `multi`")
    cap_is_natural: bool = parameter(
        False, Flag(), "`max_count` is the neuron's own limit, so reaching it is no saturation"
    )
    threshold: tuple[int, ...] = _each((50,), "this list and those below repeat over the neurons")
    bias: tuple[int, ...] = _each((0,), "added to each step's input")
    decay: tuple[int, ...] = _each((14,), "of the potential")
    synapse_decay: tuple[int, ...] | None = _each(None, "of the current; without it there is none")
    rest: tuple[int, ...] = _each((0,), "added to the potential in each step")
    reset_value: tuple[int, ...] = _each(
        (0,), "the potential after a spike, with `value` or `late`"
    )
    floor: tuple[int, ...] | None = _each(None, "the potential ends no step below this")

    def check(self) -> None:
        if self.reset == "subtract" and self.state_bits < 3:
            raise InputError(
                f"state_bits is {self.state_bits}; allowed with reset=subtract: 3 or more, to hold "
                "twice a threshold"
            )
        for name, constants in self.constants.items():
            check_repeating(name, constants, self._allowed(name), self.neurons, "neurons")
        if self.fire == "multi" and self.reset not in ("soft", "value"):
            raise InputError(f"reset is {self.reset}; allowed with fire=multi: soft, value")
        if self.fire == "never" and (self.floor or self.reset != "none"):
            raise InputError("with fire=never there is no threshold; set reset=none, and no floor")
        drive = span(self.min_input << self.fraction_bits, self.max_input << self.fraction_bits)
        if self.state_bits + self.decay_bits > MOST_PRODUCT_BITS or len(drive[:: 1 << 60]) > 1:
            raise InputError(
                f"a product would take over {MOST_PRODUCT_BITS} bits; lower state_bits, "
                "decay_bits or fraction_bits"
            )
        super().check()

    def _allowed(self, name: str) -> range:
        state = self.state_range
        if name.endswith("decay"):
            return span(0, MOST_GROWTH << self.decay_bits)
        if name == "threshold" and self.fire != "never":
            is_an_amount = self.fire == "multi" or self.reset in SUBTRACTING
            # `subtract` may give a threshold back to a potential that has just as much.
            top = state[-1] // 2 if self.reset == "subtract" else state[-1]
            return span(1 if is_an_amount else state[0], top)
        return state if name in ("reset_value", "floor") else signed_range(MOST_VALUE_BITS)

    @cached_property
    def constants(self) -> dict[str, tuple[int, ...]]:
        return {name: values for name in CONSTANTS if (values := getattr(self, name))}

    @property
    def state_range(self) -> range:
        return signed_range(self.state_bits)

    @property
    def keeps_potential(self) -> bool:
        return any(self.decay) or self.reset in ("delayed", "subtract", "late")

    @property
    def keeps_current(self) -> bool:
        return any(self.synapse_decay or ())

    @cached_property
    def most_spikes(self) -> int:
        """That `multi` could give in a step, if there were no `max_count`."""
        top, lists = self.state_range[-1], self.constants
        most = 0
        for n in range(lcm(*map(len, lists.values()))):
            own = {name: values[n % len(values)] for name, values in lists.items()}
            before = max(own["threshold"], own["reset_value"], own.get("floor", 0))
            drive = (self.max_input << self.fraction_bits) + own["bias"]
            drive = top if self.synapse_decay else drive
            potential = (before * own["decay"] >> self.decay_bits) + 1 + drive + own["rest"]
            most = max(most, min(potential, top) // own["threshold"])
        return most

    @cached_property
    def input(self) -> Steps:
        return Steps(self.neurons, self.lanes, self.input_range)

    @cached_property
    def output(self) -> Steps:
        values = self.state_range if self.fire == "never" else BIT
        if self.fire == "multi":
            values = span(0, max(1, min(self.most_spikes, self.max_count)))
        return Steps(self.neurons, self.lanes, values)

    @property
    def longest_silence(self) -> int:
        return MOST_LATENCY + self.output.bits * (self.fire == "multi")

    @property
    def step_cycles(self) -> int:
        """A neuron's next step cannot begin until its state has been written back."""
        waits = self.keeps_potential or self.keeps_current
        return max(self.input.beats, self.longest_silence * waits)
