"""A packet becomes one axon event for each valid segment."""

from snnrtl.spec.shared.packet import Packet, PacketSpec, Target
from snnrtl.spec.values import span, whole


def deaggregate(spec: PacketSpec, packet: Packet) -> list[Target]:
    chip, core, axons = packet
    whole("the number of segments", len(axons), span(1, spec.targets_per_packet))
    return [spec.checked_target((chip, core, axon)) for axon in axons if axon is not None]
