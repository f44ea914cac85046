"""Layers in a chain, each working on another part of the stream."""

from collections.abc import Callable

from myhdl import block

from snnrtl.rtl.conv_layer import conv_layer
from snnrtl.rtl.dense_layer import dense_layer
from snnrtl.rtl.neuron_layer import neuron_layer
from snnrtl.rtl.parts.layers.intake import intake
from snnrtl.rtl.parts.signals import Bundle, Instance, Instances, Reset, Wire, flag, named
from snnrtl.rtl.parts.sticky import sticky
from snnrtl.rtl.parts.stream import Stream, fifo, stage
from snnrtl.rtl.parts.width_converter import width_converter
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.rtl.pool_layer import pool_layer
from snnrtl.rtl.recurrent_layer import recurrent_layer
from snnrtl.spec.network import NetworkSpec, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_IN

LAYERS: dict[str, Callable[..., Instance]] = {
    "conv_layer": conv_layer,
    "dense_layer": dense_layer,
    "pool_layer": pool_layer,
    "neuron_layer": neuron_layer,
    "recurrent_layer": recurrent_layer,
}


@block
def _queue(clk: Wire, rst: Reset, source: Stream, sink: Stream, depth: int) -> Instances:
    queued = source.twin()
    return fifo(clk, rst, source, queued, depth, wrapped_ram), stage(clk, rst, queued, sink)


@block
def network(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    status: Bundle,
    spec: NetworkSpec,
    has_intake: bool = True,
) -> Instances:
    """Without an intake, it trusts its input, and `saturated` is its only flag."""
    # In a list, so that each stream's wires are named after the layer that drives them.
    instances, streams = [], [s_axis]
    outputs = [*map(Stream.of, spec.inner_ports), m_axis]
    clips: list[Wire] = []
    if has_intake:
        streams.append(s_axis.twin())
        instances.append(intake(clk, rst, s_axis, streams[-1], status, spec.input))
    for n, layer in enumerate(spec.layers):
        before = spec.layers[n - 1] if n else None
        if before and spec.queues_after(n - 1):
            streams.append(streams[-1].twin())
            instances.append(
                named(f"queue{n}", _queue(clk, rst, streams[-2], streams[-1], before.burst))
            )
        if before and before.output.lanes != layer.input.lanes:
            streams.append(Stream.of(layer.input.port(DATA_IN)))
            instances.append(named(f"link{n}", width_converter(clk, rst, streams[-2], streams[-1])))
        generator, more = LAYERS[kind_of(layer)], {}
        if isinstance(layer, NeuronLayerSpec):
            clips.append(flag())
            more["clips"] = clips[-1]
        instances.append(
            named(f"layer{n}", generator(clk, rst, streams[-1], outputs[n], layer, **more))
        )
        streams.append(outputs[n])
    return instances, named("saturated", sticky(clk, rst, clips, status["saturated"]))
