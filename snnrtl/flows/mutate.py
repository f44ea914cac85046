"""Grades a bench: how many faults planted in the netlist does it catch?

A mutant first meets the bench's stimulus on the bulk path, which is quick; then the whole cocotb
bench, with its stalls and resets; and last an equivalence check.
"""

from collections.abc import Iterator
from enum import Enum
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from snnrtl.errors import CheckError
from snnrtl.flows.bulk import Harness
from snnrtl.flows.bulk_check import Workload
from snnrtl.flows.catalog import Block, Design
from snnrtl.flows.files import BUILD
from snnrtl.flows.model_checker import Verdict
from snnrtl.flows.mutants import Mutant, Netlist
from snnrtl.flows.simulate import Simulation, run_bench
from snnrtl.flows.simulators.base import Sources
from snnrtl.flows.simulators.verilator import Verilator
from snnrtl.tb.common.batch import Batch, batch_of
from snnrtl.tb.common.bench import BlockBench

FOLDER = BUILD / "mutate"
LEAST_KILLED = 0.99
BENCH_SEED = 1


class Fate(Enum):
    KILLED = "killed"
    EQUIVALENT = "equivalent"
    SURVIVED = "survived"


class Graded(NamedTuple):
    block: str
    fate: Fate
    reason: str
    mutant: str


def shares(block: Block, count: int) -> Iterator[tuple[Design, int]]:
    """The block's mutants, spread evenly over its graded configurations."""
    for n, config in enumerate(block.graded):
        if share := (count + n) // len(block.graded):
            yield block.design(config), share


def directed_batches(bench: BlockBench[Any]) -> Iterator[Batch]:
    """What the bench's directed tests send."""
    for name, stimulus in bench.directed().items():
        for _, burst in groupby(stimulus(Random(f"{BENCH_SEED} {name}")), attrgetter("port")):
            transactions = list(burst)
            yield batch_of([each.beats for each in transactions], transactions[0].port)


class Trial:
    """The mutants of one design, built once."""

    def __init__(self, design: Design, count: int, seed: int, parent: Path) -> None:
        self.design, name = design, design.block.name
        self.folder = parent / f"{name}-{design.config}"
        self.folder.mkdir()
        self.netlist = Netlist(design, self.folder, count, seed)
        verilog, bench = self.netlist.all_in_one(), design.bench()
        self.workload = Workload(bench, lambda: directed_batches(bench))
        harness = Harness(design, self.folder)
        self.beats = harness.write_stimulus(self.workload.pieces())
        self.bulk = harness.build(Verilator, verilog, None)
        self.cocotb = Verilator(Sources(name, {"mutants.v": verilog}))
        if complaint := self._complaint(0):
            raise CheckError(f"{name} fails before any mutant is switched on: {complaint}")

    def grade(self, mutant: Mutant) -> Graded:
        if reason := self._complaint(mutant.number):
            fate = Fate.KILLED
        else:
            fate, reason = {
                Verdict.NEVER: (Fate.EQUIVALENT, "no traffic can tell it from the original"),
                Verdict.HAPPENS: (Fate.SURVIVED, "some traffic tells it apart; the bench does not"),
                Verdict.UNDECIDED: (Fate.SURVIVED, "the equivalence check ran out of time"),
            }[self.netlist.can_differ(mutant)]
        place = mutant.describe(self.netlist.source.splitlines())
        return Graded(
            self.design.block.name, fate, reason, f"{self.folder.name} #{mutant.number}: {place}"
        )

    def _complaint(self, number: int) -> str | None:
        switch = [f"+mutant={number}"]
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "stimulus.bin").symlink_to((self.folder / "stimulus.bin").absolute())
            harness = Harness(self.design, folder)
            ending = harness.run(self.bulk, self.beats, switch)
            if self.workload.first_fault(harness.read_responses(), ending):
                return "directed stimulus, on the bulk path"
            _, failure = run_bench(Simulation(self.design, BENCH_SEED), self.cocotb, folder, switch)
        if failure and not failure.test:
            raise CheckError(f"the bench could not judge mutant {number}: {failure}")
        return failure and f"test {failure.test}"
