from dataclasses import dataclass

from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port, last_flag
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.counts import MOST_LANES, CountSpec
from snnrtl.spec.values import BIT


@dataclass(frozen=True, kw_only=True)
class EncoderSpec(CountSpec):
    inputs: int = parameter(9, Whole(1, MOST_LANES), "trains counted side by side")

    def list_ports(self) -> list[Port]:
        spikes = Field("spikes", BIT, "one position of every train", self.inputs)
        counts = Field("counts", self.count_range, "spikes in each train", self.inputs)
        saturated = Field("saturated", BIT, "the train held more than M", self.inputs, "tuser")
        return [
            Port(DATA_IN, (spikes, last_flag("the trains' last position"))),
            Port(DATA_OUT, (counts, saturated)),
        ]
