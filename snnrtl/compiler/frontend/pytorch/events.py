"""What a trace holds: each operation on data, with a number for every element that it gives.

Moving elements about makes no event, since they keep their numbers. Numbers from 1 up are data.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from snnrtl.compiler.frontend.pytorch.neurons import Leaf
from snnrtl.compiler.frontend.pytorch.origin import Origin

Numbers: TypeAlias = NDArray[Any]
Array: TypeAlias = NDArray[Any]

ZERO = 0
# These three arise only while the steps are rolled up. Constants have the numbers below them.
UNUSED = -1  # nothing depends on this step
IDLE = -2  # in this step it was no data yet, as a recurrent input in the first step
ONE = -3  # the host gives it, to mark the steps that are padding
FIRST_CONSTANT = -4


@dataclass(eq=False, kw_only=True)
class Event:
    origin: Origin
    operands: tuple[Numbers, ...] = ()  # unless its kind says otherwise, shaped like its result
    start: int = 0  # the first number of its result
    size: int = 0

    def groups(self) -> list[Numbers]:
        """For each operand, a row for each run of results that depend on just that row."""
        return [each.reshape(-1, 1) for each in self.operands]


@dataclass(eq=False, kw_only=True)
class Source(Event):
    """The user's x."""


@dataclass(eq=False, kw_only=True)
class Unbuildable(Event):
    """It is refused if the output depends on it. A firing rate for a log, say, does no harm."""

    problem: str

    def groups(self) -> list[Numbers]:
        return [each.reshape(1, -1) for each in self.operands if each.size]


@dataclass(eq=False, kw_only=True)
class Final(Unbuildable):
    """A function that the host can apply to the output."""

    axis: int | None
    ordinal: int  # among the run's calls of that function


@dataclass(eq=False, kw_only=True)
class Uniform(Unbuildable):
    """Random numbers from 0 to `span`, which an encoder compares with its rates."""

    span: float = 1.0


@dataclass(eq=False, kw_only=True)
class Draw(Event):
    """Random spikes at the rates of its operand."""

    kind: str
    ordinal: int  # among the run's calls of that function
    noise: Numbers | None = None


@dataclass(eq=False, kw_only=True)
class Add(Event):
    signs: tuple[float, float]


@dataclass(eq=False, kw_only=True)
class Scale(Event):
    factors: Array
    terms: Array


@dataclass(eq=False, kw_only=True)
class Compare(Event):
    levels: Array
    fire: str


@dataclass(eq=False, kw_only=True)
class Clamp(Event):
    low: float
    high: float


@dataclass(eq=False, kw_only=True)
class Reduce(Event):
    """The sum or maximum of each row of its operand."""

    mode: str

    def groups(self) -> list[Numbers]:
        return list(self.operands)


@dataclass(eq=False, kw_only=True)
class Matrix(Event):
    """Weights times each row of its operand."""

    weights: Array
    bias: Array | None = None

    def groups(self) -> list[Numbers]:
        return list(self.operands)


@dataclass(frozen=True)
class Sliding:
    """How a window slides along each axis of a map."""

    sizes: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    front: tuple[int, ...]  # the padding
    back: tuple[int, ...]

    def taps(self, clipped: bool = False) -> Numbers:
        """Each window's pixels. Padding is -1, or else another pixel of that window."""
        places, inside = np.zeros((1, 1), int), np.ones((1, 1), bool)
        for size, kernel, stride, dilation, front, back in zip(*vars(self).values(), strict=True):
            starts = np.arange(-front, size + back - dilation * (kernel - 1), stride)
            own = starts[:, None] + dilation * np.arange(kernel)
            shape = len(places) * len(own), -1
            places = (places[:, None, :, None] * size + own[None, :, None]).reshape(shape)
            is_in = (own >= 0) & (own < size)
            inside = (inside[:, None, :, None] & is_in[None, :, None]).reshape(shape)
        places = np.where(inside, places, -1)
        return np.where(inside, places, places.max(axis=1, keepdims=True)) if clipped else places


@dataclass(eq=False, kw_only=True)
class Window(Event):
    """A convolution, or a pool with each channel as a map of its own.

    Its operand and its result are (maps, channels, pixels).
    """

    mode: str  # conv, sum or max
    sliding: Sliding
    weights: Array | None = None
    bias: Array | None = None
    channel_groups: int = 1

    def groups(self) -> list[Numbers]:
        return [each.reshape(len(each), -1) for each in self.operands]

    @property
    def channels(self) -> int:
        return 1 if self.weights is None else len(self.weights)


@dataclass(eq=False)
class Population:
    """Neurons that keep their state from step to step. A module may serve several."""

    leaf: Leaf
    origin: Origin
    starts_at_zero: bool
    shape: tuple[int, ...] = ()  # of one step of all samples
    calls: list[int] = field(default_factory=list)  # its own among the run's calls of neurons
    drives: list[Numbers] = field(default_factory=list)  # its input in each step
    outputs: list[Numbers] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class Step(Event):
    """What a population gives in one step."""

    population: Population
    step: int
    emits: str


@dataclass(eq=False, kw_only=True)
class State(Unbuildable):
    """A neuron's state that serves only its own next step."""

    population: Population
    step: int


class Trace:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.populations: list[Population] = []
        self.calls = 0  # of neurons
        self.output: Numbers = np.zeros(0, np.int32)
        self.stop = 1  # the next number for data
        self._starts: list[int] = []
        self._constants = [np.zeros(-FIRST_CONSTANT)]
        self._constant_count = -FIRST_CONSTANT

    def add(self, event: Event, shape: tuple[int, ...]) -> Numbers:
        """The numbers of its result."""
        event.start, event.size = self.stop, prod(shape)
        if event.size:
            self.events.append(event)
            self._starts.append(event.start)
        self.stop += event.size
        return np.arange(event.start, self.stop, dtype=np.int32).reshape(shape)

    def constant(self, values: Array) -> Numbers:
        distinct, places = np.unique(values, return_inverse=True)
        numbers = np.where(distinct == 0, ZERO, -self._constant_count - np.arange(len(distinct)))
        self._constants.append(distinct)
        self._constant_count += len(distinct)
        return numbers.astype(np.int32)[places.ravel()].reshape(values.shape)

    def event_of(self, numbers: Numbers) -> Event | None:
        """The event that gave them all, if there is one."""
        if not numbers.size or (least := numbers.min()) <= ZERO:
            return None
        event = self.events[bisect_right(self._starts, least) - 1]
        return event if numbers.max() < event.start + event.size else None

    # Once the trace is complete:

    def places_of(self, numbers: Numbers) -> Numbers:
        """For each number, the place of its event in `events`; -1 for a constant."""
        return np.searchsorted(self._start_array, numbers, "right") - 1

    def values_of(self, constants: Numbers) -> Array:
        return self._constant_array[-constants]

    @cached_property
    def _start_array(self) -> Numbers:
        return np.array(self._starts)

    @cached_property
    def _constant_array(self) -> Array:
        return np.concatenate(self._constants, dtype=np.float64)
