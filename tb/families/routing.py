"""The bench of a router or a mesh: packets from every input at once."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations, product
from random import Random
from typing import ClassVar, TypeVar

from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.router import SPARE_BITS, RoutingSpec
from snnrtl.spec.shared.grid import BASE_BITS, PAGE_BITS, PAGE_LOW
from snnrtl.tb.common.bench import Deadline, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, point
from snnrtl.tb.common.proof import Bug
from snnrtl.tb.common.stimulus import bit_patterns
from snnrtl.tb.families.flits import FlitBench, draw_flits, flit_beats

RoutingT = TypeVar("RoutingT", bound=RoutingSpec)

_MOST_PAIRS = 400
_MOST_RACES = 100
_BURST = 4


class RoutingBench(FlitBench[RoutingT]):
    interleaves: ClassVar = True
    handshake_bug: ClassVar = Bug(
        r"\((sides_local_outgoing)_tvalid && \1_tready && \1_tlast\)", "1'b1"
    )

    @property
    @abstractmethod
    def bases(self) -> Sequence[int]:
        """Places that exist, in every direction."""

    @abstractmethod
    def hops(self, port: str, base: int) -> int:
        """The routers on the way."""

    def packet(self, rng: Random, port: str, base: int, length: int | None = None) -> Transaction:
        """Its first flit names its input, so that the scoreboard can tell packets apart."""
        first, *rest = draw_flits(rng, self.spec.flit_bits, length)
        tag = self.data_ports.index(port) % (1 << SPARE_BITS)
        head = base | rng.getrandbits(PAGE_BITS) << PAGE_LOW | tag << BASE_BITS
        noise = first >> BASE_BITS + SPARE_BITS << BASE_BITS + SPARE_BITS
        return Transaction(flit_beats([head | noise, *rest]), port)

    @property
    def flit_cycles(self) -> int:
        """A queue of one flit must be empty before it takes the next."""
        return 2 if self.spec.depth == 1 else 1

    def cycles(self, transaction: Transaction) -> int:
        """An output may take a cycle to turn to it."""
        return len(transaction.beats) * self.flit_cycles + 1

    def corners(self, rng: Random) -> Stimulus:
        """From each input to each place; then packets that are longer than the queues."""
        pairs = list(product(self.data_ports, self.bases))
        for port, base in rng.sample(pairs, min(len(pairs), _MOST_PAIRS)):
            yield self.packet(rng, port, base, rng.choice((1, 2)))
        for port in self.data_ports[:5]:
            yield self.packet(rng, port, rng.choice(self.bases), 2 * self.spec.depth + 4)

    def patterns(self, rng: Random) -> Stimulus:
        """In any bits of the base; and with one bit of a good base wrong."""
        for bits in bit_patterns(BASE_BITS):
            base = sum(bit << n for n, bit in enumerate(bits))
            yield self.packet(rng, rng.choice(self.data_ports), base, 1)
        for port, bit in product(self.data_ports[:5], range(BASE_BITS)):
            for _ in range(3):
                yield self.packet(rng, port, rng.choice(self.bases) ^ 1 << bit, 2)

    def random(self, rng: Random) -> Iterator[Transaction]:
        """Spells of uniform traffic, of a hot spot, and of all to one; some packets go astray."""
        while True:
            hot, share = rng.choice(self.bases), rng.choice((0, 0.5, 1))
            for _ in range(40):
                base = hot if rng.random() < share else rng.choice(self.bases)
                base ^= (rng.random() < 0.1) << rng.randrange(BASE_BITS)
                yield self.packet(rng, rng.choice(self.data_ports), base)

    def paced(self, rng: Random) -> Stimulus:
        while True:
            yield self.packet(rng, DATA_IN, rng.choice(self.bases))

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        """A hop takes two cycles, or one if its output has turned already.

        Two inputs that share an output keep it busy, and a flood on one does not hold up the other.
        """

        def burst(port: str, base: int, packets: int, flits: int = 1) -> list[Transaction]:
            return [self.packet(rng, port, base, flits) for _ in range(packets)]

        # One base for each output.
        places = {
            tuple(self.predict(self.packet(rng, DATA_IN, base).beats, {})): base
            for base in self.bases
        }.values()
        pace = self.flit_cycles
        paths = list(product(self.data_ports, places))
        for port, base in rng.sample(paths, min(len(paths), _MOST_RACES)):
            hops = self.hops(port, base)
            yield Deadline(burst(port, base, 1), 2 * hops)
            for packets in (1, 1, 1, _BURST):
                yield Deadline(burst(port, base, packets, 2), hops + (2 * packets - 1) * pace)
        races = list(product(permutations(self.data_ports, 2), places))
        for (one, other), base in rng.sample(races, min(len(races), _MOST_RACES)):
            turning = 2 * max(self.hops(one, base), self.hops(other, base))
            few = burst(one, base, _BURST)
            yield Deadline(few + burst(other, base, _BURST), turning + (2 * _BURST - 1) * pace)
            yield Deadline(
                few + burst(other, base, 3 * _BURST + turning), turning + 2 * _BURST * pace, one
            )

    def plan(self) -> list[Point]:
        long = self.spec.depth + 1
        return [
            point(
                CORNER,
                "corners",
                one_flit=lambda seen: len(seen.beats) == 1,
                longer_than_a_queue=lambda seen: len(seen.beats) > long,
            )
        ]
