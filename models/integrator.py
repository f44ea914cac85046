"""Compressed integration gives the dot product, whatever the radix and the digit order."""

from collections.abc import Iterable
from operator import mul

from snnrtl.spec.integrator import IntegratorSpec


def integrate(spec: IntegratorSpec, counts: Iterable[int], weights: Iterable[int]) -> int:
    return integrate_all(spec, [counts], weights)[0]


def integrate_all(
    spec: IntegratorSpec, rows: Iterable[Iterable[int]], weights: Iterable[int]
) -> list[int]:
    """One potential for each row of counts."""
    checked = spec.weights.check(weights)
    return [sum(map(mul, counts, checked)) for counts in map(spec.counts.check, rows)]
