"""The cost model against yosys and Verilator, on random networks."""

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.plan.goal import Goal
from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.process import in_parallel

sys.path.append(str(Path(__file__).absolute().parents[1] / "tests"))

SAMPLES = 16


class Case(NamedTuple):
    title: str
    family: str  # of networks, in tests/unfitted.py
    sizes: dict[str, Any]
    goal: Goal


CASES = (
    Case("three dense layers, 15 % active", "mlp", {"width": 256}, Goal()),
    Case("such layers at `--speed 3 --packing xc7`", "mlp", {"width": 128}, Goal(3, packing="xc7")),
    Case("two convolutions and pools, 15 % active", "conv_net", {"side": 20}, Goal()),
    Case("such layers at `--speed 0.2`", "conv_net", {"side": 16}, Goal(0.2)),
    Case(
        "such layers with no leak, 1 % active, on an event port",
        "conv_net",
        {"side": 32, "rate": 0.01, "leaks": False},
        Goal(input_stream="events"),
    ),
)


def _cell(estimated: float, measured: float) -> str:
    error = f"{100 * (estimated / measured - 1):+.0f} %" if measured else f"{estimated:+g}"
    return f"{measured:,.0f}, {error}"


def _row(case: Case, seed: int) -> list[str]:
    unfitted = import_module("unfitted")
    drawn = getattr(unfitted, case.family)(seed, samples=SAMPLES, **case.sizes)
    plan = drawn.planned(case.goal)
    found, area = plan.estimate.resources, unfitted.synthesised(plan)
    sizes = (_cell(getattr(found, key), getattr(area, key)) for key in ("luts", "ffs", "bram18"))
    cycles = _cell(plan.estimate.cycles, drawn.simulated_cycles(plan, "verilator"))
    return [case.title, *sizes, cycles]


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    seeds = rng.integers(1 << 30, size=len(CASES)).tolist()
    rows = list(in_parallel(lambda each: _row(*each), list(zip(CASES, seeds, strict=True))))
    yield "estimates", Table(("network", "LUTs", "FFs", "RAMB18", "cycles a step"), rows, True)
