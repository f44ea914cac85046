"""A spike train becomes its count."""

from collections.abc import Iterable
from typing import NamedTuple

from snnrtl.spec.encoder import EncoderSpec
from snnrtl.spec.values import BIT, wholes


class Encoded(NamedTuple):
    spikes: int
    saturated: bool


def encode(spec: EncoderSpec, train: Iterable[int]) -> Encoded:
    """Count one train of zeros and ones. More than `max_count` spikes saturate."""
    spikes = sum(wholes("train", train, BIT))
    return Encoded(min(spikes, spec.max_count), spikes > spec.max_count)
