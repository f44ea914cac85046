"""Convolution of one window of spikes. The model multiplies; it knows nothing of tables."""

from collections.abc import Iterable
from operator import mul
from typing import NamedTuple

from snnrtl.spec.lut_conv import LutConvSpec


class Response(NamedTuple):
    total: int
    fired: bool


def convolve(
    spec: LutConvSpec, spikes: Iterable[int], weights: Iterable[int] | None = None
) -> Response:
    """`weights` stands for a load; without it, the kernel is the spec's."""
    return convolve_all(spec, [spikes], weights)[0]


def convolve_all(
    spec: LutConvSpec, windows: Iterable[Iterable[int]], weights: Iterable[int] | None = None
) -> list[Response]:
    kernel = spec.kernel.check(spec.weights if weights is None else weights)
    totals = (sum(map(mul, spikes, kernel)) for spikes in map(spec.spikes.check, windows))
    return [Response(total, total >= spec.threshold) for total in totals]
