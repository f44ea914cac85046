"""Packet aggregation beside one packet for each target, on simulated 3x3 fan-out traffic."""

from collections.abc import Iterator

import numpy as np
from inputs import fan_out_targets
from measuring import measure, ours, times

import snnrtl
from snnrtl.flows.reports.table import Table
from snnrtl.spec.aggregator import AggregatorSpec

TARGETS_PER_PACKET = (1, 2, 4, 8, 16, 32)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    targets, rows = fan_out_targets(rng), []
    areas = measure(
        ours("aggregator", bare=False, targets_per_packet=n) for n in TARGETS_PER_PACKET
    )
    clocks = measure(
        ours("aggregator", "ecp5", bare=False, seeds=1, targets_per_packet=n)
        for n in TARGETS_PER_PACKET
    )
    for most, area, clock in zip(TARGETS_PER_PACKET, areas, clocks, strict=True):
        spec = AggregatorSpec(targets_per_packet=most)
        run = snnrtl.run(
            "aggregator", {"targets": targets}, on="verilator", targets_per_packet=most
        )
        lengths = np.bincount((run.outputs["packets"][:, 2:] >= 0).sum(axis=1))
        bits = sum(int(count) * spec.packet_bits(n) for n, count in enumerate(lengths))
        unicast = len(targets) * (spec.base_bits + spec.axon_bits)
        rows.append(
            [
                str(most),
                f"{len(targets) / (run.cycles or 0):.4f}",
                f"{len(targets) / lengths.sum():.2f}",
                f"{bits / len(targets):.2f}",
                times(unicast, bits),
                f"{area.area.luts:,}",
                f"{area.area.ffs:,}",
                f"{clock.fmax_mhz:.0f}",
            ]
        )
    header = "targets a cycle", "targets a packet", "bits a target", "times fewer than 30"
    yield "aggregation", Table(("T", *header, "xc7 LUTs", "FFs", "ECP5 MHz"), rows, plain=True)
