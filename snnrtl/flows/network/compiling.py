"""`snnrtl compile`: the compiler's passes, the checks between them, and the folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snnrtl.compiler.count_mode import on_counts, sized_for
from snnrtl.compiler.fixed_point import Precision, shortest
from snnrtl.compiler.frontend.dynamics import FloatLayer, apply_rules, describe_time_constants
from snnrtl.compiler.frontend.frameworks import Rules
from snnrtl.compiler.frontend.normalise import normalise
from snnrtl.compiler.frontend.read import read
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.quantise import IntegerLayer, quantise
from snnrtl.compiler.reach import HORIZON, check_alive, check_time_step
from snnrtl.compiler.schedule import schedule
from snnrtl.errors import InputError, SnnrtlError
from snnrtl.flows.bulk.run import run
from snnrtl.flows.network.check_data import plain_interface, read_check
from snnrtl.flows.network.checking import Check, find_network
from snnrtl.flows.network.evidence import Evidence
from snnrtl.flows.network.folder import (
    LAYERS,
    MANIFEST,
    Compiled,
    check_free,
    folder_texts,
    stored_design,
    write_folder,
)
from snnrtl.flows.network.mesh_picture import core_table
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.report import REPORT, LayerRow, layer_table, report_page, with_area
from snnrtl.flows.network.streams_page import STREAMS, streams_page
from snnrtl.flows.system.process import in_parallel
from snnrtl.progress import progress_bar
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array

CYCLES_TO_SIMULATE = 300_000
WEIGHT_BITS = (8, 10, 12, 14, 16)  # by default, the first that keeps the tolerance
_ROOM = 2  # a state is sized for this many times the check data's steps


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
    source: Path, folder: Path, options: Options, say: Callable[[str], None] = lambda text: None
) -> Compilation:
    """`say` gets each finding as it comes, so that a failure follows all that led to it."""
    check_free(
        folder,
        options.name,
        [MANIFEST, LAYERS, f"{options.name}.v", f"{options.name}.core", REPORT, STREAMS],
    )
    stages, assumptions = normalise(read(source))
    readings, hints = read_check(stages, options), options.hints
    found = find_network(hints, stages, readings) if readings else None
    interface = found.data.interface if found else plain_interface(stages, options)
    rules = found.rules if found else hints.rules()
    floats = found.layers if found else apply_rules(stages, rules)
    steps = max(interface.steps or 0, found.data.x.shape[1] if found else 0)
    horizon = max(HORIZON, _ROOM * steps)
    check_alive(floats, interface.max_input, horizon, rules.dt)
    if not options.dt and not (found and found.data.framework):
        check_time_step(floats, horizon, rules.dt)
    assumptions += [*rules.describe(), *describe_time_constants(floats)]
    assumptions += _of_interface(interface, horizon)
    say("\n  ".join([f"Rules: {rules.options}", *assumptions]))

    if interface.mode == "count":
        floats = on_counts(floats, interface.steps or 1)
    check = Check(found, floats) if found else None
    if check and interface.mode == "count":
        floats = sized_for(floats, check.largest)
    for bits in [options.weight_bits] if options.weight_bits else WEIGHT_BITS:
        precision = Precision(bits, options.state_bits, interface.largest_input, horizon)
        integers, interface = _integers(floats, interface, precision)
        measured = check.measure(integers, interface) if check else None
        if not (check and measured and check.blames_rounding(measured, options.tolerance)):
            break
    for line in _choices(interface, None if options.weight_bits else bits):
        assumptions.append(line)
        say(f"  {line}")
    evidence = measured.evidence if measured else None
    specs = [layer.spec for layer in integers]
    scheduled = schedule(specs, options.speed, interface.mode == "count", options.packing)
    spec = NetworkSpec(layers=tuple(each.spec for each in scheduled))
    if options.mesh is not None:
        spec = MeshNetworkSpec.from_settings({**options.mesh_settings, "layers": spec.layers})
    rows = list(map(LayerRow, integers, scheduled))
    if options.area:
        rows = list(progress_bar(len(rows), "layers", in_parallel(with_area, rows)))
    say(layer_table(rows, evidence).as_text())
    if isinstance(spec, MeshNetworkSpec):
        say(core_table(spec).as_text())
    if check and measured:
        try:
            check.verdict(measured, options.tolerance)
        except SnnrtlError:
            say("\n".join(measured.evidence.lines()))
            raise

    labels = [layer.node.label for layer in integers]
    compiled = Compiled(stored_design(spec, folder, options.name, labels), spec, interface)
    if check and evidence:
        slowest = max(each.cycles for each in scheduled)
        _check_verilog(compiled, check.stream, slowest, options, evidence)
        say("\n".join(evidence.lines()))
    report = report_page(compiled, rules, assumptions, rows, evidence)
    texts = folder_texts(compiled, {REPORT: report, STREAMS: streams_page(compiled)})
    write_folder(folder, options.name, texts)
    return Compilation(
        folder, rules, assumptions, rows, evidence, list(texts), not options.unchecked
    )


def _of_interface(interface: Interface, horizon: int) -> list[str]:
    lines = [f"an input is at most {interface.max_input} in a step (--max-input)"]
    if interface.mode == "step" and not interface.chose_state_bits:
        lines.append(f"states are sized for {horizon:,} steps of the worst input")
    if interface.mode == "count":
        if not interface.steps:
            raise InputError(
                "count mode needs the number of steps that a count is out of; give --steps"
            )
        lines.append(
            f"count mode: each layer runs once, on counts out of {interface.steps} steps. Leaks, "
            "resets and the order of spikes are ignored, so results differ from the framework's"
        )
    return lines


def _choices(interface: Interface, chosen_bits: int | None) -> Iterator[str]:
    if chosen_bits and chosen_bits > WEIGHT_BITS[0]:
        yield f"weights have {chosen_bits} bits, since fewer lose too much (--weight-bits)"
    if len(interface.output_scale or ()) > 1:
        yield "the outputs' scales differ: apply them before you compare values on the port"


def _integers(
    floats: Sequence[FloatLayer], interface: Interface, precision: Precision
) -> tuple[list[IntegerLayer], Interface]:
    """The interface gains what the outputs are worth."""
    integers, scales = quantise(floats, precision)
    offsets = shortest(floats[-1].cells.offset, interface.output_layout.channels).tolist()
    if scales:
        interface = interface._replace(output_scale=scales, output_offset=tuple(offsets))
    return integers, interface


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
