"""Convolution of one window of spikes. The model multiplies; it knows nothing of tables."""

from collections.abc import Iterable
from operator import mul
from typing import NamedTuple

from snnrtl.spec.lut_conv import LutConvSpec
from snnrtl.spec.values import whole


class Response(NamedTuple):
    total: int
    fired: bool


def convolve(
    spec: LutConvSpec, spikes: Iterable[int], weights: Iterable[int] | None = None, kernel: int = 0
) -> Response:
    """`weights` stands for a load, in place of the spec's. `kernel` picks one of a bank."""
    return convolve_all(spec, [spikes], weights, kernel)[0]


def convolve_all(
    spec: LutConvSpec,
    windows: Iterable[Iterable[int]],
    weights: Iterable[int] | None = None,
    kernel: int = 0,
) -> list[Response]:
    chosen = whole("kernel", kernel, range(spec.kernels))
    return [responses[chosen] for responses in convolve_bank(spec, windows, weights)]


def convolve_bank(
    spec: LutConvSpec, windows: Iterable[Iterable[int]], weights: Iterable[int] | None = None
) -> list[list[Response]]:
    """For each window, a response of each kernel."""
    kernels, threshold = spec.split(spec.weights if weights is None else weights), spec.threshold
    return [
        [Response(total := sum(map(mul, spikes, each)), total >= threshold) for each in kernels]
        for spikes in map(spec.spikes.check, windows)
    ]
