"""What the layers of a network have in common: a stream of time steps in, and one out.

A step is a fixed number of values, by row, then column, then channel. A sample is any number of
steps.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port, last_flag
from snnrtl.spec.rules import Whole
from snnrtl.spec.values import bits_for, signed_range, span, unsigned_range, wholes

MOST_VALUE_BITS = 48  # the models then stay exact in 64-bit numbers
MOST_VALUES_A_STEP = 1 << 22
MOST_LAYER_WEIGHTS = 1 << 23
MOST_LANES = 4096
LARGEST_VALUE = (1 << MOST_VALUE_BITS - 1) - 1


class Steps(NamedTuple):
    """The format of one stream."""

    size: int  # values in a step
    lanes: int  # values in a beat
    values: range

    @property
    def beats(self) -> int:
        return self.size // self.lanes

    @property
    def bits(self) -> int:
        return bits_for(self.values)

    @property
    def on_the_wires(self) -> range:
        """All that a lane can carry, in range or not."""
        return (signed_range if self.values[0] < 0 else unsigned_range)(self.bits)

    def port(self, name: str, counts: str = "only on a step's last beat") -> Port:
        meaning = f"{self.size} a step: by row, then column, then channel"
        last = last_flag(f"the sample ends; it counts {counts}")
        return Port(name, (Field("values", self.values, meaning, self.lanes), last))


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

    @property
    def input_range(self) -> range:
        return span(0, self.max_input)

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


def weight_rows(
    weights: Sequence[int] | None, values: range, rows: int, length: int
) -> list[tuple[int, ...]]:
    """A row for each output. With no weights, a pattern that reaches across their range."""
    count = rows * length
    if count > MOST_LAYER_WEIGHTS:
        raise InputError(f"there are {count:,} weights; allowed: at most {MOST_LAYER_WEIGHTS:,}")
    if weights is None:
        weights = [values[(n * n * 7919 + n * 104729) // 3 % len(values)] for n in range(count)]
    checked = wholes("weights", weights, values, count)
    return [checked[first : first + length] for first in range(0, count, length)]


def weighted_range(rows: Iterable[Sequence[int]], max_input: int) -> range:
    """Of any row's sum over inputs from 0 up. It is signed, whatever the weights."""
    totals = [(sum(row), sum(map(abs, row))) for row in rows]
    least = min(total - size for total, size in totals) // 2
    most = max(total + size for total, size in totals) // 2
    return span(min(least * max_input, -1), max(most * max_input, 1))
