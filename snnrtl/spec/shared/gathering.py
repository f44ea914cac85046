"""What the event layers with weights share: they list the spikes, and gather each window's.

A dense layer is one window of one row, on a map of one pixel.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import Parameter, parameter
from snnrtl.spec.rules import Choice, Whole
from snnrtl.spec.shared.banks import BankedSpec
from snnrtl.spec.shared.layer import MOST_LANES, MOST_LAYER_WEIGHTS, LayerSpec

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import Rows

MULTIPLES = (1, 2, 4, 8)
STEPS_IN_FLIGHT = 31
WAITING_ROUNDS = 31  # and as many windows
WAITING_STEPS = 15  # in a dense layer
MOST_COUNT = 1 << 20
CYCLES_A_STEP = 5
# The list is freed in sixteenths. One may be in part free, and one is kept clear.
SECTION_BITS = 4
_SECTIONS_IN_USE = (1 << SECTION_BITS) - 2
CYCLES_THROUGH = 64


def _bits_to_count(states: int) -> int:
    return max(1, (states - 1).bit_length())


class Gathering(NamedTuple):
    """The sizes of the hardware. A run is the spikes under one row of a window."""

    rows: int  # of a window
    run: int  # the values under one row
    windows: int
    slides: bool  # or else a window is the whole step
    outputs: int  # of a window
    lanes: int
    parallel: int
    banks: int
    multiples: int
    max_count: int
    listed: int  # the spikes that the list must hold

    @property
    def passes(self) -> int:
        return -(-self.outputs // self.parallel)

    @property
    def beats(self) -> int:
        """Of a window's sums."""
        return self.outputs // self.lanes

    @property
    def list_bits(self) -> int:
        """Of an address in the list."""
        return SECTION_BITS + max(1, ((self.listed - 1) // _SECTIONS_IN_USE).bit_length())

    def rows_of(self, bank: int) -> range:
        return range(bank, self.rows, self.banks)

    @property
    def rounds(self) -> int:
        """The most in a pass: the rows of the first bank."""
        return len(self.rows_of(0))

    def stored_rows(self, bank: int) -> int:
        """Of weights. Its passes lie as far apart as the first bank's."""
        return (
            ((self.passes - 1) * self.rounds + len(self.rows_of(bank))) * self.run * self.multiples
        )

    @property
    def place_bits(self) -> int:
        """Of a row's address, without its multiple."""
        return _bits_to_count(self.passes * self.rounds * self.run)

    @property
    def run_bits(self) -> int:
        return _bits_to_count(self.run)

    @property
    def number_bits(self) -> int:
        return _bits_to_count(self.windows * self.beats)

    @property
    def surplus_bits(self) -> int:
        """Of a count less 1."""
        return (self.max_count - 1).bit_length()

    @property
    def multiple_bits(self) -> int:
        return self.multiples.bit_length() - 1

    def reads(self, count: int) -> int:
        """The cycles in which a count is added."""
        return -(-count // self.multiples)

    @property
    def pass_cycles(self) -> int:
        """The least for a pass: its sums must leave."""
        return self.parallel // self.lanes + 1

    @property
    def window_cycles(self) -> int:
        """The most for a window."""
        reads = self.rounds * self.run * self.reads(self.max_count)
        return self.passes * max(reads, self.pass_cycles)


@dataclass(frozen=True, kw_only=True)
class GatherSpec(BankedSpec, LayerSpec):
    max_input: int = parameter(
        1, Whole(1, MOST_COUNT), "the largest input value; a count takes cycles in proportion"
    )
    output_lanes: int = parameter(
        1, Whole(1, MOST_LANES), "values in an output beat", hardware=True
    )
    parallel: int = parameter(
        2, Whole(1, MOST_LANES), "outputs that one pass over the spikes sums", hardware=True
    )
    multiples: int = parameter(
        1,
        Choice(MULTIPLES),
        "the weights are stored times 1 to this, so that a count up to it takes one cycle",
        hardware=True,
    )

    @classmethod
    def parameters(cls) -> list[Parameter]:
        """The plain layer's other ways of being built mean nothing here."""
        own = {"block_ram", "packing", *get_annotations(GatherSpec), *get_annotations(cls)}
        return [each for each in super().parameters() if each.name in own or not each.is_hardware]

    @classmethod
    def plainest(cls, function: Mapping[str, Any]) -> dict[str, Any]:
        return {"parallel": 1}

    @property
    @abstractmethod
    def gathering(self) -> Gathering: ...

    @property
    @abstractmethod
    def window_weights(self) -> "Rows":
        """For each output of a window, one for each of its values."""

    def check_gathering(self) -> None:
        shape = self.gathering
        if shape.outputs % shape.lanes:
            raise InputError(
                f"output_lanes is {shape.lanes}; allowed: a divisor of {shape.outputs}"
            )
        if shape.parallel > shape.outputs or shape.parallel % shape.lanes:
            raise InputError(
                f"parallel is {shape.parallel}; allowed: a multiple of output_lanes, "
                f"{shape.lanes}, up to {shape.outputs}"
            )
        if shape.multiples >= 2 * shape.max_count:
            raise InputError(
                f"multiples is {shape.multiples}, and no count is above {shape.max_count}; "
                f"allowed: at most {1 << (shape.max_count - 1).bit_length()}"
            )
        if (
            stored := shape.outputs * shape.rows * shape.run * shape.multiples
        ) > MOST_LAYER_WEIGHTS:
            raise InputError(
                f"the memory would hold {stored:,} weights, with their multiples and any zeros "
                f"for other groups; allowed: at most {MOST_LAYER_WEIGHTS:,}"
            )

    @property
    def burst(self) -> int:
        return 0

    @property
    def longest_silence(self) -> int:
        """Sums of zero are not sent, so all the work that waits may give nothing."""
        return 2 * self.step_cycles + CYCLES_THROUGH
