"""The two pages of a compiled folder: the report, and the formats of its streams."""

from collections.abc import Sequence
from typing import NamedTuple

from snnrtl.compiler.frameworks import Rules
from snnrtl.compiler.nodes import quoted
from snnrtl.compiler.operations import Layout
from snnrtl.compiler.quantise import IntegerLayer
from snnrtl.compiler.schedule import Scheduled
from snnrtl.flows.datasheet import Table, ports_as_table
from snnrtl.flows.network.evidence import Evidence
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.mesh_page import core_table, drawing
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.layer import Steps
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec

NAMES = ("report.md", "streams.md")


class LayerRow(NamedTuple):
    integer: IntegerLayer
    scheduled: Scheduled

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
            *(quoted(row.integer.node.name), str(n), kind_of(spec)),
            *(f"{spec.given.size:,}", str(spec.given.bits), row.build, f"{cycles:,}"),
        ]
        for n, row in enumerate(rows)
        for spec, cycles in [row.scheduled]
    ]
    if evidence:
        header += ["active", "largest", "saturations"]
        for line, (nonzero, largest, saturations) in zip(cells, evidence.activity, strict=True):
            line += [f"{100 * nonzero:.1f} %", f"{largest:,}", f"{saturations:,}"]
    return Table(header, cells)


def write(
    compiled: Compiled,
    rules: Rules,
    assumptions: Sequence[str],
    rows: Sequence[LayerRow],
    evidence: Evidence | None,
) -> dict[str, str]:
    findings = evidence.lines() if evidence else ["none: compile with --check to get some"]
    mesh = []
    if isinstance(spec := compiled.spec, MeshNetworkSpec):
        picture = drawing(spec, evidence.link_flits if evidence else {})
        mesh = ["## Mesh", core_table(spec).as_markdown(), *picture]
    report = [
        f"# {compiled.design.module}",
        f"## Assumptions\n\nThe rules are those of `{rules.options}`.",
        # As code, so that a node's name stays text.
        "\n".join(f"    {line}" for line in assumptions),
        "## Layers",
        layer_table(rows, evidence).as_markdown(),
        "The layers work at the same time, so the slowest sets the pace. Where spikes decide a "
        "layer's cycles, the figure is an estimate. A saturation is one neuron in one step.",
        *mesh,
        "## Evidence",
        "\n".join(f"- {line}" for line in findings),
    ]
    texts = ("\n\n".join(parts) + "\n" for parts in (report, _streams(compiled)))
    return dict(zip(NAMES, texts, strict=True))


def _order(steps: Steps, layout: Layout) -> str:
    text = (
        f"A step is {steps.beats:,} beats of {steps.lanes} values, the first value in the low "
        f"bits. Values run from {steps.values[0]:,} to {steps.values[-1]:,}."
    )
    if layout.size == layout.channels:
        return f"{text} They come in the order of the flattened tensor."
    channels, height, width = layout
    return (
        f"{text} The tensor has {channels} channels of {height} x {width}, and its element "
        f"[c, y, x] is value number (y * {width} + x) * {channels} + c."
    )


def _streams(compiled: Compiled) -> list[str]:
    design, spec, interface = compiled
    module, scale = design.module, interface.output_scale
    samples = {
        "step": "A sample is any number of steps. Raise `s_axis_tlast` with the last beat of its "
        "last step; on other beats of a step it is ignored. The next sample may follow at once, "
        "and starts from a clear state. Each input step gives one output step, and "
        "`m_axis_tlast` ends the sample.",
        "count": f"A sample is one step, whose values are spike counts over {interface.steps} time "
        "steps. It gives one output step. `s_axis_tlast` on its last beat comes out on "
        "`m_axis_tlast`.",
    }
    tops = f"`{module}.v` holds the top module."
    if isinstance(spec, MeshNetworkSpec) and spec.is_board:
        tops = (
            f"`{module}_chipN.v` holds the top module of chip N, and chip 0 has the streams. "
            f"`{module}.v` is a model of the board, which shows how to wire and reset them."
        )
    meaning = "A value is the number of spikes."
    if scale is not None:
        meaning = (
            f"A value times {scale:.9g} is the potential, less `output_offset` of the manifest."
        )
    return [
        f"# Streams of {module}",
        f"{tops} Add `{module}_memory.v` and the `.hex` files to your "
        "project too; the former says how tools find the latter. The weights are fixed.",
        "There is one clock, `clk`. `rst` is synchronous and active high; it drops all that is in "
        "flight, and the next beat begins a sample. Both ports are AXI4-Stream.",
        ports_as_table(spec).as_markdown(),
        samples[interface.mode],
        f"## Input\n\n{_order(spec.taken, interface.input_layout)}",
        f"## Output\n\n{_order(spec.given, interface.output_layout)} {meaning}",
    ]
