"""Compressed integration beside rate coding, and lookup units beside adders."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from measuring import THREE_WAY_HEADER, measure, ours, three_way

import snnrtl
from snnrtl.flows.reports.table import Table


def against_rate_coding(rng: np.random.Generator) -> Table:
    arrays = {"counts": rng.integers(0, 256, (20, 16)), "weights": rng.integers(-128, 128, 16)}
    forms: dict[str, tuple[str, dict[str, Any]]] = {
        "rate-coded": ("rate_integrator", {}),
        "radix 2": ("integrator", {}),
        "radix 2, `order=msb`": ("integrator", {"order": "msb"}),
    }
    rows, cycles = [], []
    for name, (block, settings) in forms.items():
        reports = measure(
            ours(block, check=True, packing=each, **settings) for each in ("none", "xc7")
        )
        cycles.append(snnrtl.run(block, arrays, **settings).cycles_per_result or 0)
        areas = [f"{n:,}" for each in reports for n in (each.area.luts, each.area.ffs)]
        rows.append([name, *areas, f"{cycles[-1]:g}", f"{cycles[0] / cycles[-1]:g}"])
    header = "LUTs", "FFs", "LUTs, packed", "FFs", "cycles a result", "times the results"
    return Table(("16 inputs, M = 255", *header), rows, plain=True)


def against_adders() -> Table:
    rows = []
    for target, load, stages in (
        ("xc7", "parallel", [1]),
        ("xc7", "serial", [1]),
        ("xc7", "parallel", [1, 4, 5]),
        ("xc7", "serial", [1, 4, 5]),
        ("ecp5", "serial", [1, 5]),
        ("ice40", "serial", [1, 5]),
    ):
        cells = three_way("integrator", target, stages, load=load)
        rows.append([target, load, " or ".join(map(str, stages)), *cells])
    return Table(("target", "load", "stages", *THREE_WAY_HEADER), rows)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    yield "rate coding", against_rate_coding(rng)
    yield "lookup integrator", against_adders()
