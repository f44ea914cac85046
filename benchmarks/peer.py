"""Ours beside Spiker+, on the same network."""

from collections.abc import Iterator

import numpy as np
from measuring import times
from networks import MLP_STEPS, figures
from spiker import measure_spiker

from snnrtl.flows.reports.table import Table


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    peer, own = measure_spiker(rng), figures(MLP_STEPS._replace(routed=False))
    designs = {
        "Spiker+": (peer.luts, peer.bram18, peer.cycles_without_feedback_scan),
        "snnrtl": (own.area["luts"], own.area["bram18"], own.cycles),
    }
    theirs = peer.luts * peer.cycles_without_feedback_scan
    rows = [
        [
            name,
            *(f"{n:,.0f}" for n in (luts, rams, cycles, luts * cycles)),
            times(theirs, luts * cycles),
        ]
        for name, (luts, rams, cycles) in designs.items()
    ]
    header = "xc7 LUTs", "RAMB18", "cycles a step", "LUTs x cycles", "times fewer"
    yield "peer", Table(("design", *header), rows, plain=True)
