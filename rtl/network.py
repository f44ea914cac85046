"""A graph of layers, each working on another part of the stream."""

from collections.abc import Callable, Sequence
from importlib import import_module

from myhdl import block

from snnrtl.rtl.parts.layers.intake import intake
from snnrtl.rtl.parts.layers.link import link, needs_link
from snnrtl.rtl.parts.signals import Bundle, Instance, Instances, Reset, Wire, flag, named
from snnrtl.rtl.parts.sticky import sticky
from snnrtl.rtl.parts.stream import Stream, fork
from snnrtl.spec.network import NetworkSpec, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT
from snnrtl.spec.shared.graph import PORT, Edge
from snnrtl.spec.shared.layer import LayerSpec


def _generator(layer: LayerSpec) -> Callable[..., Instance]:
    """A kind's generator has its name, as has its file."""
    kind = kind_of(layer)
    generator: Callable[..., Instance] = getattr(import_module(f"snnrtl.rtl.{kind}"), kind)
    return generator


class _Streams:
    """Each source's output; its branch for each edge; and what the edge brings to its layer."""

    def __init__(self, spec: NetworkSpec, port: Stream, m_axis: Stream) -> None:
        graph, last = spec.graph, len(spec.layers) - 1
        self.outputs = {n: Stream.of(spec.layers[n].output.port(DATA_OUT)) for n in range(last)}
        self.outputs |= {PORT: port, last: m_axis.branch() if graph.forks(last) else m_axis}
        self.branches: dict[Edge, Stream] = {}
        self.inputs: dict[Edge, Stream] = {}
        for edge in graph.edges:
            output, wanted = self.outputs[edge.source], graph.taken(edge)
            self.branches[edge] = output.branch() if graph.forks(edge.source) else output
            depth = spec.queue_depths[edge.taker][edge.place]
            is_linked = needs_link(graph.stream(edge.source), wanted, depth)
            self.inputs[edge] = (
                Stream.of(wanted.port(DATA_IN)) if is_linked else self.branches[edge]
            )

    def into(self, edges: Sequence[Edge]) -> Stream | list[Stream]:
        return [self.inputs[edge] for edge in edges] if len(edges) > 1 else self.inputs[edges[0]]


@block
def network(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    status: Bundle,
    spec: NetworkSpec,
    share: Sequence[str] = (),
) -> Instances:
    """Runs each step through the layers of a network.

    A core of a mesh names the layers in its `share`. It trusts its input, so it has no intake, and
    `saturated` is its only flag.
    """
    graph, names, last = spec.graph, share or spec.identifiers, len(spec.layers) - 1
    streams = _Streams(spec, s_axis if share else s_axis.twin(), m_axis)
    clips = {n: flag() for n, layer in enumerate(spec.layers) if isinstance(layer, NeuronLayerSpec)}
    instances = (
        [] if share else [intake(clk, rst, s_axis, streams.outputs[PORT], status, spec.input)]
    )
    # A stream's wires are named after the first instance that has them, which must be its source.
    for n in sorted(range(last + 1), key=set(graph.feedbacks).__contains__):
        layer, more = spec.layers[n], {"clips": clips[n]} if n in clips else {}
        ports = streams.into(graph.into(n)), streams.outputs[n]
        instances.append(named(names[n], _generator(layer)(clk, rst, *ports, layer, **more)))
    for n in filter(graph.forks, graph.out_of):
        branches = [streams.branches[edge] for edge in graph.out_of[n]] + [m_axis] * (n == last)
        name = "from_input" if n == PORT else f"from_{names[n]}"
        instances.append(named(name, fork(clk, rst, streams.outputs[n], branches)))
    for edge in graph.edges:
        ends = streams.branches[edge], streams.inputs[edge]
        if ends[0] is not ends[1]:
            formats = graph.stream(edge.source), graph.taken(edge)
            depth = spec.queue_depths[edge.taker][edge.place]
            name = (
                f"to_{edge.place}_of_{names[edge.taker]}"
                if edge.place
                else f"to_{names[edge.taker]}"
            )
            instances.append(named(name, link(clk, rst, *ends, *formats, depth)))
    return instances, named("saturated", sticky(clk, rst, [*clips.values()], status["saturated"]))
