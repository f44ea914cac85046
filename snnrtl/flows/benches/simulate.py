"""Runs a block's whole bench against its Verilog, or against a user's."""

import json
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from snnrtl.errors import CheckError, InputError
from snnrtl.flows.benches.cocotb_run import QUICK_START, Failure, run_cocotb
from snnrtl.flows.benches.user_rtl import UserRtl, check_ports
from snnrtl.flows.conversion.convert import generate_verilog, memory_files, with_cell_models
from snnrtl.flows.conversion.link_pair import with_far_end
from snnrtl.flows.design import Design
from snnrtl.flows.simulators import find_simulator
from snnrtl.flows.simulators.base import CompileError, PortShape, Simulator, Sources, blaming_edits
from snnrtl.flows.simulators.icarus import Icarus
from snnrtl.flows.simulators.waves import Waves
from snnrtl.flows.system.files import BUILD, fresh_folder
from snnrtl.spec.network import FLAGS
from snnrtl.spec.values import span, whole
from snnrtl.tb.common.traffic import list_tests
from snnrtl.tb.common.verdicts import (
    PATIENCE_CYCLES,
    REQUEST_FILE,
    TALLY_FILE,
    Request,
    Tally,
    cocotb_name,
)

SEEDS = span(-(2**63), 2**63)


@dataclass(frozen=True)
class Simulation:
    design: Design
    seed: int = 1
    tests: Sequence[str] = ()  # none means all
    waves: bool = False
    simulator: str = "icarus"
    rtl: UserRtl | None = None
    verilog: str | None = None  # held to the same rules as the block's own, in its place
    coverage: bool = False
    seeds: int = 1  # this many, from `seed` on, in one process
    build: Path = BUILD
    # A network's inner streams are checked on Icarus, so they must be there. A netlist has none.
    is_netlist: bool = False

    @property
    def label(self) -> str:
        return self.design.label

    @property
    def folder(self) -> Path:
        name = f"{self.label}-{self.simulator}-seed{self.seed}"
        name += "-rtl" * bool(self.rtl) + "-waves" * self.waves
        return self.build / "sim" / self.design.block.name / name

    @property
    def replay(self) -> list[str]:
        """The arguments that repeat this run, to the nanosecond, with waves."""
        return [
            *("sim", *self.design.arguments),
            *(self.rtl.options if self.rtl else []),
            *(["--simulator", self.simulator] if self.simulator != "icarus" else []),
            *(word for test in self.tests for word in ("--test", test)),
            *("--seed", str(self.seed), "--waves"),
        ]


@dataclass(frozen=True)
class Outcome:
    simulation: Simulation
    tallies: Sequence[Tally]
    failure: Failure | None
    waves: Waves | None = None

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
        assert self.failure
        arguments = self.failure.replay or shlex.join(self.simulation.replay)
        return f"{self.failure}\n  replay:   {shlex.quote(program)} {arguments}"


def simulate(simulation: Simulation) -> Outcome:
    design, rtl = simulation.design, simulation.rtl
    simulator = find_simulator(simulation.simulator)
    if design.board and simulation.simulator != "icarus":
        raise InputError("under cocotb, only Icarus can run several clocks; leave out --simulator")
    if rtl and any(pin.is_input for pin in design.spec.pins.values()):
        raise InputError("your design would have no other end to talk to; set loopback=true")
    whole("seed", simulation.seed, SEEDS)
    top = rtl.top if rtl else design.module
    with fresh_folder(simulation.folder) as folder:
        waves = Waves(design, folder, top, simulator) if simulation.waves else None
        probe = waves.probe() if waves else None
        sources = Sources(top, {}, probe=probe, coverage=simulation.coverage)
        verilog = ""
        if rtl:
            built = _build_user_rtl(design, rtl, simulator, sources)
            rtl.copy_memory_files(folder)
        else:
            try:
                verilog = with_cell_models(simulation.verilog or generate_verilog(design))
                verilog = with_far_end(design, verilog)
                (folder / f"{top}.v").write_text(verilog)
                memories = memory_files(design)
                sources = sources._replace(probe=waves.probe(verilog) if waves else None)
                with blaming_edits(design):
                    built = simulator(sources._replace(texts={f"{top}.v": verilog} | memories))
            except CheckError as error:
                return Outcome(simulation, [], Failure(str(error)))
        tallies, failure = run_bench(simulation, built, folder)
        if waves:
            waves.write_layout(verilog, failure.time_ns if failure else None, str(failure))
    return Outcome(simulation, tallies, failure, waves)


def run_bench(
    simulation: Simulation, built: Simulator, folder: Path, plusargs: Sequence[str] = ()
) -> tuple[list[Tally], Failure | None]:
    design, rtl = simulation.design, simulation.rtl
    bench = design.bench()
    if rtl:
        bench.is_format_1 |= _has_no_flags(design, built.ports())
    tests = simulation.tests or list_tests(bench)
    request = Request(
        design.bench_module,
        design.spec.settings(),
        list(range(simulation.seed, simulation.seed + simulation.seeds)),
        tests,
        foreign=rtl is not None,
        patience=(rtl and rtl.patience) or PATIENCE_CYCLES,
        coverage=simulation.coverage,
        labels=design.labels,
    )
    names = [cocotb_name(test, seed, request) for seed in request.seeds for test in tests]
    (folder / REQUEST_FILE).write_text(json.dumps(request))
    inside = isinstance(built, Icarus) and not (rtl or simulation.is_netlist)
    plusargs = [*plusargs, *["+format1"] * bench.is_format_1, *["+inside"] * inside]
    failure = run_cocotb(
        built, folder, "snnrtl.tb.common.suite", names, QUICK_START, plusargs, simulation.seed
    )
    path = folder / TALLY_FILE
    lines = path.read_text().splitlines() if path.exists() else []
    if failure is None and len(lines) != len(names):
        failure = Failure("a test passed without reaching its final checks")
    return [Tally(*json.loads(line)) for line in lines], failure


def _has_no_flags(design: Design, ports: Collection[str]) -> bool:
    """A user's network may keep to the contract of format 1."""
    return FLAGS.keys() <= design.spec.pins.keys() and FLAGS.keys().isdisjoint(ports)


def _build_user_rtl(
    design: Design, rtl: UserRtl, simulator: type[Simulator], sources: Sources
) -> Simulator:
    sources = sources._replace(
        files=[path.absolute() for path in rtl.files],
        include_folders=[path.absolute() for path in rtl.include_folders],
    )
    try:
        # The probe reads the ports, so it must wait until they are known to be right.
        plain = simulator(sources._replace(probe=None))
        ports = dict(plain.ports())
        if _has_no_flags(design, ports):
            ports |= dict.fromkeys(FLAGS, PortShape("output", 1))
        check_ports(design, rtl.top, ports)
        return simulator(sources) if sources.probe else plain
    except CompileError as error:
        raise InputError(str(error)) from None
