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
    kernel = spec.kernel.check(spec.weights if weights is None else weights)
    total = sum(map(mul, spec.spikes.check(spikes), kernel))
    return Response(total, total >= spec.threshold)
