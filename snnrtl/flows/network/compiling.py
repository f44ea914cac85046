"""`snnrtl compile`: the compiler's passes, the checks between them, and the folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snnrtl.compiler.buffer import buffer
from snnrtl.compiler.count_mode import on_counts, sized_for_peaks
from snnrtl.compiler.engines import choose_engines
from snnrtl.compiler.fixed_point import Precision
from snnrtl.compiler.folding import fold
from snnrtl.compiler.frontend.frameworks import Rules
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.integer_graph import IntegerGraph
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.interpret import random_stream, with_peaks
from snnrtl.compiler.layout import shortest
from snnrtl.compiler.place import place
from snnrtl.compiler.quantise import needs_peaks, quantise
from snnrtl.errors import SnnrtlError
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
from snnrtl.flows.network.importing import Trained, import_nir
from snnrtl.flows.network.mesh_picture import core_table
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.report import REPORT, LayerRow, layer_rows, layer_table, report_page
from snnrtl.flows.network.streams_page import STREAMS, streams_page
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array

CYCLES_TO_SIMULATE = 300_000
WEIGHT_BITS = (8, 10, 12, 14, 16)  # by default, the first that keeps the tolerance

Say = Callable[[str], None]


@dataclass(frozen=True)
class Compilation:
    folder: Path
    rules: Rules
    assumptions: Sequence[str]
    layers: Sequence[LayerRow]
    evidence: Evidence | None
    files: Sequence[str]
    checked: bool

    def as_record(self) -> dict[str, Any]:
        evidence = self.evidence
        return {
            "folder": str(self.folder),
            "files": list(self.files),
            "checked": self.checked,
            "rules": {**self.rules._asdict(), "options": self.rules.options},
            "assumptions": list(self.assumptions),
            "layers": layer_table(self.layers, evidence).as_records(),
            "comparisons": [each._asdict() for each in evidence.comparisons] if evidence else [],
            "verilog_samples": evidence.verilog_samples if evidence else 0,
        }


def compile_network(
    source: Path, folder: Path, options: Options, say: Say = lambda text: None
) -> Compilation:
    """`say` gets each finding as it comes, so that a failure follows all that led to it."""
    check_free(folder, options.name, [REPORT, STREAMS])
    trained = import_nir(source, options)
    say("\n  ".join([f"Rules: {trained.rules.options}", *trained.assumptions]))

    floats = fuse(_in_its_mode(trained))
    check = trained.found and Check(trained.found, trained.interface, floats)
    integers, interface, measured = _quantised(floats, trained, check, options, say)
    plan = choose_engines(integers.plainest_plan(), options.goal)
    plan = fold(plan, options.goal)
    plan = buffer(plan)
    plan = plan if options.mesh is None else place(plan, options.mesh_settings)

    rows, evidence = layer_rows(integers, plan, options), measured and measured.evidence
    _show_plan(plan, rows, evidence, say)
    if check and measured:
        try:
            check.verdict(measured, options.tolerance)
        except SnnrtlError:
            say("\n".join(measured.evidence.lines()))
            raise
    labels = [layer.origin.label for layer in integers.layers]
    compiled = Compiled(stored_design(plan, folder, options.name, labels), plan, interface)
    if check and evidence:
        _check_verilog(compiled, check.stream, max(row.cycles for row in rows), options, evidence)
        say("\n".join(evidence.lines()))
    report = report_page(compiled, trained, rows, evidence, check.stream if check else None)
    files = folder_files(compiled, {REPORT: report, STREAMS: streams_page(compiled)})
    write_folder(folder, options.name, files)
    return Compilation(
        folder,
        trained.rules,
        trained.assumptions,
        rows,
        evidence,
        list(files),
        not options.unchecked,
    )


def _in_its_mode(trained: Trained) -> FloatGraph:
    graph, interface = trained.graph, trained.interface
    return on_counts(graph, interface.steps or 1) if interface.mode == "count" else graph


def _quantised(
    floats: FloatGraph, trained: Trained, check: Check | None, options: Options, say: Say
) -> tuple[IntegerGraph, Interface, Measured | None]:
    """With the fewest bits that pass the check. The interface gains what the outputs are worth."""
    interface = trained.interface
    if check and interface.mode == "count":
        floats = sized_for_peaks(with_peaks(floats, check.stream), interface.steps or 1)
    elif needs_peaks(floats):
        floats = with_peaks(floats, check.stream if check else random_stream(interface))
    for bits in [options.weight_bits] if options.weight_bits else WEIGHT_BITS:
        precision = Precision(bits, options.state_bits, interface.largest_input, trained.horizon)
        integers = quantise(floats, precision)
        interface = _with_scales(trained.interface, integers)
        measured = check.measure(integers, interface) if check else None
        if not (check and measured and check.blames_rounding(measured, options.tolerance)):
            break
    for line in _choices(interface, None if options.weight_bits else bits):
        trained.assumptions.append(line)
        say(f"  {line}")
    return integers, interface, measured


def _with_scales(interface: Interface, integers: IntegerGraph) -> Interface:
    if integers.output.is_plain and all(each.are_spikes for each in interface.outputs):
        return interface
    first, *others = interface.outputs
    period = 1 if others else first.layout.channels
    scale, offset = (
        tuple(shortest(each, period).tolist())
        for each in (integers.output.unit, integers.output.offset)
    )
    return interface._replace(output_scale=scale, output_offset=offset)


def _choices(interface: Interface, chosen_bits: int | None) -> Iterator[str]:
    if chosen_bits and chosen_bits > WEIGHT_BITS[0]:
        yield f"weights have {chosen_bits} bits, since fewer lose too much (--weight-bits)"
    if len(interface.output_scale or ()) > 1:
        yield "the outputs' scales differ: apply them before you compare values on the port"


def _show_plan(
    plan: NetworkSpec, rows: Sequence[LayerRow], evidence: Evidence | None, say: Say
) -> None:
    say(layer_table(rows, evidence).as_text())
    if isinstance(plan, MeshNetworkSpec):
        say(core_table(plan).as_text())


def _check_verilog(
    compiled: Compiled, stream: Array, step_cycles: int, options: Options, evidence: Evidence
) -> None:
    steps = stream.shape[1]
    usual = max(1, CYCLES_TO_SIMULATE // (steps * step_cycles))
    samples = usual if options.verilog_samples is None else options.verilog_samples
    if samples:
        stream = stream[:samples]
        result = run(compiled.design, {"x": stream}, "verilator", inside=True)
        evidence.verilog_samples = len(stream)
        evidence.cycles_a_step = (result.cycles or 0) / (len(stream) * steps)
        evidence.link_flits = {k: n / (len(stream) * steps) for k, n in result.link_flits.items()}
