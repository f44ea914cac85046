"""`snnrtl compile`: the compiler's passes, the checks between them, and the folder."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.count_mode import on_counts
from snnrtl.compiler.dynamics import FloatLayer, apply_rules, describe_time_constants
from snnrtl.compiler.frameworks import Hints, Rules
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.normalise import Stage, normalise
from snnrtl.compiler.quantise import Precision, quantise
from snnrtl.compiler.read import read
from snnrtl.compiler.schedule import schedule
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.bulk.npz import read_npz
from snnrtl.flows.bulk.run import run
from snnrtl.flows.network.evidence import Evidence, compare, run_integers
from snnrtl.flows.network.folder import (
    LAYERS,
    MANIFEST,
    Compiled,
    check_free,
    folder_texts,
    stored_design,
    write_folder,
)
from snnrtl.flows.network.matching import find_rules, read_evidence, run_floats
from snnrtl.flows.network.mesh_picture import core_table
from snnrtl.flows.network.options import LARGEST_INPUT, Options
from snnrtl.flows.network.rasters import rasters
from snnrtl.flows.network.report import REPORT, LayerRow, layer_table, report_page, with_area
from snnrtl.flows.network.running import as_outputs
from snnrtl.flows.network.samples import as_stream, read_labels, read_samples
from snnrtl.flows.network.streams_page import STREAMS, streams_page
from snnrtl.flows.system.process import in_parallel
from snnrtl.flows.system.progress import progress_bar
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array, Arrays

CYCLES_TO_SIMULATE = 300_000


class Data(NamedTuple):
    """What `--check` gives. `x` is in NIR's order."""

    x: Array
    labels: Array | None
    framework: Arrays


