"""Multiplies each value by a constant, with shifts and adders."""

from myhdl import always_comb, block

from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, wire_for
from snnrtl.rtl.parts.layers.constants import constant_table, extent, times
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Bundle, Instances, Reset, Wire, flag, named
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, conveyor, mark_last, skid_buffer
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.spec.scale_layer import ScaleLayerSpec


def _scaled(flow: Dataflow, spec: ScaleLayerSpec, value: Wire, factor: Wire | None) -> Value:
    # Block RAM is slow to answer, so a register follows the table.
    own = None if factor is None else flow.held(Value(factor, extent(spec.factors), 1, "factor"))
    operand = Value(value, spec.input_range, 0, "value")
    if not any(spec.factors):
        flow.drop(operand)
    scaled = times(flow, "scaled", operand, spec.factors, own, spec.shift, spec.offset)
    scaled = flow.sized(scaled, spec.output.values)
    return scaled if scaled.stage else flow.held(scaled)


def _factor_wire(spec: ScaleLayerSpec) -> Wire | None:
    return wire_for(extent(spec.factors)) if spec.factors_vary else None


def lane_latency(spec: ScaleLayerSpec) -> int:
    """The stages that a lane will have. It builds no hardware."""
    wires = wire_for(spec.input_range), _factor_wire(spec)
    latency = _scaled(Dataflow(flag(), None), spec, *wires).stage
    assert latency
    return latency


@module
def scale_lane(
    clk: Wire, advance: Wire, value: Wire, factor: Wire | None, result: Wire, spec: ScaleLayerSpec
) -> Instances:
    """Scales one value in each cycle. Its `factor`, where they vary, comes a stage later."""
    flow = Dataflow(clk, advance)
    scaled = _scaled(flow, spec, value, factor)
    return named("", built(flow)), connect(scaled.wire, result)


@block
def _scaled_beats(
    clk: Wire, rst: Reset, inputs: Stream, results: Stream, spec: ScaleLayerSpec
) -> Instances:
    """Feeds the lanes their values and factors, and keeps the handshake beside them."""
    lanes, at_end, last = range(spec.lanes), flag(), flag()
    values = [wire_for(spec.input_range) for _ in lanes]
    factors = [_factor_wire(spec) for _ in lanes]
    outputs = [wire_for(spec.output.values) for _ in lanes]
    latency = lane_latency(spec)
    tables = [Bundle(factor=factor) for factor in factors if factor is not None]

    @always_comb
    def decode() -> None:
        last.next = inputs.tlast and at_end

    instances: list[Instances] = [
        decode,
        [
            named(f"lane{n}", scale_lane(clk, inputs.tready, *wires, spec))
            for n, wires in enumerate(zip(values, factors, outputs, strict=True))
        ],
        mark_last(clk, rst, inputs, spec.input.beats, at_end),
        split(inputs.tdata, values),
        conveyor(clk, rst, inputs, results, latency),
        named("last", delayed(Stages(clk, inputs.tready, latency), last, results.tlast)),
        join(outputs, results.tdata),
    ]
    if tables:
        lists = {"factor": spec.factors}
        instances.append(named("table", constant_table(clk, rst, inputs, lists, tables)))
    return instances


@module
def scale_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: ScaleLayerSpec
) -> Instances:
    """A layer that brings values to another scale: a constant factor, a shift and an offset."""
    results = m_axis.twin()
    return (
        named("datapath", _scaled_beats(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
