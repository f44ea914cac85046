from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Port
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.grid import FLIT_BITS, MOST_FLIT_BITS, flit_port
from snnrtl.spec.shared.packet import PacketSpec

FLITS_OUT = "m_axis_flits"


@dataclass(frozen=True, kw_only=True)
class LinkSpec(PacketSpec):
    flit_bits: int = parameter(
        FLIT_BITS, Whole(1, MOST_FLIT_BITS), "bits that the link carries in a beat"
    )

    def flits(self, segments: int) -> int:
        """How many flits a packet takes that is cut after this many address segments."""
        return -(-self.packet_bits(segments) // self.flit_bits)

    def list_ports(self) -> list[Port]:
        """A request's end does not cross the link."""
        packets = (self.packet_port(name) for name in (DATA_IN, DATA_OUT))
        sent, received = (Port(port.name, port.fields[:-1]) for port in packets)
        return [sent, flit_port(FLITS_OUT, self.flit_bits), received]
