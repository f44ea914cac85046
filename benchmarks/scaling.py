"""How area and Fmax grow, with adders and with lookup units."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from inputs import random_kernels
from matplotlib.figure import Figure
from measuring import bank, measure, ours

from snnrtl.flows.reports.table import Table

PLOT = Path(__file__).parents[1] / "docs" / "images" / "scaling.png"
FORMS = {"adders": "sum", "lookup": "auto"}


class Sweep(NamedTuple):
    title: str
    block: str
    parameter: str
    values: Sequence[int]
    settings: Callable[[int], dict[str, Any]]


class Point(NamedTuple):
    luts: int
    mhz: float


def _sweeps(rng: np.random.Generator) -> list[Sweep]:
    def kernel(side: int, bits: int) -> dict[str, Any]:
        return {"weight_bits": bits, **bank(random_kernels(rng, 1, side**2, bits))}

    sides, widths = (3, 5, 7), (2, 4, 8, 12, 16)
    return [
        Sweep(
            "integrator",
            "integrator",
            "inputs",
            (4, 16, 64, 256, 1024),
            lambda n: {"inputs": n, "load": "serial"},
        ),
        Sweep(
            "integrator",
            "integrator",
            "radix",
            [2**x for x in range(1, 9)],
            lambda n: {"radix": n, "load": "serial"},
        ),
        Sweep(
            "integrator",
            "integrator",
            "weight bits",
            widths,
            lambda n: {"weight_bits": n, "load": "serial"},
        ),
        Sweep("fixed kernel", "lut_conv", "side", sides, lambda n: kernel(n, 8)),
        Sweep("fixed 3x3 kernel", "lut_conv", "weight bits", widths, lambda n: kernel(3, n)),
        Sweep(
            "loadable kernel",
            "lut_conv",
            "side",
            sides,
            lambda n: {"taps": n**2, "loadable": True, "load": "serial"},
        ),
    ]


def _measure(sweep: Sweep) -> dict[str, list[Point]]:
    jobs = [
        ours(sweep.block, target, seeds=1, arrangement=arrangement, **settings)
        for settings in map(sweep.settings, sweep.values)
        for arrangement in FORMS.values()
        for target in ("xc7", "ecp5")
    ]
    reports = measure(jobs)
    points = [
        Point(xc7.area.luts, ecp5.fmax_mhz or 0)
        for xc7, ecp5 in zip(reports[::2], reports[1::2], strict=True)
    ]
    return {form: points[n :: len(FORMS)] for n, form in enumerate(FORMS)}


def _plot(results: Sequence[tuple[Sweep, dict[str, list[Point]]]]) -> None:
    figure = Figure(figsize=(2.7 * len(results), 5.4), layout="constrained")
    grid = figure.subplots(2, len(results), sharex="col", sharey="row", squeeze=False)
    for (sweep, curves), area, clock in zip(results, *grid, strict=True):
        for form, points in curves.items():
            area.loglog(sweep.values, [point.luts for point in points], "o-", label=form)
            clock.semilogx(sweep.values, [point.mhz for point in points], "o-")
        area.set_title(sweep.title)
        clock.set_xlabel(sweep.parameter)
        clock.set_xticks(sweep.values, list(map(str, sweep.values)))
        clock.set_xticks([], minor=True)
        for axes in (area, clock):
            axes.grid(alpha=0.3)
    grid[0, 0].set_ylabel("xc7 LUTs")
    grid[1, 0].set(ylabel="ECP5 MHz", ylim=(0, None))
    grid[0, 0].legend()
    figure.savefig(PLOT, dpi=90)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    results = [(sweep, _measure(sweep)) for sweep in _sweeps(rng)]
    _plot(results)
    rows = [
        [
            f"{sweep.title}, {sweep.parameter}" * (value == sweep.values[0]),
            str(value),
            *(f"{point.luts:,}" for point in points),
            *(f"{point.mhz:.0f}" for point in points),
        ]
        for sweep, curves in results
        for value, *points in zip(sweep.values, *curves.values(), strict=True)
    ]
    header = [f"{form}, {unit}" for unit in ("xc7 LUTs", "ECP5 MHz") for form in FORMS]
    yield "scaling", Table(("sweep", "value", *header), rows, plain=True)
