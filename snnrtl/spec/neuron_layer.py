"""The neurons' parameters. Each state and each constant is declared here, once.

The state RAM, the table of constants, the mesh's splitting, the bench and the compiler's fixed
point all follow these declarations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import lcm
from typing import Any, NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Choice, Flag, Numbers, Whole
from snnrtl.spec.shared import neuron_ranges
from snnrtl.spec.shared.constants import MOST_PRODUCT_BITS, check_repeating, table_words
from snnrtl.spec.shared.layer import (
    LARGEST_VALUE,
    MOST_LANES,
    MOST_VALUE_BITS,
    MOST_VALUES_A_STEP,
    SignedLayerSpec,
    Steps,
)
from snnrtl.spec.shared.quotients import Quotients
from snnrtl.spec.values import BIT, bits_for, signed_range, span

FIRINGS = ("above", "at", "multi", "never")
RESETS = ("delayed", "subtract", "soft", "value", "late", "none")
OUTPUTS = ("spikes", "potentials", "peaks")
SUBTRACTING = RESETS[:3]
ADAPTING = "an adaptive threshold: fire above or at, and reset soft, value or none"
MOST_DECAY_BITS = 24
MOST_GROWTH = 2  # the largest decay factor
MOST_LATENCY = 24  # cycles, beside one for each bit of a count that is divided
WORDS_IN_LOGIC = 32  # of a table; a longer one may become block RAM
MOST_QUOTIENTS = 1 << 16  # rows of a lane's table
MOST_REPEATS = 1 << 16  # subtractions for one neuron in one step


def can_adapt(fire: str, reset: str) -> bool:
    """A reset that comes a step late, and a second spike in a step, would meet two thresholds."""
    return fire in ("above", "at") and reset in ("soft", "value", "none")


class State(NamedTuple):
    """What a neuron may keep from one step for the next. It is zero at a sample's start."""

    purpose: str
    values: Callable[["NeuronLayerSpec"], range]
    is_kept: Callable[["NeuronLayerSpec"], bool]