@dataclass(frozen=True)
class Compilation:
    folder: Path
    rules: Rules
    assumptions: Sequence[str]
    layers: Sequence[LayerRow]
    evidence: Evidence | None
    files: Sequence[str]

    def as_record(self) -> dict[str, Any]:
        evidence = self.evidence
        return {
            "folder": str(self.folder),
            "files": list(self.files),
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
    hints = options.hints
    interface, data = _read_data(stages, options)
    evidence = Evidence() if data else None
    rules, stepped, before = _find_rules(hints, stages, interface, data, evidence)
    assumptions += [*rules.describe(), *describe_time_constants(stepped), *_of_interface(interface)]
    say("\n  ".join([f"Rules: {rules.options}", *assumptions]))

    floats = on_counts(stepped, interface.steps or 1) if interface.mode == "count" else stepped
    precision = Precision(options.weight_bits, options.state_bits, interface.largest_input)
    integers, scale = quantise(floats, precision)
    offset = floats[-1].cells.offset
    offsets = tuple(offset.tolist()) if scale and offset.any() else (0.0,)
    interface = interface._replace(output_scale=scale, output_offset=offsets)
    specs = [layer.spec for layer in integers]
    scheduled = schedule(specs, options.speed, interface.mode == "count", options.packing)
    spec = NetworkSpec(layers=tuple(each.spec for each in scheduled))
    if options.mesh is not None:
        spec = MeshNetworkSpec.from_settings({**options.mesh_settings, "layers": spec.layers})
    rows = list(map(LayerRow, integers, scheduled))
    if data and evidence:
        _check_numbers(floats, spec, interface, data, before, evidence)
    if options.area:
        rows = list(progress_bar(len(rows), "layers", in_parallel(with_area, rows)))
    say(layer_table(rows, evidence).as_text())
    if isinstance(spec, MeshNetworkSpec):
        say(core_table(spec).as_text())
    if evidence:
        _check_loss(evidence, options.tolerance, say)

    labels = [layer.node.label for layer in integers]
    compiled = Compiled(stored_design(spec, folder, options.name, labels), spec, interface)
    if data and evidence:
        _check_verilog(compiled, data, max(each.cycles for each in scheduled), options, evidence)
        say("\n".join(evidence.lines()))
    report = report_page(compiled, rules, assumptions, rows, evidence)
    texts = folder_texts(compiled, {REPORT: report, STREAMS: streams_page(compiled)})
    write_folder(folder, options.name, texts)
    return Compilation(folder, rules, assumptions, rows, evidence, list(texts))


def _read_data(stages: Sequence[Stage], options: Options) -> tuple[Interface, Data | None]:
    """The data sets the steps and the largest input, where the options do not."""
    taken, given = stages[0].taken, stages[-1].given.layout
    interface = Interface(
        options.mode, options.steps, options.max_input or 1, taken.shape, taken.layout, given
    )
    data = None
    if options.check is not None:
        with ExitStack() as stack:
            check = options.check
            arrays = stack.enter_context(read_npz(check)) if isinstance(check, Path) else check
            widest = interface._replace(max_input=options.max_input or LARGEST_INPUT)
            x = read_samples(arrays, widest, options.layout)
            is_swapped = options.layout == "steps-first" or np.shape(arrays["x"])[0] != len(x)
            labels = read_labels(arrays, len(x), given.size)
            data = Data(x, labels, read_evidence(arrays, x, stages, is_swapped))
        has_counts = options.mode == "count" and x.shape[1] == 1
        steps = options.steps or (None if has_counts else x.shape[1])
        largest = -(-int(x.max()) // (steps or 1)) if has_counts else int(x.max())
        interface = interface._replace(steps=steps, max_input=options.max_input or max(1, largest))
    if interface.mode == "count" and not interface.steps:
        raise InputError(
            "count mode needs the number of steps that a count is out of; give --steps"
        )
    return interface, data


def _of_interface(interface: Interface) -> list[str]:
    lines = [f"an input is at most {interface.max_input} in a step (--max-input)"]
    if interface.mode == "count":
        lines.append(
            f"count mode: each layer runs once, on counts out of {interface.steps} steps. Leaks, "
            "resets and the order of spikes are ignored, so results differ from the framework's"
        )
    return lines


def _find_rules(
    hints: Hints,
    stages: Sequence[Stage],
    interface: Interface,
    data: Data | None,
    evidence: Evidence | None,
) -> tuple[Rules, list[FloatLayer], Array | None]:
    """Also the counts of the stepped network, where the data gives them."""
    if not data or not evidence:
        return hints.rules(), apply_rules(stages, hints.rules()), None
    stream, theirs = interface.input_layout.to_stream(data.x), data.framework.get("counts")
    has_steps = interface.mode == "step" or data.x.shape[1] == interface.steps
    if has_steps and data.framework:
        rules, layers, floats, _ = trial = find_rules(hints, stages, stream, data.framework)
        evidence.remarks.append(
            f"the float rules give the framework's {' and '.join(data.framework)} exactly on "
            f"{(~trial.wrong).sum()} of {len(stream)} samples"
            + "; in the others a potential comes within rounding of its threshold"
            * bool(trial.wrong.any())
        )
        ours = floats.outputs.sum(axis=1)
        if "spikes" in data.framework and theirs is None:
            theirs = data.framework["spikes"].sum(axis=1)
        if theirs is not None:
            evidence.comparisons.append(
                compare("framework against float", theirs, ours, data.labels)
            )
        return rules, layers, ours
    lack = "no outputs of the framework (counts)" if has_steps else "counts in x, and no steps"
    if not hints.framework:
        raise InputError(f"the check data has {lack}, so it cannot show the rules; give --from too")
    evidence.remarks.append(f"the rules are not checked: the data has {lack}")
    layers = apply_rules(stages, hints.rules())
    stepped = run_floats(layers, stream).outputs.sum(axis=1) if has_steps else theirs
    return hints.rules(), layers, stepped


def _check_numbers(
    floats: Sequence[FloatLayer],
    spec: NetworkSpec,
    interface: Interface,
    data: Data,
    before: Array | None,
    evidence: Evidence,
) -> None:
    stream = as_stream(data.x, interface)
    if interface.mode == "count" or before is None:
        counted = run_floats(floats, stream).outputs.sum(axis=1)
        if before is not None:
            evidence.comparisons.append(
                compare("steps against counts", before, counted, data.labels)
            )
        before = counted
    outputs, evidence.activity = run_integers(spec.layers, stream)
    evidence.rasters = list(rasters(spec.layers, stream))
    counts = as_outputs(outputs, interface)["counts"]
    evidence.comparisons.append(compare("float against integer", before, counts, data.labels))


def _check_loss(evidence: Evidence, tolerance: float, say: Callable[[str], None]) -> None:
    """Count mode and quantisation share the tolerance."""
    ours = [each for each in evidence.comparisons if not each.title.startswith("framework")]
    if (loss := sum(each.loss for each in ours)) <= tolerance + 1e-9:
        return
    say("\n".join(evidence.lines()))
    worst = max(ours, key=lambda each: each.loss)
    culprit, remedy = (
        ("count mode", "use --mode step")
        if worst.title.startswith("steps")
        else ("quantisation", "raise --weight-bits or --state-bits")
    )
    raise CheckError(
        f"the integer network loses {loss:.1f} {worst.loss_unit}, mostly to {culprit}, and the "
        f"tolerance is {tolerance:g}; {remedy}, or raise --tolerance. Nothing was written"
    )


def _check_verilog(
    compiled: Compiled, data: Data, step_cycles: int, options: Options, evidence: Evidence
) -> None:
    steps = 1 if compiled.interface.mode == "count" else data.x.shape[1]
    usual = max(1, CYCLES_TO_SIMULATE // (steps * step_cycles))
    samples = usual if options.verilog_samples is None else options.verilog_samples
    if samples:
        stream = as_stream(data.x[:samples], compiled.interface)
        result = run(compiled.design, {"x": stream}, "verilator", inside=True)
        evidence.verilog_samples = len(stream)
        evidence.cycles_a_step = (result.cycles or 0) / (len(stream) * steps)
        evidence.link_flits = {k: n / (len(stream) * steps) for k, n in result.link_flits.items()}
