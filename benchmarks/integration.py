"""Compressed integration beside rate coding, and lookup units beside adders."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from measuring import measure, ours, times

import snnrtl
from snnrtl.flows.datasheet import Table


def against_rate_coding(rng: np.random.Generator) -> Table:
    arrays = {"counts": rng.integers(0, 256, (20, 16)), "weights": rng.integers(-128, 128, 16)}
    forms: dict[str, tuple[str, dict[str, Any]]] = {
        "rate-coded": ("rate_integrator", {}),
        "radix 2": ("integrator", {}),
        "radix 2, `order=msb`": ("integrator", {"order": "msb"}),
    }
    rows, cycles = [], []
    for name, (block, settings) in forms.items():
        reports = measure(ours(block, check=True, stages=n, **settings) for n in (None, 1))
        cycles.append(snnrtl.run(block, arrays, **settings).cycles_per_result or 0)
        areas = [f"{n:,}" for each in reports for n in (each.area.luts, each.area.ffs)]
        rows.append([name, *areas, f"{cycles[-1]:g}", f"{cycles[0] / cycles[-1]:g}"])
    header = "LUTs", "FFs", "LUTs with 1 stage", "FFs", "cycles a result", "times the results"
    return Table(("16 inputs, M = 255", *header), rows, plain=True)


def against_adders() -> Table:
    rows = []
    for target, stages, load in (
        ("xc7", 1, "parallel"),
        ("xc7", 1, "serial"),
        ("xc7", 4, "parallel"),
        ("xc7", 4, "serial"),
        ("ecp5", 4, "serial"),
        ("ice40", 4, "serial"),
    ):
        adders, own = measure(
            ours("integrator", target, check=True, arrangement=each, stages=stages, load=load)
            for each in ("sum", "auto")
        )
        areas = [f"{n:,}" for each in (adders, own) for n in (each.area.luts, each.area.ffs)]
        rows.append([target, str(stages), load, *areas, times(adders.area.luts, own.area.luts)])
    header = "adders, LUTs", "FFs", "lookup, LUTs", "FFs", "times fewer LUTs"
    return Table(("target", "stages", "load", *header), rows)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    yield "rate coding", against_rate_coding(rng)
    yield "lookup integrator", against_adders()
