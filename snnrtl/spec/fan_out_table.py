from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.deaggregator import DeaggregatorSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port
from snnrtl.spec.rules import Numbers, Whole
from snnrtl.spec.shared.layer import MOST_VALUES_A_STEP
from snnrtl.spec.shared.packet import PacketSpec
from snnrtl.spec.values import span, wholes

TABLE_IN = "s_axis_table"
NO_TARGET = -1
MOST_TARGET_BITS = 62
MOST_ENTRIES = 1 << 23


@dataclass(frozen=True, kw_only=True)
class FanOutTableSpec(Spec):
    neurons: int = parameter(
        12, Whole(1, MOST_VALUES_A_STEP + 4), "neurons that can fire; each has a row of the table"
    )
    fan_out: int = parameter(3, Whole(1, 64), "most targets of a neuron")
    chip_bits: int = parameter(8, Whole(0, 32), "width of a chip number")
    core_bits: int = parameter(14, Whole(1, 32), "width of a core number")
    axon_bits: int = parameter(8, Whole(1, 32), "width of an axon number")
    table: tuple[int, ...] | None = parameter(
        None,
        Numbers(MOST_ENTRIES),
        "each neuron's targets, if they are fixed; else a port loads them",
    )

    def check(self) -> None:
        if self.target_bits > MOST_TARGET_BITS or self.neurons * self.fan_out > MOST_ENTRIES:
            raise InputError(
                f"the table has {self.neurons * self.fan_out:,} targets of {self.target_bits} "
                f"bits; allowed: at most {MOST_ENTRIES:,} of {MOST_TARGET_BITS}"
            )
        if self.table:
            wholes("table", self.table, self.row.values, self.neurons * self.fan_out)
            if max(self.table) < 0:
                raise InputError("table has no target; give at least one number of 0 or more")

    @property
    def target_bits(self) -> int:
        return self.chip_bits + self.core_bits + self.axon_bits

    @cached_property
    def packets(self) -> PacketSpec:
        widths = {"chip_bits": self.chip_bits, "core_bits": self.core_bits}
        return DeaggregatorSpec.from_settings(widths | {"axon_bits": self.axon_bits})

    @cached_property
    def row(self) -> Field:
        meaning = "one neuron's targets, each as `m_axis_tdata` has it; negative for none"
        limit = 1 << self.target_bits
        return Field("targets", span(-limit, limit - 1), meaning, self.fan_out)

    def list_ports(self) -> list[Port]:
        neuron = Field(
            "neuron",
            range(max(2, 1 << (self.neurons - 1).bit_length())),
            "the number of a neuron that fired",
        )
        loads = [] if self.table else [Port(TABLE_IN, (self.row,))]
        return [Port(DATA_IN, (neuron,)), *loads, self.packets.target_port(DATA_OUT)]
