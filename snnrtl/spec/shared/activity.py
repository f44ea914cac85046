"""How busy a stream is. An event-driven layer's cycles depend on it."""

from math import ceil
from typing import NamedTuple

from snnrtl.spec.shared.layer import MOST_VALUE_BITS, Steps


class Events(NamedTuple):
    """What one step gives an event-driven layer to do."""

    total: int  # bits that are set; and planes of a beat that are empty, though the beat is not
    planes: int  # up to the highest that holds a 1


class Activity(NamedTuple):
    """By default the worst case."""

    set_bits: float = 1  # their share in the planes that are in use
    planes: int = MOST_VALUE_BITS  # the most that are in use

    def events(self, steps: Steps) -> Events:
        planes = min(steps.bits, self.planes)
        return Events(ceil(self.set_bits * steps.size * planes), planes)
