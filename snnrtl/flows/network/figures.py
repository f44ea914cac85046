"""What papers ask about one sample: its latency, its operations and its memory traffic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from snnrtl.flows.network.operations import Operations
from snnrtl.flows.simulators.meters import Accesses, Meters


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Means over the samples. Those from `latency` on need a simulator."""

    synaptic_operations: float  # the effective ones
    effective_acs: float
    effective_macs: float
    dense_operations: float
    activation_sparsity: float | None
    activity: float | None  # the rest of 1
    latency: float | None = None  # cycles from its first beat in to its last beat out
    first_latency: int | None = None  # the first sample waits for no other
    worst_latency: int | None = None
    memory_reads: float | None = None  # words, of each memory's own width
    memory_writes: float | None = None
    memory_bits_read: float | None = None
    memory_bits_written: float | None = None

    def with_readings(self, runs: Sequence[Meters | None]) -> "Figures":
        measured = dict[str, Any]()
        if latencies := [cycles for each in runs if each for cycles in each.latencies]:
            measured["latency"], measured["worst_latency"] = fmean(latencies), max(latencies)
            measured["first_latency"] = latencies[0]
        if accesses := [each.accesses for each in runs if each and each.accesses]:
            totals = zip(Accesses._fields, map(sum, zip(*accesses, strict=True)), strict=True)
            measured |= {f"memory_{name}": total / len(latencies) for name, total in totals}
        return replace(self, **measured)

    def as_record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Figures.__dataclass_fields__}

    def describe(self) -> list[str]:
        lines = [
            f"a sample has {self.synaptic_operations:,.0f} synaptic operations "
            f"({self.effective_acs:,.0f} ACs and {self.effective_macs:,.0f} MACs), "
            f"of {self.dense_operations:,.0f} dense ones"
        ]
        if self.activity is not None:
            lines.append(f"the spiking neurons' activity is {100 * self.activity:.2f} %")
        if self.latency is not None:
            lines.append(
                f"latency is {self.latency:,.0f} cycles on average and {self.worst_latency:,} at "
                f"most; {self.first_latency:,} for the first sample, which waits for no other"
            )
        if self.memory_reads is not None:
            lines.append(
                f"a sample has {self.memory_reads:,.0f} memory reads ({self.memory_bits_read:,.0f} "
                f"bits) and {self.memory_writes:,.0f} writes ({self.memory_bits_written:,.0f} bits)"
            )
        return lines


def figures_of(operations: Operations) -> Figures:
    sparsity = operations.activation_sparsity
    return Figures(
        synaptic_operations=operations.effective_acs + operations.effective_macs,
        activity=None if sparsity is None else 1 - sparsity,
        **operations._asdict(),
    )
