"""What the layers of a network have in common: a stream of time steps in, and one out.

A step is a fixed number of values, by row, then column, then channel. A sample is any number of
steps. A stream is dense, or it is a stream of events: its beats are numbered, and those that are
all zeros are left out, but for a step's last.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port, last_flag
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.weights import LayerWeights
from snnrtl.spec.values import bits_for, signed_range, span, unsigned_range

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from snnrtl.spec.shared.weight_array import Rows

MOST_VALUE_BITS = 48  # the models then stay exact in 64-bit numbers
MOST_VALUES_A_STEP = 1 << 22
MOST_LAYER_WEIGHTS = LayerWeights.most
MOST_LANES = 4096
LARGEST_VALUE = (1 << MOST_VALUE_BITS - 1) - 1


class Steps(NamedTuple):
    """The format of one stream."""

    size: int  # values in a step
    lanes: int  # values in a beat
    values: range
    sparse: bool = False  # it is a stream of events

    @property
    def beats(self) -> int:
        """Of a step; for events, the most."""
        return self.size // self.lanes

    @property
    def numbers(self) -> range:
        """Of the beats of an event stream. Even a single one has a wire."""
        return range(max(2, self.beats))

    @property
    def bits(self) -> int:
        return bits_for(self.values)

    @property
    def on_the_wires(self) -> range:
        """All that a lane can carry, in range or not."""
        return (signed_range if self.values[0] < 0 else unsigned_range)(self.bits)

    def port(
        self, name: str, counts: str = "only on a step's last beat", any_number: bool = False
    ) -> Port:
        meaning = f"{self.size} a step: by row, then column, then channel"
        last = last_flag(f"the sample ends; it counts {counts}")
        values = Field("values", self.values, meaning, self.lanes)
        if not self.sparse:
            return Port(name, (values, last))
        meaning = f"the beat's place in its step; of all-zero beats only {self.beats - 1} is sent"
        numbers = unsigned_range(bits_for(self.numbers)) if any_number else self.numbers
        return Port(name, (values, Field("number", numbers, meaning, wire="tuser"), last))


@dataclass(frozen=True, kw_only=True)
class SteppedSpec(Spec):
    """A layer, or a network of them."""

    @property
    @abstractmethod
    def input(self) -> Steps: ...

    @property
    @abstractmethod
    def output(self) -> Steps: ...

    @property
    @abstractmethod
    def step_cycles(self) -> int:
        """The most that a step takes, when nothing stalls."""

    @property
    def longest_silence(self) -> int:
        """The most cycles that it works with no beat on either port."""
        return self.step_cycles

    def list_ports(self) -> list[Port]:
        return [self.input.port(DATA_IN), self.output.port(DATA_OUT)]


@dataclass(frozen=True, kw_only=True)
class LayerSpec(SteppedSpec):
    max_input: int = parameter(1, Whole(1, LARGEST_VALUE), "the largest input value")

    @classmethod
    def plainest(cls, function: Mapping[str, Any]) -> dict[str, Any]:
        """Hardware parameters that are valid with any valid `function`, its other parameters."""
        return {}

    @property
    def input_range(self) -> range:
        return span(0, self.max_input)

    @property
    def input_streams(self) -> tuple[Steps, ...]:
        """One for each of its sources."""
        return (self.input,)

    @property
    def keeps_state(self) -> bool:
        """An output may depend on earlier steps."""
        return False

    @property
    def follows_events(self) -> bool:
        """Its streams carry events, so its cycles follow the spikes."""
        return self.output.sparse

    @property
    def burst(self) -> int:
        """Output beats that come close together, before a pause."""
        return 0

    def check(self) -> None:
        super().check()
        for side, steps in (("input", self.input), ("output", self.output)):
            if steps.size % steps.lanes:
                raise InputError(
                    f"the {side} has {steps.lanes} lanes; allowed: a divisor of its "
                    f"{steps.size} values"
                )
            for found, most, what in (
                (steps.size, MOST_VALUES_A_STEP, "values a step"),
                (steps.bits, MOST_VALUE_BITS, "bits a value"),
            ):
                if found > most:
                    raise InputError(f"the {side} has {found:,} {what}; allowed: at most {most:,}")


@dataclass(frozen=True, kw_only=True)
class SignedLayerSpec(LayerSpec):
    min_input: int = parameter(0, Whole(-LARGEST_VALUE, 0), "the least input value")

    @cached_property
    def input_range(self) -> range:
        return span(self.min_input, self.max_input)


class FlatLayerSpec(SignedLayerSpec):
    """A layer whose input step is a plain run of values. Each declares these two parameters."""

    size: int
    lanes: int

    @cached_property
    def input(self) -> Steps:
        return Steps(self.size, self.lanes, self.input_range)


def weight_rows(weights: object, values: range, rows: int, length: int) -> "Rows":
    """A row for each output. With no weights, a pattern that reaches across their range."""
    from snnrtl.spec.shared.weight_array import WeightArray

    count = rows * length
    if count > MOST_LAYER_WEIGHTS:
        raise InputError(f"there are {count:,} weights; allowed: at most {MOST_LAYER_WEIGHTS:,}")
    if weights is None:
        weights = WeightArray.pattern(values, count)
    return LayerWeights().accept("weights", weights).rows(values, rows, length)


def weighted_range(rows: "ArrayLike", max_input: int) -> range:
    """Of any row's sum over inputs from 0 up. It is signed, whatever the weights."""
    from snnrtl.spec.shared.weight_array import extreme_sums

    least, most = extreme_sums(rows)
    return span(min(least * max_input, -1), max(most * max_input, 1))
