"""How events cross a mesh: the format of their packets, and the room that a credit promises.

A packet's base names the core and a page of axons, and all its events share it. Segments follow:
one beside the base, and three in each further flit. A segment is a byte under a tag of two bits.
With a tag of 1 to 3 it is an event: the byte is its axon, and the tag its value. Any other value
is XORed with 1 and sent ahead, from its highest byte that is not zero, under tags of 0.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from snnrtl.spec.shared.grid import AXON_BITS, FLIT_BITS

TAG_BITS = 2
SEGMENT_BITS = AXON_BITS + TAG_BITS
SEGMENTS_A_FLIT, SPARE_BITS = divmod(FLIT_BITS, SEGMENT_BITS)
TURN_FLITS = 64  # a credit is used up by the packet that passes this count
_FLITS_IN_A_BLOCK_RAM = 511
_FLITS_IN_A_LUT_RAM = 31


def value_bytes(bits: int) -> int:
    """The most that go ahead of an event."""
    return -(-bits // AXON_BITS) * (bits > TAG_BITS)


def packet_flits(segments: int) -> int:
    return 1 + -(-(segments - 1) // SEGMENTS_A_FLIT)


class Sink(NamedTuple):
    """A core that events go to."""

    base: int  # of its packets, with a page of 0
    outputs: range  # those of the sender that it takes
    first_axon: int


class EventLink(NamedTuple):
    """From the cores of one stage to those of the next."""

    bits: int  # of a value
    most_events: int  # in a packet
    has_turns: bool = False  # else a credit is for a whole step
    credit_flits: int = 0  # the most that one credit lets a source send
    queue: int = 0  # the flits that a receiver holds

    @classmethod
    def between(
        cls, bits: int, most_events: int, sinks: Sequence[Sequence[range]], forks: bool
    ) -> "EventLink":
        """For each sink, the axons that each of its sources feeds.

        If a source `forks` to several sinks, each holds a whole step. Otherwise one whose own
        output has to wait for its turn could starve the one that has the turn.
        """
        link = cls(bits, most_events)
        shares = [[link.step_flits(axons) for axons in sink] for sink in sinks]
        largest, step = max(map(max, shares)), max(map(sum, shares))
        turn = TURN_FLITS + link.longest_packet
        if largest > turn and not forks:
            depth = min(_all_ones(2 * step), _FLITS_IN_A_BLOCK_RAM)
            return link._replace(has_turns=True, credit_flits=turn, queue=depth)
        earlier = max(sum(each[:-1]) for each in shares)
        depth = _all_ones(earlier + largest + min(largest, TURN_FLITS))
        return link._replace(credit_flits=largest, queue=depth)

    def flits(self, events: int) -> int:
        """The most that so many events of one page take."""
        full, rest = divmod(events, self.most_events)
        return full * self.longest_packet + (rest and packet_flits(rest * self.event_segments))

    def step_flits(self, axons: range) -> int:
        """The most, with the marker."""
        pages = (n for n in range(0, axons.stop, 1 << AXON_BITS) if n > axons.start)
        ends = pairwise([axons.start, *pages, max(axons.start, axons.stop)])
        return 1 + sum(self.flits(stop - start) for start, stop in ends)

    @property
    def event_segments(self) -> int:
        return 1 + value_bytes(self.bits)

    @property
    def longest_packet(self) -> int:
        return packet_flits(self.most_events * self.event_segments)

    @property
    def sender_queue(self) -> int:
        """A packet enters the mesh only once it is whole."""
        return max(_FLITS_IN_A_LUT_RAM, _all_ones(self.longest_packet))


def _all_ones(least: int) -> int:
    """A queue holds one less than a power of two."""
    return (1 << least.bit_length()) - 1
