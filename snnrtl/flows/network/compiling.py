"""`snnrtl compile`: the compiler's passes, the checks between them, and the folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from snnrtl.compiler.cost.estimate import Estimate
from snnrtl.compiler.count_mode import on_counts
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.plan.planner import Plan
from snnrtl.errors import CheckError, SnnrtlError
from snnrtl.flows.bulk.run import run
from snnrtl.flows.network.checking import Check, Measured
from snnrtl.flows.network.evidence import Evidence
from snnrtl.flows.network.folder import (
    Compiled,
    check_free,
    folder_files,
    stored_design,
    write_folder,
)
from snnrtl.flows.network.mesh_picture import core_table
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.planning import Planning
from snnrtl.flows.network.quantising import quantised
from snnrtl.flows.network.report import REPORT, LayerRow, layer_rows, layer_table, report_page
from snnrtl.flows.network.streams_page import STREAMS, streams_page
from snnrtl.flows.network.trained import Trained
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.tb.common.arrays import Array

CYCLES_TO_SIMULATE, LUTS_TO_SIMULATE = 300_000, 10_000  # a larger design gets fewer cycles
_MOST_PLANS = 4

Say = Callable[[str], None]


@dataclass(frozen=True)
class Compilation:
    folder: Path
    rules: Mapping[str, object]
    assumptions: Sequence[str]
    layers: Sequence[LayerRow]
    estimate: Estimate
    evidence: Evidence | None
    files: Sequence[str]
    checked: bool

    def as_record(self) -> dict[str, Any]:
        evidence = self.evidence
        return {
            "folder": str(self.folder),
            "files": list(self.files),
            "checked": self.checked,
            "rules": dict(self.rules),
            "assumptions": list(self.assumptions),
            "layers": layer_table(self.layers, evidence).as_records(),
            "estimate": self.estimate.as_record(),
            "comparisons": [each._asdict() for each in evidence.comparisons] if evidence else [],
            "verilog_samples": evidence.verilog_samples if evidence else 0,
            "figures": evidence.figures.as_record() if evidence else None,
        }


def compile_network(
    front_end: Callable[[Options], Trained],
    folder: Path,
    options: Options,
    say: Say = lambda text: None,
) -> Compilation:
    """`say` gets each finding as it comes, so that a failure follows all that led to it."""
    check_free(folder, options.name, [REPORT, STREAMS])
    trained = front_end(options)
    say("\n  ".join([f"Rules: {trained.rules['options']}", *trained.assumptions]))

    floats = trained.graph
    floats = on_counts(floats, trained.interface.steps or 1) if options.mode == "count" else floats
    floats = fuse(floats)
    check = Check(trained, floats) if trained.reference else None
    integers, interface, measured, choices = quantised(floats, trained, check, options)
    say("\n".join(f"  {line}" for line in choices))
    trained.assumptions.extend(choices)
    stream, evidence = (measured.stream, measured.evidence) if measured else (None, None)
    planning = Planning(integers.plainest_plan(), stream, options, interface.time_step is not None)

    # Only a design that the Verilog shows to miss `--cycles` is planned again, with more margin.
    for _ in range(_MOST_PLANS):
        plan = planning.plan()
        rows = layer_rows(integers, plan.network, plan.estimate, options.area)
        _show_plan(plan, rows, evidence, say)
        if check and measured:
            _judge(check, measured, options, say)
        design = stored_design(plan.network, folder, options.name)
        compiled = Compiled(design, plan.network, interface)
        if stream is None or evidence is None:
            break
        work = plan.estimate.cycles * max(1, plan.estimate.resources.luts / LUTS_TO_SIMULATE)
        _check_verilog(compiled, stream, ceil(work), options, evidence)
        say("\n".join(evidence.lines()))
        if not planning.is_too_slow(plan, evidence.verilog_samples, evidence.cycles_a_step):
            break
        say(f"that is too slow for --cycles {options.cycles}, so the hardware is planned again")
    else:
        raise CheckError(f"no plan kept to {options.cycles} cycles a step; raise --cycles")
    trained.assumptions.extend(plan.remarks)
    report = report_page(compiled, trained, rows, plan.estimate, evidence, stream)
    files = folder_files(compiled, {REPORT: report, STREAMS: streams_page(compiled)})
    write_folder(folder, options.name, files)
    return Compilation(
        folder,
        trained.rules,
        trained.assumptions,
        rows,
        plan.estimate,
        evidence,
        list(files),
        not options.unchecked,
    )


def _show_plan(plan: Plan, rows: Sequence[LayerRow], evidence: Evidence | None, say: Say) -> None:
    say(layer_table(rows, evidence).as_text())
    if isinstance(plan.network, MeshNetworkSpec):
        say(core_table(plan.network).as_text())
    say("\n  ".join([plan.estimate.describe(), *plan.remarks]))


def _judge(check: Check, measured: Measured, options: Options, say: Say) -> None:
    try:
        check.verdict(measured, options.tolerance)
    except SnnrtlError:
        say("\n".join(measured.evidence.lines()))
        raise


def _check_verilog(
    compiled: Compiled, stream: Array, step_work: int, options: Options, evidence: Evidence
) -> None:
    steps = stream.shape[1] * compiled.interface.repeats
    usual = max(1, CYCLES_TO_SIMULATE // (steps * step_work))
    samples = usual if options.verilog_samples is None else options.verilog_samples
    if samples:
        stream = stream[:samples]
        result = run(compiled.design, {"x": stream}, "verilator", inside=True)
        evidence.verilog_samples = len(stream)
        evidence.figures = evidence.figures.with_readings([result.meters])
        evidence.cycles_a_step = (result.cycles or 0) / (len(stream) * steps)
        evidence.link_flits = {k: n / (len(stream) * steps) for k, n in result.link_flits.items()}
