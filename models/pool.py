"""Pooling on counts."""

from collections.abc import Iterable
from typing import NamedTuple

from snnrtl.spec.pool import PoolSpec


class Pooled(NamedTuple):
    value: int
    winner: int | None


def pool(spec: PoolSpec, counts: Iterable[int]) -> Pooled:
    """The sum; or the largest count, and the lowest input that has it."""
    window = spec.counts.check(counts)
    if spec.mode == "sum":
        return Pooled(sum(window), None)
    return Pooled(max(window), window.index(max(window)))
