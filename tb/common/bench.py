"""What a block tells the shared bench. Nothing here needs a simulator."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from snnrtl.spec.base import Spec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_IN, Beat, Port
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.tb.common.arrays import Arrays, Columns
from snnrtl.tb.common.batch import Batch, as_columns
from snnrtl.tb.common.plan import Point
from snnrtl.tb.common.proof import IGNORES_A_STALL, Bug, Proof

SpecT = TypeVar("SpecT", bound=Spec)

# Among the model's outputs, and no stream: one beat, with each flag and the count of saturations.
STATUS = "status"
SATURATIONS = "saturations"


class Transaction(NamedTuple):
    """Beats that belong together: a window, a request, an image, or a setting.

    `answer` is what `m_axis` must give, where that is known without the model.
    """

    beats: Sequence[Beat]
    port: str = DATA_IN
    answer: Sequence[Beat] | None = None
    after_reset: bool = False  # `send` waits for all that came before, and resets first


class Deadline(NamedTuple):
    """Traffic for an idle block, on all its ports at once, after any settings among it.

    The last answer, or the last to `port`'s share, leaves within `cycles` of the first beat.
    """

    traffic: Sequence[Transaction]
    cycles: int
    port: str | None = None
    at_once: bool = False  # its first beat does not have to wait


class NeuronSite(NamedTuple):
    """Where a layer's neurons, or some of them, are in the Verilog."""

    scope: str  # the path of the layer's instance with a dot after it; empty for the top
    spec: NeuronLayerSpec  # of this instance
    layer: int = 0  # its number in a network
    first: int = 0  # the number of the instance's first neuron, in the whole layer

    @property
    def neurons(self) -> range:
        return range(self.first, self.first + self.spec.neurons)

    @property
    def cells(self) -> NeuronLayerSpec:
        return self.spec.cells if isinstance(self.spec, RecurrentLayerSpec) else self.spec

    def lane_of(self, neuron: int) -> str:
        stem = "datapath" if self.cells is self.spec else "cells"
        return f"{self.scope}{stem}_lane{(neuron - self.first) % self.spec.lanes}"


def as_setting(beats: Sequence[Beat]) -> Beat:
    """The fields of a setting. The lanes of a load that takes several beats are joined."""
    if len(beats) == 1:
        return beats[0]
    return {name: tuple(lane for beat in beats for lane in beat[name]) for name in beats[0]}


Stimulus = Iterable[Transaction]
Outputs = Mapping[str, Sequence[Beat]]
# Given the design, it returns the transactions and beats that it checked, and its cycles.
OwnTest = Callable[[Any, Random], Awaitable[tuple[int, int, int]]]


