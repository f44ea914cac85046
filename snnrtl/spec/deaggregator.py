from dataclasses import dataclass

from snnrtl.spec.ports import DATA_IN, DATA_OUT, Port
from snnrtl.spec.shared.packet import PacketSpec


@dataclass(frozen=True, kw_only=True)
class DeaggregatorSpec(PacketSpec):
    def list_ports(self) -> list[Port]:
        return [self.packet_port(DATA_IN), self.target_port(DATA_OUT)]
