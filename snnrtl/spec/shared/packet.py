"""The packet format: a base segment that names a core, and T address segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import Field, Port, last_flag
from snnrtl.spec.rules import Choice, Whole
from snnrtl.spec.values import BIT, refusal, unsigned_range, whole


class Target(NamedTuple):
    chip: int
    core: int
    axon: int


class Packet(NamedTuple):
    """`axons` has one item for each address segment in use: an axon, or None where invalid."""

    chip: int
    core: int
    axons: tuple[int | None, ...]


@dataclass(frozen=True, kw_only=True)
class PacketSpec(Spec):
    targets_per_packet: int = parameter(
        8, Whole(1, 64), "T, the most targets in a packet; each has an address segment"
    )
    chip_bits: int = parameter(8, Whole(0, 32), "width of a chip number")
    core_bits: int = parameter(14, Whole(1, 32), "width of a core number")
    axon_bits: int = parameter(8, Whole(1, 32), "width of an axon number")
    format: str = parameter(
        "full",
        Choice(("full", "compact")),
        "`compact` saves a bit: the first segment is always valid, so it has no flag",
    )

    @property
    def base_bits(self) -> int:
        return self.chip_bits + self.core_bits

    @cached_property
    def target_ranges(self) -> tuple[range, ...]:
        return tuple(map(unsigned_range, (self.chip_bits, self.core_bits, self.axon_bits)))

    def checked_target(self, target: Sequence[int]) -> Target:
        if not hasattr(target, "__len__") or len(target) != len(Target._fields):
            raise refusal("a target", target, "(chip, core, axon)")
        return Target(*map(whole, Target._fields, target, self.target_ranges))

    def has_valid_bit(self, segment: int) -> bool:
        return segment > 0 or self.format == "full"

    def packet_bits(self, segments: int) -> int:
        """The length of a packet that is cut after this many address segments."""
        valid_bits = sum(map(self.has_valid_bit, range(segments)))
        return self.base_bits + segments * self.axon_bits + valid_bits

    def _base_fields(self) -> list[Field]:
        chips, cores, _ = self.target_ranges
        return [Field("core", cores, "core on the chip"), Field("chip", chips, "chip")]

    def target_port(self, name: str) -> Port:
        axon = Field("axon", unsigned_range(self.axon_bits), "axon on the core")
        return Port(name, (*self._base_fields(), axon, last_flag("the request's last target")))

    def packet_port(self, name: str) -> Port:
        fields = self._base_fields()
        axons = unsigned_range(self.axon_bits)
        for segment in range(self.targets_per_packet):
            if self.has_valid_bit(segment):
                fields.append(Field(f"valid{segment}", BIT, f"segment {segment} is a target"))
            fields.append(Field(f"axon{segment}", axons, f"segment {segment}'s axon"))
        return Port(name, (*fields, last_flag("the request's last packet")))
