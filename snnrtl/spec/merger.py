from dataclasses import dataclass
from functools import cached_property

from snnrtl.spec.aggregator import AggregatorSpec
from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.link import FLITS_OUT, LinkSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port, last_flag
from snnrtl.spec.rules import Choice, Whole
from snnrtl.spec.shared.grid import AXON_BITS, CHIP_BITS, CORE_BITS, FLIT_BITS, flit_port
from snnrtl.spec.values import BIT, unsigned_range

WORDS_A_PAGE = (1 << AXON_BITS) // FLIT_BITS
SCOPES = ("step", "request")


@dataclass(frozen=True, kw_only=True)
class SharingSpec(Spec):
    """Which spikes may share a packet."""

    scope: str = parameter(
        "step",
        Choice(SCOPES),
        "which spikes may share a packet: those of a time step, or of one request",
    )
    targets_per_packet: int = parameter(
        15, Whole(1, 64), "most targets in a list packet; 15 just fill five flits"
    )


@dataclass(frozen=True, kw_only=True)
class MergerSpec(SharingSpec):
    capacity: int = parameter(
        4,
        Whole(1, 64),
        "destinations that can gather spikes at once: pages, or packets of a request",
    )

    @cached_property
    def link(self) -> LinkSpec:
        return LinkSpec(targets_per_packet=self.targets_per_packet)

    @cached_property
    def aggregator(self) -> AggregatorSpec:
        """The one that packs the lists. An extra chip bit keeps markers and bitmaps apart."""
        return AggregatorSpec(
            targets_per_packet=self.targets_per_packet,
            chip_bits=CHIP_BITS + 1,
            capacity=1 if self.scope == "step" else self.capacity,
        )

    def list_flits(self, targets: int) -> int:
        full, rest = divmod(targets, self.targets_per_packet)
        return full * self.link.flits(self.targets_per_packet) + (rest and self.link.flits(rest))

    def list_ports(self) -> list[Port]:
        fields = (
            Field(
                "core", unsigned_range(CORE_BITS), "core, and above it the page or marker's kind"
            ),
            Field("chip", unsigned_range(CHIP_BITS), "chip"),
            Field("marker", BIT, "a marker, not a spike: a request of its own, with axon 0"),
            Field("axon", unsigned_range(AXON_BITS), "axon in the page"),
        )
        requests = Port(DATA_IN, (*fields, last_flag("the request's last target")))
        return [requests, flit_port(FLITS_OUT), Port(DATA_OUT, fields)]
