"""A compiled network's report, and the table of its layers."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from snnrtl.compiler.cost.estimate import Estimate
from snnrtl.compiler.integer_graph import IntegerGraph, IntegerLayer
from snnrtl.compiler.interface import UNCHECKED
from snnrtl.compiler.nodes import quoted
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.design import Design
from snnrtl.flows.network.evidence import Evidence
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.mesh_picture import mesh_picture
from snnrtl.flows.network.rasters import rasters
from snnrtl.flows.network.trained import Trained
from snnrtl.flows.reports.table import Table
from snnrtl.flows.synthesis.area import Area
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import TARGETS
from snnrtl.flows.system.process import in_parallel
from snnrtl.flows.system.rendering import render
from snnrtl.models.execution import INPUT
from snnrtl.progress import progress_bar
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.tb.common.arrays import Array

REPORT = "report.html"


class LayerRow(NamedTuple):
    integer: IntegerLayer
    spec: LayerSpec
    cycles: int  # a step, on average over a sample; an estimate where the spikes decide
    luts: int  # estimated
    area: Area | None = None

    @property
    def sources(self) -> str:
        return ", ".join("input" if n == INPUT else str(n) for n in self.integer.sources)

    @property
    def kind(self) -> str:
        return kind_of(self.spec)

    @property
    def build(self) -> str:
        spec, parallel = self.spec, getattr(self.spec, "parallel", None)
        parts = [f"{parallel} accumulators"] if parallel else []
        if isinstance(spec, ConvLayerSpec) and not parts:
            parts.append(
                f"lookup units{' in RAM' * (spec.tables == 'ram')}, radix {1 << spec.digits.bits}"
            )
        if (banks := getattr(spec, "banks", 1)) > 1:
            parts.append(f"{banks} banks")
        if isinstance(spec, NeuronLayerSpec):
            return ", ".join([f"{spec.lanes} at once", f"{spec.state_bits}-bit state", *parts])
        return ", ".join(parts + ["exact weights"] * (bool(parts) and self.integer.is_exact))


def layer_rows(
    integers: IntegerGraph, plan: NetworkSpec, estimate: Estimate, with_area: bool
) -> list[LayerRow]:
    rows = [
        LayerRow(integer, spec, ceil(round(own.cycles, 3)), own.resources.luts)
        for integer, spec, own in zip(integers.layers, plan.layers, estimate.layers, strict=True)
    ]
    return (
        list(progress_bar(len(rows), "layers", in_parallel(_with_area, rows)))
        if with_area
        else rows
    )


def layer_table(rows: Sequence[LayerRow], evidence: Evidence | None) -> Table:
    header = ["node", "layer", "block", "takes", "outputs", "bits", "built as", "cycles a step"]
    cells = [
        [
            *(quoted(row.integer.origin.name), str(n), row.kind, row.sources),
            *(f"{row.spec.output.size:,}", str(row.spec.output.bits), row.build, f"{row.cycles:,}"),
        ]
        for n, row in enumerate(rows)
    ]
    if areas := [row.area for row in rows if row.area]:
        header += ["xc7 LUTs", "FFs", "RAMB18"]
        for line, area in zip(cells, areas, strict=True):
            line += [f"{area.luts:,}", f"{area.ffs:,}", f"{area.bram18:g}"]
    else:
        header += ["estimated LUTs"]
        for line, row in zip(cells, rows, strict=True):
            line += [f"{row.luts:,}"]
    if evidence:
        header += ["active", "largest", "saturations"]
        for line, (nonzero, largest, saturations) in zip(cells, evidence.activity, strict=True):
            line += [f"{100 * nonzero:.1f} %", f"{largest:,}", f"{saturations:,}"]
    return Table(header, cells)


def _with_area(row: LayerRow) -> LayerRow:
    design = Design(BLOCKS[row.kind], row.spec)
    netlist = Mapped(generate_verilog(design), row.kind, TARGETS["xc7"], memory_files(design))
    return row._replace(area=netlist.area)


def report_page(
    compiled: Compiled,
    trained: Trained,
    rows: Sequence[LayerRow],
    estimate: Estimate,
    evidence: Evidence | None,
    stream: Array | None,
) -> str:
    """`stream` is the check data."""
    spec, flits = compiled.spec, evidence.link_flits if evidence else {}
    return render(
        "network.html",
        module=compiled.design.module,
        interface=compiled.interface,
        unchecked=UNCHECKED,
        rules=trained.rules,
        assumptions=trained.assumptions,
        layers=rows,
        estimate=estimate,
        layer_table=layer_table(rows, evidence),
        slowest=max(range(len(rows)), key=lambda n: rows[n].cycles),
        evidence=evidence,
        rasters=[] if stream is None else list(rasters(spec, stream)),
        mesh=mesh_picture(spec, flits) if isinstance(spec, MeshNetworkSpec) else None,
    )
