"""Grades a bench: how many faults planted in the netlist does it catch?

A mutant first meets the soak, which is quick; then the whole cocotb bench, with its stream checks
and resets; and last an equivalence check.
"""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from snnrtl.errors import CheckError
from snnrtl.flows.benches.simulate import Simulation, run_bench
from snnrtl.flows.bulk.soak import Soak
from snnrtl.flows.design import Block, Design
from snnrtl.flows.formal.model_checker import Verdict
from snnrtl.flows.formal.mutants import Mutant, Netlist
from snnrtl.flows.simulators.base import Sources
from snnrtl.flows.simulators.verilator import Verilator
from snnrtl.flows.system.files import BUILD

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


class Trial:
    """The mutants of one design, built once."""

    def __init__(self, design: Design, count: int, seed: int, parent: Path) -> None:
        self.design, name = design, design.block.name
        self.folder = parent / f"{name}-{design.config}"
        self.folder.mkdir()
        self.netlist = Netlist(design, self.folder, count, seed)
        verilog = self.netlist.all_in_one()
        self.soak = Soak(design, verilog, self.folder, BENCH_SEED)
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
            if finding := self.soak.finding(folder, *switch, explained=not number):
                return "the soak" if number else f"the soak: {finding}"
            _, failure = run_bench(Simulation(self.design, BENCH_SEED), self.cocotb, folder, switch)
        if failure and not failure.test:
            raise CheckError(f"the bench could not judge mutant {number}: {failure}")
        return failure and f"test {failure.test}"
