"""The bench of a router or a mesh: packets from every input at once."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import product
from random import Random
from typing import ClassVar, TypeVar

from snnrtl.spec.grid import BASE_BITS, PAGE_BITS, PAGE_LOW
from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.router import SPARE_BITS, RoutingSpec
from snnrtl.tb.common.bench import Stimulus, Transaction
from snnrtl.tb.common.flits import FlitBench, draw_flits, flit_beats
from snnrtl.tb.common.plan import CORNER, Point, point
from snnrtl.tb.common.proof import Bug
from snnrtl.tb.common.stimulus import bit_patterns

RoutingT = TypeVar("RoutingT", bound=RoutingSpec)

_MOST_PAIRS = 400


class RoutingBench(FlitBench[RoutingT]):
    interleaves: ClassVar = True
    handshake_bug: ClassVar = Bug(r"\(m_axis_tvalid && m_axis_tready && m_axis_tlast\)", "1'b1")

    @property
    @abstractmethod
    def bases(self) -> Sequence[int]:
        """Places that exist, in every direction."""

    def packet(self, rng: Random, port: str, base: int, length: int | None = None) -> Transaction:
        """Its first flit names its input, so that the scoreboard can tell packets apart."""
        first, *rest = draw_flits(rng, self.spec.flit_bits, length)
        tag = self.data_ports.index(port) % (1 << SPARE_BITS)
        head = base | rng.getrandbits(PAGE_BITS) << PAGE_LOW | tag << BASE_BITS
        noise = first >> BASE_BITS + SPARE_BITS << BASE_BITS + SPARE_BITS
        return Transaction(flit_beats([head | noise, *rest]), port)

    def cycles(self, transaction: Transaction) -> int:
        """An output may take a cycle to turn to it."""
        return len(transaction.beats) + 1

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
