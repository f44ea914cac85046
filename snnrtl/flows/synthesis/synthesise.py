"""One design on one target: map it, then route it and check it side by side."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from pathlib import Path
from statistics import median
from typing import Any

from snnrtl.errors import CheckError, InputError
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.conversion.board import chip_module
from snnrtl.flows.conversion.convert import generate_verilog, memory_files, split_verilog
from snnrtl.flows.design import Design
from snnrtl.flows.simulators import find_simulator
from snnrtl.flows.synthesis.area import Area
from snnrtl.flows.synthesis.cell_models import with_models
from snnrtl.flows.synthesis.devices import Device
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.route import Routed, choose_device, route
from snnrtl.flows.synthesis.targets import Target
from snnrtl.flows.system.files import BUILD, RESULT, fresh_folder, write_texts
from snnrtl.flows.system.process import in_parallel
from snnrtl.progress import progress_bar
from snnrtl.spec.values import span, whole
from snnrtl.tb.families.networks import NetworkBench

MOST_SEEDS = 100
MOST_CELLS_FOR_ICARUS = 2000  # beyond them, Verilator makes up for the time that it takes to build
# A network's bench takes time in proportion to its cells times its longest step's cycles.
MOST_WORK_FOR_THE_BENCH, MOST_WORK_FOR_ONE_TEST = 4 * 10**7, 4 * 10**9
ONE_TEST = "examples"


@dataclass(frozen=True)
class Synthesis:
    design: Design
    target: Target
    bare: bool = False
    seeds: int = 3  # of place and route
    check: bool = True
    simulator: str | None = None  # by default, by the size of the netlist
    build: Path = BUILD
    device: Device | None = None  # that it must fit

    @property
    def folder(self) -> Path:
        chip = getattr(self.design.spec, "chip", None) if self.design.stored else None
        label = self.design.label if chip is None else f"{self.design.label}-chip{chip}"
        where = self.device.name if self.device else self.target.name
        name = f"{label}-{where}" + "-bare" * self.bare
        return self.build / "synth" / self.design.block.name / name


@dataclass(frozen=True)
class Report:
    area: Area
    routes: Sequence[Routed] = ()
    transactions: int | None = None  # that the bench checked on the netlist

    @property
    def fmax_mhz(self) -> float | None:
        return round(median(each.fmax_mhz for each in self.routes), 1) if self.routes else None


def as_record(job: Synthesis, report: Report) -> dict[str, Any]:
    record = {
        "block": job.design.block.name,
        "parameters": {} if job.design.stored else job.design.spec.settings(),
        "target": job.target.name,
        "bare": job.bare,
        **report.area._asdict(),
        "transactions": report.transactions,
    }
    if device := job.device:
        fits = not device.lacking(report.area)
        record |= {"device": device.name, "available": device.holds, "fits": fits}
    if report.routes:
        record["fmax_mhz"] = report.fmax_mhz
        record["fmax_mhz_by_seed"] = [round(each.fmax_mhz, 1) for each in report.routes]
        record["device"] = report.routes[0].device
    return record


def one_chip(design: Design, chip: int | None) -> Design:
    """A board is no one netlist."""
    spec, stored = design.board, design.stored
    if not spec:
        if chip:
            raise InputError("--chip is for a mesh that was compiled with --chips")
        return design
    if chip is None:
        raise InputError(f"there are {spec.grid.chips} chips; choose one with --chip N, from 0")
    stored = stored and stored._replace(module=chip_module(stored.module, chip))
    return Design(design.block, spec.one_chip(chip), stored)


def synthesise(job: Synthesis) -> Report:
    whole("seeds", job.seeds, span(0, MOST_SEEDS))
    find_simulator("icarus" if job.simulator is None else job.simulator)
    for layer in getattr(job.design.spec, "layers", ()):
        if (packing := getattr(layer, "packing", "none")) not in ("none", job.target.name):
            raise InputError(
                f"its layers are packed for {packing}, whose cells {job.target.name} lacks; "
                "compile again without --packing"
            )
    with fresh_folder(job.folder) as folder:
        return _synthesise_in(folder, job)


def _synthesise_in(folder: Path, job: Synthesis) -> Report:
    name, router = job.design.module, job.target.router
    if job.bare:
        top = f"{name}_datapath"
        verilog, shell = split_verilog(job.design, top)
    else:
        top, verilog, shell = name, generate_verilog(job.design), ""
    netlist = Mapped(verilog, top, job.target, memory_files(job.design))
    steps: list[Callable[[], Any]] = [partial(_check, job, netlist, verilog, shell)]
    if job.device and job.device.lacking(netlist.area):
        steps = [lambda: None]
    elif router and job.seeds:
        device = job.device or choose_device(netlist)
        steps += [partial(route, netlist, router, device, seed + 1) for seed in range(job.seeds)]
    shutil.copy(netlist.folder / "design.v", folder / f"{top}.v")
    shutil.copy(netlist.folder / "netlist.v", folder)
    write_texts(folder, memory_files(job.design))
    transactions, *routes = progress_bar(len(steps), "checks and routes", in_parallel(call, steps))
    for seed, each in enumerate(routes, 1):
        shutil.copy(each.log, folder / f"nextpnr-seed{seed}.log")
    report = Report(netlist.area, routes, transactions)
    write_texts(folder, {RESULT: json.dumps(as_record(job, report), indent=1)})
    return report


def _is_one_chip(job: Synthesis) -> bool:
    """It has no bench, which could not stand in for the other end of its links."""
    return any(pin.is_input for pin in job.design.spec.pins.values())


def netlist_tests(job: Synthesis, area: Area) -> Sequence[str] | None:
    """None at all for a netlist that would take hours. An empty list is the whole bench."""
    if job.simulator or _is_one_chip(job):
        return ()
    if not isinstance(bench := job.design.bench(), NetworkBench):
        return ()
    work = sum(area.cells.values()) * bench.tested_step_cycles
    return None if work > MOST_WORK_FOR_ONE_TEST else [ONE_TEST] * (work > MOST_WORK_FOR_THE_BENCH)


def _check(job: Synthesis, netlist: Mapped, verilog: str, shell: str) -> int | None:
    if not job.check or _is_one_chip(job):
        return None
    if (tests := netlist_tests(job, netlist.area)) is None:
        return None
    if netlist.area.bram18 and not job.target.models_block_ram:
        netlist = Mapped(
            verilog, netlist.top, job.target, memory_files(job.design), block_ram=False
        )
    is_large = sum(netlist.area.cells.values()) > MOST_CELLS_FOR_ICARUS and not job.design.board
    simulator = job.simulator or ("verilator" if is_large else "icarus")
    simulation = Simulation(job.design, tests=tests, simulator=simulator, build=job.folder)
    outcome = simulate(replace(simulation, verilog=shell + with_models(netlist), is_netlist=True))
    if outcome.failure:
        raise CheckError(
            f"the netlist fails the bench: {outcome.failure}\n  its files: {simulation.folder}"
        )
    return outcome.transactions
