"""Every configuration, and random ones, over many seeds; with lint and coverage."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from snnrtl.flows.benches.cocotb_run import Failure
from snnrtl.flows.benches.coverage import Coverage, functional_coverage, line_coverage, merged
from snnrtl.flows.benches.draws import random_design
from snnrtl.flows.benches.oversized import check_oversized
from snnrtl.flows.benches.simulate import Outcome, Simulation, simulate
from snnrtl.flows.benches.sizes import Reach, reach
from snnrtl.flows.bulk.soak import Soak
from snnrtl.flows.conversion.convert import chips_of, generate_verilog, with_cell_models
from snnrtl.flows.design import Block
from snnrtl.flows.simulators.verilator import lint
from snnrtl.flows.system.by_products import discard
from snnrtl.flows.system.files import BUILD
from snnrtl.flows.system.names import block_word
from snnrtl.flows.system.process import in_parallel
from snnrtl.progress import progress_bar
from snnrtl.tb.common.traffic import RANDOM_TESTS
from snnrtl.tb.common.verdicts import Tally

FOLDER = BUILD / "regress"
LEAST_FUNCTIONAL_COVERAGE = 1.0
LEAST_LINE_COVERAGE = 0.95
RANDOM_DESIGNS_ON_FIRST_SEED = 3
SEEDS_A_PROCESS = 10  # starting cocotb costs as much as one seed's tests
# Later random designs trade depth for number.
SHORT_TESTS = ("corners", "throughput", "random_jittery_source_jittery_sink", "reset_while_stalled")
NOTHING = Coverage(0, ())


@dataclass
class BlockResult:
    block: Block
    outcomes: list[Outcome] = field(default_factory=list)
    functional: Coverage = NOTHING
    lines: Coverage = NOTHING

    @property
    def shortfalls(self) -> dict[str, str | None]:
        """For each kind of coverage, what is wrong with it, if anything."""
        goals = {
            "functional_coverage": (self.functional, LEAST_FUNCTIONAL_COVERAGE),
            "line_coverage": (self.lines, LEAST_LINE_COVERAGE),
        }
        return {
            name: f"{name} is {got.fraction:.1%}, below {least:.0%}"
            if got.fraction < least
            else None
            for name, (got, least) in goals.items()
        }

    @property
    def failures(self) -> int:
        failed = sum(not outcome.passed for outcome in self.outcomes)
        return failed + sum(map(bool, self.shortfalls.values()))

    @property
    def tests(self) -> int:
        ran = sum(len(outcome.tallies) + (not outcome.passed) for outcome in self.outcomes)
        return ran + len(self.shortfalls)


def plan_runs(block: Block, seeds: range, simulator: str) -> Iterator[Simulation]:
    """Directed tests barely depend on the seed, so a design gets them once."""
    named = [block.design(config) for config in block.configs]
    template = Simulation(named[0], seeds[0], simulator=simulator, coverage=True, build=FOLDER)
    for design in named:
        # Verilator is the second opinion, and the source of line coverage.
        for engine in dict.fromkeys((simulator, "verilator")):
            yield replace(template, design=design, simulator=engine)
        later, varying = seeds[1:], (*RANDOM_TESTS, *design.bench().own_tests())
        for first in later[::SEEDS_A_PROCESS]:
            count = min(SEEDS_A_PROCESS, later.stop - first)
            yield replace(
                template, design=design, seed=first, seeds=count, tests=varying, coverage=False
            )
    for seed in seeds:
        draws = range(RANDOM_DESIGNS_ON_FIRST_SEED if seed == seeds[0] else 1)
        for design in dict.fromkeys(random_design(block, seed, number) for number in draws):
            if design not in named:
                tests = () if seed == seeds[0] else SHORT_TESTS
                yield replace(template, design=design, seed=seed, tests=tests, coverage=False)


def regress(blocks: Sequence[Block], seeds: range, simulator: str = "icarus") -> list[BlockResult]:
    runs = [run for block in blocks for run in plan_runs(block, seeds, simulator)]
    runs.sort(key=lambda run: run.seed)
    results = {block.name: BlockResult(block) for block in blocks}
    for outcome, lines in progress_bar(len(runs), "runs", in_parallel(check, runs)):
        result = results[outcome.simulation.design.block.name]
        result.outcomes.append(outcome)
        result.lines = merged([result.lines, lines])
    for result in results.values():
        tallies = (tally for outcome in result.outcomes for tally in outcome.tallies)
        samples = {(tally.test, tuple(bins)) for tally in tallies for bins in tally.samples}
        result.functional = functional_coverage(result.block, sorted(samples))
    return list(results.values())


def _replayable(failed: Outcome) -> Outcome:
    """The failing seed by itself, as its replay command will run it."""
    together = failed.simulation
    seed = together.seed + len(failed.tallies) // len(together.tests)
    alone = simulate(replace(together, seed=seed, seeds=1))
    if alone.passed:
        message = f"only after seeds {together.seed} to {seed - 1} in one process: {failed.failure}"
        return replace(alone, failure=Failure(message), tallies=failed.tallies)
    earlier = [tally for tally in failed.tallies if tally.seed != seed]
    return replace(alone, tallies=[*earlier, *alone.tallies])


def _seed_again(run: Simulation) -> str:
    return f"regress {block_word(run.design.block.name)} --seed {run.seed} --seeds 1"


def _soaked(outcome: Outcome) -> Outcome:
    design, seed = outcome.simulation.design, outcome.simulation.seed
    with TemporaryDirectory() as folder:
        soak = Soak(design, with_cell_models(generate_verilog(design)), Path(folder), seed)
        if finding := soak.finding(Path(folder)):
            replay = _seed_again(outcome.simulation)
            return replace(outcome, failure=Failure(f"the soak: {finding}", replay=replay))
    tally = Tally("soak", seed, soak.workload.prediction.transactions, soak.beats, 0, 0, None, [])
    return replace(outcome, tallies=[*outcome.tallies, tally])


def _linted(outcome: Outcome) -> Outcome:
    """Of a board, each chip: the model around them is for simulation only."""
    whole = outcome.simulation.design
    for design in chips_of(whole) or [whole]:
        name = design.block.name
        if warnings := lint(with_cell_models(generate_verilog(design)), name):
            writing = shlex.join(["verilog", block_word(name), *design.options, "-o", "build"])
            replay = f"{writing} && verilator --lint-only -Wall build/{name}.v"
            return replace(outcome, failure=Failure(f"verilator -Wall:\n{warnings}", replay=replay))
    return outcome


def check(simulation: Simulation) -> tuple[Outcome, Coverage]:
    """One run of a regression: the bench, then lint; with Verilator, the soak and its lines."""
    extent, lines = reach(simulation.design), NOTHING
    if extent == Reach.SIMULATED:
        outcome = simulate(simulation)
    else:
        outcome = check_oversized(simulation, _seed_again(simulation))
    if not outcome.passed and simulation.seeds > 1:
        outcome = _replayable(outcome)
    is_a_later_seed = set(RANDOM_TESTS) <= set(simulation.tests)
    if outcome.passed and not is_a_later_seed and extent != Reach.MODELLED:
        outcome = _linted(outcome)
    if outcome.passed and simulation.coverage and simulation.simulator == "verilator":
        outcome = (
            _soaked(outcome)
            if simulation.design.config in simulation.design.block.graded
            else outcome
        )
    if outcome.passed and extent == Reach.SIMULATED:
        if simulation.coverage and simulation.simulator == "verilator":
            lines = line_coverage(simulation.folder, simulation.label)
        discard(simulation.folder)
    return outcome, lines
