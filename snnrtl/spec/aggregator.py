from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.packet import PacketSpec
from snnrtl.spec.values import unsigned_range

LIMIT_IN = "s_axis_limit"


@dataclass(frozen=True, kw_only=True)
class AggregatorSpec(PacketSpec):
    capacity: int = parameter(
        16,
        Whole(1, 256),
        "packets of one request that stay open to further targets",
    )

    @property
    def limit(self) -> Field:
        values = unsigned_range(self.targets_per_packet.bit_length())
        return Field("limit", values, "most targets in a packet; 0 or more than T means T")

    def list_ports(self) -> list[Port]:
        return [
            self.target_port(DATA_IN),
            Port(LIMIT_IN, (self.limit,)),
            self.packet_port(DATA_OUT),
        ]
