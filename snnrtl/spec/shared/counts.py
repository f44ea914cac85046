"""The count code: a spike train replaced by how many spikes it holds."""

from dataclasses import dataclass

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.rules import Flag, Whole
from snnrtl.spec.values import signed_range, span, unsigned_range

MOST_LANES = 4096


@dataclass(frozen=True, kw_only=True)
class CountSpec(Spec):
    max_count: int = parameter(
        255,
        Whole(1, 2**32 - 1),
        "M, the most spikes in a train; a count takes b = ceil(log2(M+1)) bits",
    )

    @property
    def count_bits(self) -> int:
        return self.max_count.bit_length()

    @property
    def count_range(self) -> range:
        """The counts that a user may give."""
        return span(0, self.max_count)

    @property
    def code_range(self) -> range:
        """The counts that b bits can carry. Results are sized for these, so none can wrap."""
        return unsigned_range(self.count_bits)


@dataclass(frozen=True, kw_only=True)
class SignedCountSpec(CountSpec):
    signed: bool = parameter(
        False, Flag(), "read the b bits as two's complement: -128 to 127 for M = 255"
    )

    @property
    def count_range(self) -> range:
        return self.code_range if self.signed else super().count_range

    @property
    def code_range(self) -> range:
        return signed_range(self.count_bits) if self.signed else super().code_range