class BlockBench(ABC, Generic[SpecT]):
    spec_type: type[SpecT]
    # Groups of internal signals for the wave layout. Those that a configuration lacks are left out.
    waves: ClassVar[Mapping[str, Sequence[str]]] = {}
    # Whole transactions that it takes, at the least, while its outputs are stalled.
    holds: ClassVar[int] = 0
    # Packets from different inputs may reach an output in any order, each one whole.
    interleaves: ClassVar[bool] = False
    # And while one input waits for an output, no other has it twice.
    takes_turns: ClassVar[bool] = False
    # Cycles after a reset in which it takes nothing, where that is a promise.
    stays_down = 0
    handshake_bug: ClassVar[Bug] = IGNORES_A_STALL  # which the proof of the handshake must find

    def __init__(self, spec: SpecT) -> None:
        self.spec = spec
        self.ports = dict(spec.ports)  # those that are checked
        self.labels: Sequence[str] = ()  # the user's names for the design's parts
        # A compiled folder of format 1 keeps its own contract: it has no flags, it ignores a
        # `tlast` in mid-step, and it may take beats in reset.
        self.is_format_1 = False

    @property
    def data_ports(self) -> Sequence[str]:
        """The other inputs take settings."""
        return (DATA_IN,)

    @property
    def answers_early(self) -> bool:
        """It may give output for a beat that it has not yet taken."""
        return False

    @property
    def counted_links(self) -> Mapping[str, str]:
        """The paths of streams inside the design whose beats `run` counts, by name."""
        return {}

    def drops(self, outputs: Outputs) -> int:
        """What the transaction with these outputs adds to `status_dropped`."""
        return 0

    @property
    def flags(self) -> Sequence[str]:
        """Its one-bit outputs that only a reset clears. The model's `STATUS` predicts them."""
        return ()

    @property
    def flags_lag_a_reset(self) -> bool:
        """They mean nothing until the first result after it."""
        return False

    @property
    def inner_ports(self) -> Sequence[Port]:
        """Streams inside the design that the model predicts too."""
        return ()

    def watch_inside(self) -> None:
        self.ports |= {port.name: port for port in self.inner_ports}

    def aligned(
        self, port: str, place: int, expected: Beat, actual: Beat, cause: Sequence[Beat]
    ) -> tuple[int, Beat, Beat]:
        """A wrong beat as `locate` and `examine` get it: an event as if its stream were dense."""
        return place, expected, actual

    def locate(self, port: str, place: int, expected: Beat, actual: Beat) -> str | None:
        """Where a wrong beat of a result lies, in the user's terms."""
        return None

    def examine(
        self, port: str, place: int, expected: Beat, actual: Beat, cause: Sequence[Beat]
    ) -> Sequence[str]:
        """More lines for the report of a wrong beat that `locate` has placed."""
        return ()

    @property
    def neuron_sites(self) -> Sequence[NeuronSite]:
        """Those whose lanes the waves follow."""
        return ()

    @abstractmethod
    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        """The model's beats on each output, given the fields of the latest settings."""

    def predict_from(self, port: str, beats: Sequence[Beat], settings: Beat) -> Outputs:
        """Override it only where the input matters."""
        return self.predict(beats, settings)

    def without_free_bits(self, beat: Beat) -> Beat:
        """An output beat of a user's design, with zeros where any value would be right."""
        return beat

    def cycles(self, transaction: Transaction) -> int:
        """The most cycles that the block may spend on it, when nothing stalls."""
        return len(transaction.beats)

    @property
    def trailing_cycles(self) -> int | None:
        """Where it is promised: how long after the `cycles` of all its traffic it is done."""
        return None

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        """The input beats of this data that it must take while its outputs are stalled."""
        return sum(len(transaction.beats) for transaction in traffic[: self.holds])

    @property
    def longest_silence(self) -> int:
        """Cycles that the block may work, beyond its latency, with no beat on any port."""
        return 0

    @property
    def usual_silence(self) -> int:
        """After so long a silence, a test that waits for the block to fill up goes on."""
        return self.longest_silence

    @property
    def longest_answer(self) -> int:
        """Cycles that the block may go on giving output, beyond its latency, with no input."""
        return 0

    @abstractmethod
    def examples(self, rng: Random) -> Stimulus:
        """The worked examples, each with its answer."""

    @abstractmethod
    def corners(self, rng: Random) -> Stimulus:
        """The extreme values."""

    @abstractmethod
    def patterns(self, rng: Random) -> Stimulus:
        """All 512 patterns of nine bits."""

    @abstractmethod
    def random(self, rng: Random) -> Iterator[Transaction]:
        """Endless legal traffic."""

    def paced(self, rng: Random) -> Stimulus:
        """Traffic for the throughput test, which takes as much as it needs."""
        return self.random(rng)

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        """Where the block's page promises a latency. They are tried in this order."""
        return ()

    @property
    def caveat(self) -> str | None:
        """What these parameters put out of the bench's reach."""
        return None

    @abstractmethod
    def plan(self) -> Sequence[Point]:
        """What a regression must hit, over all configurations. One point is called `corner`."""

    @staticmethod
    @abstractmethod
    def draw_settings(rng: Random) -> Mapping[str, object]:
        """Parameters for a regression. A combination that the spec refuses is drawn again."""

    @staticmethod
    def proofs() -> Iterable[Proof]:
        """Beside that of the handshake, which every block gets."""
        return ()

    def own_tests(self) -> Mapping[str, OwnTest]:
        """Those that bring their own clocks and checks."""
        return {}

    def directed(self) -> dict[str, Callable[[Random], Stimulus]]:
        return {"examples": self.examples, "corners": self.corners, "patterns": self.patterns}

    @abstractmethod
    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        """A user's input, checked in full before this returns."""

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        """`predict` for each transaction. Override it only to call the model in a faster way."""
        beats: dict[str, list[Beat]] = {}
        for transaction in batch.transactions():
            for port, outputs in self.predict_from(batch.port, transaction, settings).items():
                beats.setdefault(port, []).extend(outputs)
        return {port: as_columns(outputs) for port, outputs in beats.items() if outputs}

    @abstractmethod
    def to_arrays(self, columns: Columns) -> Arrays:
        """The output beats, one array for each port and field, as the user's arrays."""
