"""A bank of kernels that all look at one window."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Numbers, Whole
from snnrtl.spec.shared.arrangement import ArrangedSpec
from snnrtl.spec.shared.digits import Digits
from snnrtl.spec.shared.stages import StagedSpec
from snnrtl.spec.values import wholes

MOST_TAPS = 1024
MOST_KERNELS = 4096
MOST_WEIGHTS = 16384
EXAMPLE_KERNEL = (3, -1, 4, -2, 7, -8, 2, -6, 5)


class Bank(NamedTuple):
    """Fixed kernels on a window of counts."""

    arrangement: ArrangedSpec
    weights: Sequence[Sequence[int]]  # of each kernel
    taps: Sequence[Sequence[int]]  # the places in the window that they belong to
    digits: Digits
    depth: int
    skip_empty: bool


@dataclass(frozen=True, kw_only=True)
class KernelSpec(StagedSpec, ArrangedSpec):
    weights: tuple[int, ...] = parameter(
        EXAMPLE_KERNEL, Numbers(MOST_WEIGHTS), "the kernels in turn, each row by row"
    )
    kernels: int = parameter(1, Whole(1, MOST_KERNELS), "kernels on the one window")

    @property
    def size(self) -> int:
        """The taps of each kernel."""
        return len(self.weights) // self.kernels

    @property
    def kernel_lanes(self) -> int | None:
        """A single kernel's results are plain numbers."""
        return self.kernels if self.kernels > 1 else None

    def check_kernels(self, weights_matter: bool = True) -> None:
        if weights_matter and len(self.weights) % self.kernels:
            raise InputError(
                f"weights has {len(self.weights)} values; allowed: a multiple of the "
                f"{self.kernels} kernels"
            )
        if self.size > MOST_TAPS or self.size * self.kernels > MOST_WEIGHTS:
            raise InputError(
                f"kernels={self.kernels} of {self.size} taps is too large; allowed: at most "
                f"{MOST_TAPS} taps a kernel, and {MOST_WEIGHTS} in all"
            )
        if weights_matter:
            self.split(self.weights)
        self.check_arrangement(self.size)

    def split(self, weights: Iterable[int]) -> list[tuple[int, ...]]:
        """The bank's weights, checked, kernel by kernel."""
        taps = self.size
        checked = wholes("weights", weights, self.weight_range, taps * self.kernels)
        return [checked[first : first + taps] for first in range(0, len(checked), taps)]
