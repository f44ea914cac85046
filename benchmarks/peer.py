"""Ours beside Spiker+, on the same network."""

from collections.abc import Iterator

import numpy as np
from engines import ROWS, Commands
from measuring import times
from spiker import measure_spiker

from snnrtl.flows.reports.table import Table


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    peer, own = measure_spiker(rng), Commands("mlp", ROWS["mlp"])
    own.compile()
    run, area = own.run(own.data.unseen).record, own.synth().record
    designs = {
        "Spiker+": (peer.luts, peer.bram18, peer.cycles_without_feedback_scan),
        "snnrtl": (area["luts"], area["bram18"], run["cycles_per_result"]),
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
