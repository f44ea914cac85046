"""Convolution of one window of counts. The model multiplies; it knows no planes and no tables."""

from collections.abc import Iterable
from operator import mul

from snnrtl.spec.count_conv import CountConvSpec


def convolve_counts(spec: CountConvSpec, windows: Iterable[Iterable[int]]) -> list[tuple[int, ...]]:
    """For each window, a sum for each kernel."""
    kernels = spec.split(spec.weights)
    return [
        tuple(sum(map(mul, counts, kernel)) for kernel in kernels)
        for counts in map(spec.counts.check, windows)
    ]
