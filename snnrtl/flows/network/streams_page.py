"""A compiled folder's description of its ports, and of the order of values on them."""

from snnrtl.compiler.operations import Layout
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.reports.datasheet import ports_as_table
from snnrtl.spec.layer import Steps

STREAMS = "streams.md"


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


def streams_page(compiled: Compiled) -> str:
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
    if compiled.design.board:
        tops = (
            f"`{module}_chipN.v` holds the top module of chip N, and chip 0 has the streams. "
            f"`{module}.v` is a model of the board, which shows how to wire and reset them."
        )
    meaning = "A value is the number of spikes."
    if scale is not None:
        meaning = (
            f"A value times {scale:.9g} is the potential, less `output_offset` of the manifest."
        )
    paragraphs = [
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
    return "\n\n".join(paragraphs) + "\n"
