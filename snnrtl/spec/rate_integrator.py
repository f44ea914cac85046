from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.ports import Field, Port
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.dot_product import DotProductSpec
from snnrtl.spec.values import BIT


@dataclass(frozen=True, kw_only=True)
class RateIntegratorSpec(DotProductSpec):
    max_count: int = parameter(
        255, Whole(1, 65535), "M, the length of a spike train, and so the most spikes in it"
    )

    @property
    def code_range(self) -> range:
        return self.count_range

    def list_ports(self) -> list[Port]:
        return self.ports_taking(Field("spikes", BIT, "one position of every train", self.inputs))
