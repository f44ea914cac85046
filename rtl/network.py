"""A graph of layers, each working on another part of the stream."""

from collections.abc import Callable, Sequence
from importlib import import_module

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.events.converters import from_events
from snnrtl.rtl.parts.layers.intake import intake, one_step_intake
from snnrtl.rtl.parts.layers.link import link, needs_link
from snnrtl.rtl.parts.signals import Bundle, Instance, Instances, Reset, Wire, counter, flag, named
from snnrtl.rtl.parts.sticky import sticky
from snnrtl.rtl.parts.stream import Stream, fork, skid_buffer, stream_gate
from snnrtl.spec.network import NetworkSpec, kind_of
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT
from snnrtl.spec.shared.graph import PORT, Edge
from snnrtl.spec.shared.layer import LayerSpec

MOST_STEPS_IN_A_LAYER = 128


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
        self.exits = [*(m_axis.branch() for _ in graph.side_loops), m_axis]
        self.outputs |= {PORT: port, last: m_axis.branch() if graph.forks(last) else self.exits[0]}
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
def _entrance(
    clk: Wire, rst: Reset, source: Stream, sink: Stream, status: Bundle, spec: NetworkSpec
) -> Instances:
    """Admits the input. A fork gets it through a register: no branch may see a beat early."""
    admitted = sink.twin() if spec.graph.forks(PORT) else sink
    admit = one_step_intake if spec.repeats else intake
    return (
        named("", admit(clk, rst, source, admitted, status, spec.input)),
        [] if admitted is sink else [skid_buffer(clk, rst, admitted, sink)],
    )


@block
def _dense_exit(clk: Wire, rst: Reset, events: Stream, m_axis: Stream, beats: int) -> Instances:
    """Gives the events of the last layer as a dense stream."""
    dense = m_axis.twin()
    return (
        named("dense", from_events(clk, rst, events, dense, beats)),
        skid_buffer(clk, rst, dense, m_axis),
    )


@block
def _after_loop(
    clk: Wire, rst: Reset, fed_back: Stream, source: Stream, sink: Stream, most: int
) -> Instances:
    """Ends a sample only once a side loop has too, so that the flags have heard from its layers."""
    lead, arrives, leaves, is_open = counter(most), flag(), flag(), flag()

    @always_comb
    def decode() -> None:
        arrives.next = fed_back.tvalid and fed_back.tready and fed_back.tlast
        leaves.next = source.tvalid and source.tready and source.tlast
        is_open.next = lead != 0 or not (source.tvalid and source.tlast)

    @always_seq(clk.posedge, reset=rst)
    def count() -> None:
        if arrives and not leaves:
            lead.next = lead + 1
        elif leaves and not arrives:
            lead.next = lead - 1

    return decode, count, stream_gate(is_open, source, sink)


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
    `saturated` is its only flag. It gets the last layer's events if its `m_axis` has a `tuser`.
    """
    graph, names, last = spec.graph, share or spec.identifiers, len(spec.layers) - 1
    is_converted = spec.layers[last].output.sparse and "tuser" not in m_axis.payload
    results = Stream.of(spec.layers[last].output.port(DATA_OUT)) if is_converted else m_axis
    streams = _Streams(spec, s_axis if share else s_axis.twin(), results)
    clips = {n: flag() for n, layer in enumerate(spec.layers) if isinstance(layer, NeuronLayerSpec)}
    instances = []
    if not share:
        port = _entrance(clk, rst, s_axis, streams.outputs[PORT], status, spec)
        instances.append(named("intake", port))
    # A stream's wires are named after the first instance that has them, which must be its source.
    for n in sorted(range(last + 1), key=set(graph.feedbacks).__contains__):
        layer, more = spec.layers[n], {"clips": clips[n]} if n in clips else {}
        ports = streams.into(graph.into(n)), streams.outputs[n]
        instances.append(named(names[n], _generator(layer)(clk, rst, *ports, layer, **more)))
    for n in filter(graph.forks, graph.out_of):
        branches = [streams.branches[edge] for edge in graph.out_of[n]] + streams.exits[: n == last]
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
    most = MOST_STEPS_IN_A_LAYER * len(spec.layers) + 2 * sum(map(sum, spec.queue_depths))
    for k, n in enumerate(graph.side_loops):
        ends = streams.exits[k], streams.exits[k + 1]
        waiting = _after_loop(clk, rst, streams.inputs[graph.into(n)[0]], *ends, most)
        instances.append(named(f"after_{names[n]}", waiting))
    if is_converted:
        instances.append(named("output", _dense_exit(clk, rst, results, m_axis, spec.output.beats)))
    return instances, named("saturated", sticky(clk, rst, [*clips.values()], status["saturated"]))
