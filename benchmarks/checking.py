"""Transactions checked each second on the 16-input integrator, beside a stock cocotb-bus bench."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from snnrtl.flows.benches.cocotb_run import run_cocotb
from snnrtl.flows.bulk.harness import Harness
from snnrtl.flows.bulk.run import run
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.flows.reports.table import Table
from snnrtl.flows.simulators import SIMULATORS
from snnrtl.flows.simulators.base import Sources
from snnrtl.tb.common.arrays import Arrays

DESIGN = BLOCKS["integrator"].design()
COCOTB_TRANSACTIONS = 5_000
BULK_TRANSACTIONS = {"icarus": 30_000, "verilator": 500_000}
ROUNDS = 3


def draw(rng: np.random.Generator, transactions: int) -> Arrays:
    counts = rng.integers(0, 256, (transactions, 16), np.uint8)
    return {"counts": counts, "weights": rng.integers(-128, 128, 16)}


def cocotb_rate(test: str, rng: np.random.Generator, simulator: str, folder: Path) -> float:
    """Without cocotb's start-up."""
    arrays = draw(rng, COCOTB_TRANSACTIONS)
    np.savez(folder / "input.npz", counts=arrays["counts"], weights=arrays["weights"])
    built = SIMULATORS[simulator](Sources("integrator", {"dut.v": generate_verilog(DESIGN)}))
    variables = {"INPUT": "input.npz", "COCOTB_TEST_FILTER": f"{test}$"}
    if failure := run_cocotb(built, folder, "checking_benches", [test], variables):
        raise SystemExit(str(failure))
    return COCOTB_TRANSACTIONS / float((folder / "seconds").read_text())


def bulk_rate(rng: np.random.Generator, simulator: str, folder: Path) -> float:
    """All of `run`: checking the input, the model, the simulator and the comparison."""
    arrays = draw(rng, BULK_TRANSACTIONS[simulator])
    start = time.perf_counter()
    return run(DESIGN, arrays, simulator).transactions / (time.perf_counter() - start)


def bare_rate(rng: np.random.Generator, simulator: str, folder: Path) -> float:
    """The simulator alone, on prepared stimulus, with nothing checked."""
    harness, transactions = Harness(DESIGN, folder), BULK_TRANSACTIONS[simulator]
    batches = DESIGN.bench().from_arrays(draw(rng, transactions))
    beats = harness.write_stimulus(piece for batch in batches for piece in batch.pieces())
    built = harness.build(SIMULATORS[simulator], generate_verilog(DESIGN), None)
    start = time.perf_counter()
    harness.run(built, beats)
    return transactions / (time.perf_counter() - start)


BENCHES: dict[str, Callable[[np.random.Generator, str, Path], float]] = {
    "stock cocotb-bus": partial(cocotb_rate, "stock"),
    "our cocotb bench": partial(cocotb_rate, "ours"),
    "bulk path": bulk_rate,
    "bare simulator": bare_rate,
}


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    rows = []
    with TemporaryDirectory() as folder:
        for simulator in SIMULATORS:
            # Rounds take turns, so that a busy moment of the machine favours no bench.
            rounds = [
                [rate(rng, simulator, Path(folder)) for rate in BENCHES.values()]
                for _ in range(ROUNDS)
            ]
            rates = np.max(rounds, axis=0)
            for name, rate in zip(BENCHES, rates, strict=True):
                rows.append([simulator, name, f"{rate:,.0f}", f"{rate / rates[0]:.1f}"])
    yield "checking", Table(("simulator", "bench", "transactions a second", "times stock"), rows)
