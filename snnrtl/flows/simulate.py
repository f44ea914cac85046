"""Runs a block's whole bench against its Verilog."""

import hashlib
import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from snnrtl.errors import CheckError, InputError
from snnrtl.flows import icarus
from snnrtl.flows.catalog import Design
from snnrtl.flows.cocotb_run import Failure, run_cocotb
from snnrtl.flows.convert import generate_verilog
from snnrtl.flows.files import BUILD, fresh_folder
from snnrtl.flows.waves import PROBE_MODULE, Waves
from snnrtl.tb.common.traffic import list_tests
from snnrtl.tb.common.verdicts import REQUEST_VARIABLE, TALLY_FILE, Tally


@dataclass(frozen=True)
class Simulation:
    design: Design
    seed: int = 1
    tests: Sequence[str] = ()  # none means all
    waves: bool = False
    verilog: str | None = None  # in place of the block's own
    build: Path = BUILD

    @property
    def label(self) -> str:
        digest = hashlib.sha256(repr(self.design.spec).encode()).hexdigest()
        return self.design.config or f"custom-{digest[:8]}"

    @property
    def folder(self) -> Path:
        return self.build / "sim" / self.design.block.name / f"{self.label}-seed{self.seed}"

    @property
    def replay(self) -> list[str]:
        """The arguments that repeat this run, to the nanosecond, with waves."""
        config = self.design.config
        selection = ["--config", config] if config else self.design.options
        tests = [word for test in self.tests for word in ("--test", test)]
        return [
            "sim",
            self.design.block.name,
            *selection,
            *tests,
            "--seed",
            str(self.seed),
            "--waves",
        ]


@dataclass(frozen=True)
class Outcome:
    simulation: Simulation
    tallies: Sequence[Tally]
    failure: Failure | None
    waves: Waves | None

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def transactions(self) -> int:
        return sum(tally.transactions for tally in self.tallies)

    @property
    def beats(self) -> int:
        return sum(tally.beats for tally in self.tallies)

    def report(self, program: str) -> str:
        """What went wrong, and how to see it."""
        return f"{self.failure}\n  replay:   {shlex.join([program, *self.simulation.replay])}"


def simulate(simulation: Simulation) -> Outcome:
    design, name = simulation.design, simulation.design.block.name
    tests = _select_tests(simulation)
    with fresh_folder(simulation.folder) as folder:
        try:
            verilog = simulation.verilog or generate_verilog(design)
            (folder / f"{name}.v").write_text(verilog)
            sources, tops = [f"{name}.v"], [name]
            waves = Waves(design, folder, scope=name) if simulation.waves else None
            if waves:
                sources.append(waves.write_probe())
                tops.append(PROBE_MODULE)
            icarus.compile_design(folder, sources, tops)
        except CheckError as error:
            return Outcome(simulation, [], Failure(str(error)), None)
        request = {
            "bench": design.bench_module,
            "settings": design.spec.settings(),
            "seed": simulation.seed,
            "tests": tests,
        }
        variables = {REQUEST_VARIABLE: json.dumps(request)}
        failure = run_cocotb(folder, name, "snnrtl.tb.common.suite", tests, variables)
        tallies = _read_tallies(folder)
        if failure is None and len(tallies) != len(tests):
            failure = Failure("a test passed without reaching its final checks")
        if waves:
            waves.write_layout(verilog, failure.time_ns if failure else None)
    return Outcome(simulation, tallies, failure, waves)


def _select_tests(simulation: Simulation) -> list[str]:
    tests = list_tests(simulation.design.bench())
    for test in simulation.tests:
        if test not in tests:
            raise InputError(f"unknown test {test!r}; allowed: {', '.join(tests)}")
    return [test for test in tests if test in simulation.tests or not simulation.tests]


def _read_tallies(folder: Path) -> list[Tally]:
    path = folder / TALLY_FILE
    lines = path.read_text().splitlines() if path.exists() else []
    return [Tally(*json.loads(line)) for line in lines]
