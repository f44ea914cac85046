"""Finds the sample and the step that each traced element belongs to."""

from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.pytorch.events import (
    Array,
    Event,
    Numbers,
    Step,
    Trace,
    Unbuildable,
    Window,
)
from snnrtl.errors import InputError

NONE = -1  # a constant has no sample, and what no neuron has touched has no step
# In place of a sample, an element that cannot be built has this, less the place of the event to
# blame. So the largest label among an event's operands is the first thing that went wrong.
_BLAMED = 1 << 30


class MixedSamplesError(InputError):
    """The model mixes samples; or the axis that was taken for them is another."""

    def __init__(self, message: str, progress: int) -> None:
        super().__init__(message)
        self.progress = progress


class Interleaving(NamedTuple):
    """How samples or steps lie in a flat array: in turn, each with a run of `stride` elements."""

    stride: int
    number: int

    @classmethod
    def of(cls, labels: Array, number: int) -> "Interleaving | None":
        """From each element's label, 0 to `number` - 1, or NONE."""
        if not (labels == number - 1).any():
            return None
        stride = labels.size
        if number > 1:
            stride = int(np.argmax(labels == number - 1) - np.argmax(labels == number - 2))
        if stride < 1 or labels.size % (stride * number):
            return None
        own = labels.reshape(-1, number, stride)
        fits = (own == np.arange(number)[:, None]) | (own == NONE)
        return cls(stride, number) if fits.all() else None

    def apart(self, array: Array, number: int | None = None) -> Array:
        """A row for each. The array may have another `number` of them than the one traced."""
        runs = array.reshape(-1, number or self.number, self.stride)
        return runs.swapaxes(0, 1).reshape(runs.shape[1], -1)

    def within(self, places: Numbers) -> Numbers:
        """From places in the flat array to those in their own rows."""
        own: Numbers = places // (self.stride * self.number) * self.stride + places % self.stride
        return own


class Labels:
    def __init__(self, trace: Trace, samples_of_x: Array) -> None:
        self.trace, self.sample_count = trace, int(samples_of_x.max()) + 1
        self._samples, self._steps = np.full((2, trace.stop), NONE, np.int32)
        self._samples[1 : 1 + samples_of_x.size] = samples_of_x.ravel()
        for place, event in enumerate(trace.events[1:], 1):
            own = slice(event.start, event.start + event.size)
            self._samples[own] = self._samples_of(event, _BLAMED - place)
            self._steps[own] = self._steps_of(event)

    def steps(self, numbers: Numbers) -> Array:
        """The latest step of any neuron that each depends on."""
        return self._steps.take(numbers, mode="clip")

    def interleaving(self, numbers: Numbers, owner: Event | None = None) -> Interleaving:
        """Of their samples. It refuses what they depend on, if that cannot be built."""
        samples = self._samples.take(numbers.ravel(), mode="clip")
        if (worst := int(samples.max(initial=NONE))) >= self.sample_count:
            event = self.trace.events[_BLAMED - worst]
            if isinstance(event, Unbuildable):
                raise event.origin.refusal(event.problem)
            what = event.origin.function or "its state"
            problem = (
                f"combines different samples of the batch ({what}), and the hardware takes one "
                "sample at a time; use a constant in place of the batch's maximum or mean, and "
                "give an example that has an axis of samples"
            )
            raise MixedSamplesError(event.origin.says(problem), _BLAMED - worst)
        if found := Interleaving.of(samples, self.sample_count):
            return found
        problem = "does not keep the samples of x in order along one axis"
        if worst == NONE:
            problem = "does not depend on x by any operation that PyTorch shows"
        message = owner.origin.says(problem) if owner else f"the model's output {problem}"
        raise MixedSamplesError(
            f"{message}; give an example that has an axis of samples, and keep x in plain PyTorch "
            "from end to end, without numpy or TorchScript",
            len(self.trace.events),
        )

    def _samples_of(self, event: Event, blamed: int) -> Array:
        highs, lows = [], []
        for rows in event.groups():
            own = self._samples.take(rows, mode="clip")
            highs.append(own.max(axis=1))
            lows.append(own.view(np.uint32).min(axis=1))  # NONE is then the largest
        if isinstance(event, Unbuildable):
            return np.array(max([blamed, *(each.max() for each in highs)]))
        high, low = np.max(highs, axis=0), np.min(lows, axis=0).view(np.int32)
        labels = np.where(high == low, high, np.maximum(high, blamed))
        return np.repeat(labels, event.size // len(labels))

    def _steps_of(self, event: Event) -> Array | int:
        if isinstance(event, Step | Unbuildable):
            return event.step if isinstance(event, Step) else NONE
        if isinstance(event, Window):
            pixels = self.steps(event.operands[0]).max(axis=1)
            latest = pixels[:, event.sliding.taps(clipped=True)].max(axis=2)
            return np.repeat(latest, event.channels, axis=0).ravel()
        latest = np.max([self.steps(rows).max(axis=1) for rows in event.groups()], axis=0)
        return np.repeat(latest, event.size // len(latest))
