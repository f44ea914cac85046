"""A compiled network's report, and the table of its layers."""

from collections.abc import Sequence
from typing import NamedTuple

from snnrtl.compiler.frontend.frameworks import Rules
from snnrtl.compiler.frontend.nodes import quoted
from snnrtl.compiler.interface import UNCHECKED
from snnrtl.compiler.quantise import IntegerLayer
from snnrtl.compiler.schedule import Scheduled
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.design import Design
from snnrtl.flows.network.evidence import Evidence
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.mesh_picture import mesh_picture
from snnrtl.flows.reports.table import Table
from snnrtl.flows.synthesis.area import Area
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import TARGETS
from snnrtl.flows.system.rendering import render
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec

REPORT = "report.html"


class LayerRow(NamedTuple):
    integer: IntegerLayer
    scheduled: Scheduled
    area: Area | None = None

    @property
    def kind(self) -> str:
        return kind_of(self.scheduled.spec)

    @property
    def build(self) -> str:
        exact = ", exact weights" * self.integer.is_exact
        match spec := self.scheduled.spec:
            case ConvLayerSpec(parallel=None):
                return f"lookup units, radix {1 << spec.digits.bits}{exact}"
            case ConvLayerSpec() | DenseLayerSpec():
                return f"{spec.parallel} accumulators{exact}"
            case NeuronLayerSpec():
                return f"{spec.lanes} at once, {spec.state_bits}-bit state"
        return ""


def layer_table(rows: Sequence[LayerRow], evidence: Evidence | None) -> Table:
    header = ["node", "layer", "block", "outputs", "bits", "built as", "cycles a step"]
    cells = [
        [
            *(quoted(row.integer.node.name), str(n), row.kind),
            *(f"{spec.output.size:,}", str(spec.output.bits), row.build, f"{cycles:,}"),
        ]
        for n, row in enumerate(rows)
        for spec, cycles in [row.scheduled]
    ]
    if areas := [row.area for row in rows if row.area]:
        header += ["xc7 LUTs", "FFs", "RAMB18"]
        for line, area in zip(cells, areas, strict=True):
            line += [f"{area.luts:,}", f"{area.ffs:,}", f"{area.bram18:g}"]
    if evidence:
        header += ["active", "largest", "saturations"]
        for line, (nonzero, largest, saturations) in zip(cells, evidence.activity, strict=True):
            line += [f"{100 * nonzero:.1f} %", f"{largest:,}", f"{saturations:,}"]
    return Table(header, cells)


def with_area(row: LayerRow) -> LayerRow:
    design = Design(BLOCKS[row.kind], row.scheduled.spec)
    netlist = Mapped(generate_verilog(design), row.kind, TARGETS["xc7"], memory_files(design))
    return row._replace(area=netlist.area)


def report_page(
    compiled: Compiled,
    rules: Rules,
    assumptions: Sequence[str],
    rows: Sequence[LayerRow],
    evidence: Evidence | None,
) -> str:
    spec, flits = compiled.spec, evidence.link_flits if evidence else {}
    return render(
        "network.html",
        module=compiled.design.module,
        interface=compiled.interface,
        unchecked=UNCHECKED,
        rules=rules,
        assumptions=assumptions,
        layers=rows,
        layer_table=layer_table(rows, evidence),
        slowest=max(range(len(rows)), key=lambda n: rows[n].scheduled.cycles),
        evidence=evidence,
        rasters=evidence.rasters if evidence else [],
        mesh=mesh_picture(spec, flits) if isinstance(spec, MeshNetworkSpec) else None,
    )
