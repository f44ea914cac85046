"""The shape of a table that divides by constants.

The dividend's high bits choose a bucket that is no wider than a divisor. So the quotient rises at
most once in it, and an entry has the quotient at its start and the last place with that quotient.
"""

from typing import NamedTuple


class Quotients(NamedTuple):
    zeros: int  # low bits that no dividend has
    place_bits: int  # the next ones, which lie within a bucket
    bucket_bits: int
    turn_bits: int  # they choose the divisor
    quotient_bits: int

    @classmethod
    def of(cls, most: int, zeros: int, least_divisor: int, bits: int, turns: int) -> "Quotients":
        """For dividends from 0 to `most`."""
        shift = max(zeros, least_divisor.bit_length() - 1)
        bucket_bits = max(1, most.bit_length() - shift)
        return cls(zeros, shift - zeros, bucket_bits, (turns - 1).bit_length(), bits)

    @property
    def rows(self) -> int:
        return 1 << self.bucket_bits + self.turn_bits

    @property
    def width(self) -> int:
        return self.quotient_bits + self.place_bits
