"""A compiled folder's description of its ports, and of the order of values on them."""

from collections.abc import Sequence

from snnrtl.compiler.interface import Interface, Tensor, placed
from snnrtl.compiler.layout import Layout
from snnrtl.compiler.nodes import quoted
from snnrtl.flows.design import Design
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.reports.datasheet import ports_as_table
from snnrtl.spec.network import NetworkSpec, kind_of
from snnrtl.spec.shared.layer import Steps

STREAMS = "streams.md"
_FLAGS = """\
Each is high by the time that its sample's last output beat leaves, and stays so until a reset.
Later samples are right all the same.

- `status_saturated`: a neuron's state or spike count was clipped, so the output may differ from
  that of the trained network.
- `status_framing`: `s_axis_tlast` came in mid-step, as after a lost or an added beat. It ends the
  sample on any beat: zeros complete the step, and exactly one `m_axis_tlast` follows.
- `status_range`: an input was out of range, and counted as the nearest value in range."""

_EVENTS = (
    " The port takes events: put each beat's number, from 0, on `s_axis_tuser`, send them in "
    "rising order, and leave out those that are all zeros. Always send beat {last:,}, which ends "
    "the step. A beat out of order is dropped, and raises `status_framing`."
)


def _order(steps: Steps, tensors: Sequence[Tensor]) -> str:
    text = (
        f"A step is {steps.beats:,} beats of {steps.lanes} values, the first value in the low "
        f"bits. Values run from {steps.values[0]:,} to {steps.values[-1]:,}."
    )
    text += _EVENTS.format(last=steps.beats - 1) * steps.sparse
    if len(tensors) == 1:
        return f"{text} {_order_within(tensors[0].layout)}"
    shares = (
        f"- Values {own.start:,} to {own.stop - 1:,} are `{quoted(each.name)}`. "
        + _order_within(each.layout)
        for each, own in placed(tensors)
    )
    return "\n".join([f"{text} It holds these tensors, one after another:\n", *shares])


def _order_within(layout: Layout) -> str:
    if layout.size == layout.channels:
        return "They come in the order of the flattened tensor."
    channels, height, width = layout
    return (
        f"The tensor has {channels} channels of {height} x {width}, and its element "
        f"[c, y, x] is its value number (y * {width} + x) * {channels} + c."
    )


def _samples(spec: NetworkSpec, interface: Interface) -> str:
    if interface.mode == "count":
        return (
            f"A sample is one step, whose values are spike counts over {interface.steps} time "
            "steps. It gives one output step. `s_axis_tlast` on its last beat comes out on "
            "`m_axis_tlast`. A source need not raise it, but then nothing shows a lost beat."
        )
    if interface.repeats > 1:
        return (
            f"A sample is one step, which the network holds for {interface.repeats}. It needs no "
            "`s_axis_tlast`, but without one nothing shows a lost beat. The next sample may follow "
            f"at once, and starts from a clear state. {_results(spec, interface)}"
        )
    return (
        "A sample is any number of steps. Raise `s_axis_tlast` with the last beat of its last "
        "step. The next sample may follow at once, and starts from a clear state. "
        + _results(spec, interface)
    )


def _results(spec: NetworkSpec, interface: Interface) -> str:
    if any(kind_of(layer) == "readout_layer" for layer in spec.layers):
        return (
            f"The network reads its result out of {interface.steps} steps, and gives it as one "
            "step, which ends with `m_axis_tlast`."
        )
    return "Each of the network's steps gives one output step, and `m_axis_tlast` ends the sample."


def _input_meaning(interface: Interface) -> str:
    host = (
        "".join(f" On the host, {line}." for line in interface.host.describe())
        if interface.host
        else ""
    )
    return f"Here {interface.code.describe()}.{host}"


def _meaning(interface: Interface) -> str:
    if interface.output_scale is None:
        return "A value is the number of spikes."
    text = (
        "An output is value n times `output_scale[n]` plus `output_offset[n]` of "
        "manifest.json; a list that is shorter than a step repeats."
    )
    if len(interface.output_scale) == 1:
        text += " All outputs share one scale, so those with equal offsets compare as they are."
    return text


def _tops(design: Design) -> str:
    module = design.module
    if not design.board:
        return f"`{module}.v` holds the top module."
    return (
        f"`{module}_chipN.v` holds the top module of chip N, and chip 0 has the streams. "
        f"`{module}_chipN.xdc` and `.sdc` time its links, and `{module}_clock_out.v` is where the "
        f"device's clock output cell goes. `{module}.v` is a model of the board, which shows how "
        "to wire and reset the chips, and how to OR their flags."
    )


def streams_page(compiled: Compiled) -> str:
    design, spec, interface = compiled
    module = design.module
    unit = "sample" if interface.repeats > 1 else "step"
    paragraphs = [
        f"# Streams of {module}",
        f"{_tops(design)} Add `{module}_memory.v` and the `.hex` files to your "
        "project too; the former says how tools find the latter. The weights are fixed.",
        "There is one clock, `clk`. `rst` is synchronous and active high. No beat moves while it "
        "is high; it drops all that is in flight, and the next beat begins a sample. Both ports "
        "have AXI4-Stream's handshake. `tdata` is not padded to bytes, so they are not the whole "
        "standard.",
        ports_as_table(spec).as_markdown(),
        _samples(spec, interface),
        f"## Input\n\n{_order(spec.input, interface.inputs)}\n\n{_input_meaning(interface)}",
        f"## Output\n\n{_order(spec.output, interface.outputs)}\n\n{_meaning(interface)}",
        f"## Speed\n\nWhen neither port waits, {unit}s follow each other within "
        f"{spec.step_cycles:,} cycles in the long run, whatever the input; quiet ones may be "
        f"quicker. A {unit} that finds the network idle takes at most {spec.latency:,} cycles from "
        "its first input beat to its last output beat. `snnrtl sim` checks both."
        + " Between chips, they hold while the clocks are within a fifth of each other."
        * bool(design.board),
        f"## Flags\n\n{_FLAGS}",
    ]
    return "\n\n".join(paragraphs) + "\n"
