"""A packet as flits. Invalid segments at its end are not sent."""

from collections.abc import Sequence

from snnrtl.spec.link import LinkSpec
from snnrtl.spec.shared.packet import Packet


def packet_word(spec: LinkSpec, packet: Packet) -> int:
    word = packet.core | packet.chip << spec.core_bits
    for n, axon in enumerate(packet.axons):
        if axon is not None:
            segment = axon << 1 | 1 if spec.has_valid_bit(n) else axon
            word |= segment << spec.packet_bits(n)
    return word


def cut_into_flits(spec: LinkSpec, word: int) -> list[int]:
    """The lowest bits come first. The base and one segment are always sent."""
    later = range(1, spec.targets_per_packet)
    segments = 1 + max((n for n in later if word >> spec.packet_bits(n) & 1), default=0)
    return [
        word >> n * spec.flit_bits & (1 << spec.flit_bits) - 1 for n in range(spec.flits(segments))
    ]


def joined(spec: LinkSpec, flits: Sequence[int]) -> int:
    return sum(flit << n * spec.flit_bits for n, flit in enumerate(flits))