def _adaptations(spec: "NeuronLayerSpec") -> range:
    """It never saturates: it rises only with a spike, which takes a potential at least as high."""
    assert spec.adaptation_step and spec.adaptation_decay
    step, one = max(spec.adaptation_step), 1 << spec.decay_bits
    most = spec.state_range[-1] - min(spec.threshold) + step
    # It also stops rising where a step takes off as much as a spike adds.
    if leak := one - max(spec.adaptation_decay):
        most = min(most, (2 * step - 1) * one // (2 * leak) + 1)
    return span(0, most)


STATES = {
    "potential": State(
        "gathers the input until the neuron fires",
        lambda spec: spec.potentials.kept,
        lambda spec: any(spec.decay) or spec.reset in ("delayed", "subtract", "late"),
    ),
    "current": State(
        "spreads an input over the steps that follow",
        lambda spec: spec.currents.kept,
        lambda spec: any(spec.synapse_decay or ()) or spec.current_is_late,
    ),
    "adaptation": State(
        "raises the threshold after each spike, and fades",
        _adaptations,
        lambda spec: any(spec.adaptation_step or ()),
    ),
    "fired": State(
        "the spike that a delayed reset answers; to keep it costs less than to compare again",
        lambda spec: BIT,
        lambda spec: spec.reset == "delayed" and any(spec.decay) and not spec.floor,
    ),
}

# The kinds of constant. Both kinds of level are in the potential's unit.
DECAY = "a factor, in units of 2^-decay_bits"
LEVEL = "a level that a state must be able to hold"
DRIVE = "a level that is added in every step"


@dataclass(frozen=True)
class Constant(Numbers):
    """The rule of a list that has a number for each neuron, or repeats over them."""

    kind: str
    is_used: Callable[["NeuronLayerSpec"], bool] = lambda spec: True  # by the hardware
    values: Callable[["NeuronLayerSpec"], range] | None = None  # where not all of its kind's

    def allowed_in(self, spec: "NeuronLayerSpec") -> range:
        if self.values:
            return self.values(spec)
        if self.kind == DECAY:
            return span(0, MOST_GROWTH << spec.decay_bits)
        return spec.state_range if self.kind == LEVEL else signed_range(MOST_VALUE_BITS)


def _constant(default: int | None, kind: str, purpose: str, **more: Any) -> Any:
    rule = Constant(MOST_VALUES_A_STEP, kind, **more)
    return parameter(None if default is None else (default,), rule, purpose)


def _thresholds(spec: "NeuronLayerSpec") -> range:
    if spec.fire == "never":
        return signed_range(MOST_VALUE_BITS)
    low, top = spec.state_range[0], spec.state_range[-1]
    is_an_amount = spec.fire == "multi" or spec.reset in SUBTRACTING
    # `subtract` may give a threshold back to a potential that has just as much.
    return span(1 if is_an_amount else low, top // 2 if spec.reset == "subtract" else top)


@dataclass(frozen=True, kw_only=True)
class NeuronLayerSpec(SignedLayerSpec):
    max_input: int = parameter(60, Whole(1, LARGEST_VALUE), "the largest input value")
    min_input: int = parameter(-40, Whole(-LARGEST_VALUE, 0), "the least input value")
    neurons: int = parameter(6, Whole(1, MOST_VALUES_A_STEP), "values in a step")
    lanes: int = parameter(1, Whole(1, MOST_LANES), "values in a beat", hardware=True)
    divider_bits: int | None = parameter(
        None,
        Whole(0, 32),
        "with `multi`, a count's low bits that long division finds; repeated subtraction finds the "
        "others, and stalls. By default all",
        hardware=True,
    )
    divides_by_table: bool = parameter(
        False,
        Flag(),
        "a ROM in each lane finds those bits, in place of a stage for each",
        hardware=True,
    )
    constants_in_ram: bool = parameter(
        False, Flag(), "the table of constants takes block RAM even if it is short", hardware=True
    )
    state_bits: int = parameter(8, Whole(2, MOST_VALUE_BITS), "the state saturates at this width")
    fraction_bits: int = parameter(0, Whole(0, 24), "an input of 1 adds 2 to the power of this")
    decay_bits: int = parameter(4, Whole(0, MOST_DECAY_BITS), "a decay of 2^this keeps the state")
    fire: str = parameter("above", Choice(FIRINGS), "when the neuron fires, and how often")
    reset: str = parameter("delayed", Choice(RESETS), "what a spike does to the potential")
    emits: str = parameter(
        "spikes",
        Choice(OUTPUTS),
        "the spikes, or the potential after or before the reset",
    )
    max_count: int = parameter(255, Whole(1, 2**32 - 1), "the most spikes a step, with `multi`")
    cap_is_natural: bool = parameter(
        False, Flag(), "`max_count` is the neuron's own limit, so reaching it is no saturation"
    )
    current_is_late: bool = parameter(
        False, Flag(), "the potential takes the current of the step before"
    )
    threshold: tuple[int, ...] = _constant(
        50,
        LEVEL,
        "the potential that fires a neuron; this list and those below repeat over the neurons",
        is_used=lambda spec: spec.fire != "never",
        values=_thresholds,
    )
    bias: tuple[int, ...] = _constant(0, DRIVE, "added to each step's input")
    decay: tuple[int, ...] = _constant(14, DECAY, "how much of the potential a step keeps")
    synapse_decay: tuple[int, ...] | None = _constant(
        None, DECAY, "how much of the current a step keeps; without it there is no current"
    )
    rest: tuple[int, ...] = _constant(0, DRIVE, "added to the potential in each step")
    reset_value: tuple[int, ...] = _constant(
        0,
        LEVEL,
        "the potential after a spike, with `value` or `late`",
        is_used=lambda spec: spec.reset in ("value", "late") and spec.uses_final_potential,
    )
    floor: tuple[int, ...] | None = _constant(
        None,
        LEVEL,
        "the potential ends no step below this",
        is_used=lambda spec: spec.uses_final_potential,
    )
    adaptation_step: tuple[int, ...] | None = _constant(
        None,
        LEVEL,
        "what a spike adds to the threshold; without it the threshold is fixed",
        values=lambda spec: span(0, spec.state_range[-1]),
    )
    adaptation_decay: tuple[int, ...] | None = _constant(
        None,
        DECAY,
        "how much of the threshold's rise a step keeps",
        is_used=lambda spec: "adaptation" in spec.states,
        values=lambda spec: span(0, 1 << spec.decay_bits),
    )

    def check(self) -> None:
        if self.reset == "subtract" and self.state_bits < 3:
            raise InputError(
                f"state_bits is {self.state_bits}; allowed with reset=subtract: 3 or more, to hold "
                "twice a threshold"
            )
        for name, constants in self.constants.items():
            allowed = CONSTANTS[name].allowed_in(self)
            check_repeating(name, constants, allowed, self.neurons, "neurons")
        if self.fire == "multi" and self.reset not in ("soft", "value"):
            raise InputError(f"reset is {self.reset}; allowed with fire=multi: soft, value")
        if self.fire == "never" and (self.floor or self.reset != "none"):
            raise InputError("with fire=never there is no threshold; set reset=none, and no floor")
        if self.current_is_late and not self.synapse_decay:
            raise InputError("current_is_late needs a current; give synapse_decay")
        if bool(self.adaptation_step) != bool(self.adaptation_decay):
            raise InputError("adaptation_step and adaptation_decay go together; give both")
        if self.adaptation_step and not can_adapt(self.fire, self.reset):
            raise InputError(
                f"fire is {self.fire} and reset is {self.reset}; allowed with {ADAPTING}"
            )
        drive = span(self.min_input << self.fraction_bits, self.max_input << self.fraction_bits)
        if self.state_bits + self.decay_bits > MOST_PRODUCT_BITS or len(drive[:: 1 << 60]) > 1:
            raise InputError(
                f"a product would take over {MOST_PRODUCT_BITS} bits; lower state_bits, "
                "decay_bits or fraction_bits"
            )
        if self.fire == "multi" and self.most_repeats > MOST_REPEATS:
            raise InputError(
                f"a count would take {self.most_repeats:,} subtractions; allowed: at most "
                f"{MOST_REPEATS:,}. Raise divider_bits, or lower max_count"
            )
        super().check()
        if self.divides_by_table:
            self._check_quotients()

    def _check_quotients(self) -> None:
        if not self.divided_bits or (self.reset == "soft" and self.uses_final_potential):
            raise InputError(
                "divides_by_table is for counts that leave no remainder to keep; allowed with "
                "fire=multi, divider_bits above 0, and reset=value or decay=0"
            )
        if self.quotients.rows > MOST_QUOTIENTS:
            raise InputError(
                f"a lane's table would have {self.quotients.rows:,} rows; allowed: at most "
                f"{MOST_QUOTIENTS:,}. Lower divider_bits, or leave out divides_by_table"
            )

    @cached_property
    def constants(self) -> dict[str, tuple[int, ...]]:
        return {name: values for name in CONSTANTS if (values := getattr(self, name))}

    @cached_property
    def extents(self) -> dict[str, range]:
        return {name: span(min(values), max(values)) for name, values in self.constants.items()}

    @cached_property
    def tables(self) -> dict[str, tuple[int, ...]]:
        """The constants in the form in which the hardware uses them."""
        used = {name: x for name, x in self.constants.items() if CONSTANTS[name].is_used(self)}
        if self.fire == "multi":
            used["quiet"] = quiet = tuple(each - 1 for each in used.pop("threshold"))
        if self.divides_by_table:
            turns = range(lcm(self.lanes, len(quiet)))
            used["turn"] = tuple(n // self.lanes for n in turns)
        if self.keeps_room:
            floors = used.pop("floor")
            used["most_room"] = tuple(
                quiet[n % len(quiet)] - floors[n % len(floors)]
                for n in range(lcm(len(quiet), len(floors)))
            )
        return used

    @cached_property
    def varying(self) -> dict[str, tuple[int, ...]]:
        """Those that the neurons do not share, and that so need a ROM."""
        return {name: values for name, values in self.tables.items() if len(set(values)) > 1}

    @property
    def table_words(self) -> int:
        return table_words(self.lanes, self.varying.values())

    @property
    def has_large_table(self) -> bool:
        return self.table_words > WORDS_IN_LOGIC or self.constants_in_ram

    @property
    def queues_restless(self) -> bool:
        """The lanes say which neurons the next step must visit."""
        return False

    @cached_property
    def states(self) -> dict[str, range]:
        """Those that are kept between steps, each with the values that it can take."""
        return {name: state.values(self) for name, state in STATES.items() if state.is_kept(self)}

    @cached_property
    def potentials(self) -> neuron_ranges.Reach:
        return neuron_ranges.potentials(self)

    @cached_property
    def currents(self) -> neuron_ranges.Reach:
        return neuron_ranges.currents(self)

    @cached_property
    def keeps_room(self) -> bool:
        """It stores what the potential can gain without a spike: one adder integrates and fires."""
        summed = self.potentials.summed
        return (
            (self.fire, self.reset, self.emits) == ("multi", "soft", "spikes")
            and not self.divided_bits
            and set(self.decay) == {1 << self.decay_bits}
            and not (self.synapse_decay or any(self.bias) or any(self.rest))
            and max(self.floor or [1]) <= 0
            and neuron_ranges.clipped(summed, self.state_range) == summed
        )

    @cached_property
    def floor_mirrors_threshold(self) -> bool:
        """Then `most_room` has the bits of `quiet`, and shares its table and registers."""
        return self.floor == tuple(-each for each in self.threshold)

    @cached_property
    def stored(self) -> dict[str, range]:
        """The fields of a neuron's word in the RAM."""
        if not self.keeps_room:
            return self.states
        # The room stands for the floor if `sunk`, and for a potential of zero if `emptied`.
        flags = dict.fromkeys(["sunk", *["emptied"] * self.is_capped], BIT)
        return {"room": span(0, max(self.tables["most_room"])), **flags}

    @property
    def state_range(self) -> range:
        return signed_range(self.state_bits)

    @property
    def gives_spikes(self) -> bool:
        return self.fire != "never" and self.emits == "spikes"

    @property
    def uses_final_potential(self) -> bool:
        """Otherwise no reset and no floor can change an output."""
        return "potential" in self.states or self.emits == "potentials"

    @property
    def keeps_state(self) -> bool:
        return bool(self.states)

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

    @property
    def is_capped(self) -> bool:
        """A count can pass `max_count`."""
        return self.fire == "multi" and self.most_spikes > self.max_count

    @property
    def divided_bits(self) -> int:
        """Of a count: those that have a stage of long division."""
        bits = bits_for(self.spike_range) * (self.fire == "multi")
        return bits if self.divider_bits is None else min(bits, self.divider_bits)

    def thresholds_of(self, lane: int) -> tuple[int, ...]:
        """Those that the lane meets, in turn."""
        period = len(self.threshold)
        return tuple(
            self.threshold[n % period] for n in range(lane, lcm(self.lanes, period), self.lanes)
        )

    @cached_property
    def quotients(self) -> Quotients:
        """The shape of a lane's table, with `divides_by_table`."""
        thresholds, bits = self.extents["threshold"], self.divided_bits
        most = min(self.potentials.summed[-1], self.state_range[-1], (thresholds[-1] << bits) - 1)
        is_plain = not (self.states or any(self.bias) or any(self.rest))
        # Repeated subtraction takes off multiples of 2**bits.
        zeros = min(
            self.fraction_bits * is_plain, bits if self.most_repeats else self.fraction_bits
        )
        zeros *= self.potentials.summed[-1] <= self.state_range[-1]
        turns = lcm(self.lanes, len(self.threshold)) // self.lanes
        return Quotients.of(most, zeros, thresholds[0], bits, turns)

    @property
    def most_repeats(self) -> int:
        """The cycles for which one neuron can stall its lane, as it subtracts again and again."""
        return self.spike_range[-1] >> self.divided_bits if self.fire == "multi" else 0

    @cached_property
    def input(self) -> Steps:
        return Steps(self.neurons, self.lanes, self.input_range)

    @property
    def spike_range(self) -> range:
        """Of one neuron's spikes in a step."""
        if self.fire != "multi":
            return BIT
        return span(0, max(1, min(self.most_spikes, self.max_count)))

    @cached_property
    def output(self) -> Steps:
        values = self.spike_range if self.gives_spikes else self.state_range
        return self.input._replace(values=values)

    @property
    def most_stages(self) -> int:
        """Of the pipeline, and so the most beats that it holds."""
        return MOST_LATENCY + self.divided_bits

    @property
    def longest_silence(self) -> int:
        return self.most_stages + min(self.most_stages, self.input.beats) * self.most_repeats

    @property
    def step_cycles(self) -> int:
        """A neuron's next step cannot begin until its state has been written back."""
        beats = self.input.beats
        return max(beats, self.most_stages * bool(self.states)) + beats * self.most_repeats


CONSTANTS = {
    each.name: each.rule for each in NeuronLayerSpec.parameters() if isinstance(each.rule, Constant)
}
