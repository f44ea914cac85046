"""Each basic block with its shell, on each target. Each netlist also runs its bench."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
from inputs import random_kernels
from measuring import bank, measure, ours

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.reports.table import Table
from snnrtl.flows.synthesis.targets import TARGETS


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    # The default kernel is a small one.
    kernel = bank(random_kernels(rng, 1))
    extra = {"lut_conv": {**kernel, "threshold": 100}, "count_conv": kernel}
    # Layers and the mesh have tables of their own.
    names = takewhile(lambda name: not name.endswith("_layer"), BLOCKS)
    designs = {name: (name, extra.get(name, {})) for name in names}
    designs["lut_conv loadable=true"] = "lut_conv", {"loadable": True, "threshold": 100}
    designs["integrator arrangement=auto"] = "integrator", {"arrangement": "auto"}
    rows = []
    for name, (block, settings) in sorted(designs.items()):
        xc7, *routed = measure(
            ours(block, target, bare=False, seeds=3, check=True, **settings) for target in TARGETS
        )
        area = xc7.area
        cells = [area.luts, area.ffs, area.carries, area.logic_depth, area.max_fanout]
        cells += [n for each in routed for n in (each.area.luts, round(each.fmax_mhz or 0))]
        rows.append([name, *(f"{cell:,}" for cell in cells)])
    header = (
        "xc7 LUTs",
        "FFs",
        "carries",
        "depth",
        "fan-out",
        "ECP5 LUTs",
        "MHz",
        "iCE40 LUTs",
        "MHz",
    )
    yield "blocks", Table(("block", *header), rows)
