"""A network on a mesh. Each core receives a step, runs its layers on it, and sends the result."""

from myhdl import always_comb, block

from snnrtl.rtl.chip_link import link_end
from snnrtl.rtl.merger import expanded, flit_stream
from snnrtl.rtl.mesh import count_drops, links_around, routers, side_of
from snnrtl.rtl.network import network
from snnrtl.rtl.parts.arbiter import arbiter
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.intake import intake
from snnrtl.rtl.parts.packets.core_rx import core_rx
from snnrtl.rtl.parts.packets.core_tx import core_tx
from snnrtl.rtl.parts.signals import Bundle, Instances, Reset, Wire, flag, named, unsigned
from snnrtl.rtl.parts.sticky import sticky
from snnrtl.rtl.parts.stream import Stream, skid_buffer, stage
from snnrtl.rtl.parts.width_converter import width_converter
from snnrtl.rtl.parts.wiring import ignore
from snnrtl.rtl.router import Side
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.router import RouterSpec
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, FLIT_BITS, Marker


@block
def _resized(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    if len(source.tdata) == len(sink.tdata):
        return skid_buffer(clk, rst, source, sink)
    fitting = sink.twin()
    return width_converter(clk, rst, source, fitting), skid_buffer(clk, rst, fitting, sink)


@block
def _core(
    clk: Wire,
    rst: Reset,
    router: Side,
    host: Side | None,
    dropped: Wire,
    status: Bundle,
    core: Core,
    spec: MeshNetworkSpec,
) -> Instances:
    """With `host`, the world outside stands in the layers' place.

    That core drives the flags of its intake, and each other core a `saturated` of its own.
    """
    received = Stream.of(core.input.port(DATA_IN))
    arrived, grants, sent = flit_stream(), flit_stream(), flit_stream()
    found, credit = Stream(unsigned(BASE_BITS + 1 + AXON_BITS)), flag()
    events = found.twin()
    credits = [spec.grid.base(source.node, Marker.CREDIT) for source in spec.feeders(core)]
    instances = []
    if core.part:
        layers = NetworkSpec(layers=core.part.layers)
        host = Side(Stream.of(layers.output.port(DATA_IN)), Stream.of(layers.input.port(DATA_IN)))
        instances.append(
            network(clk, rst, host.outgoing, host.incoming, status, layers, layers.identifiers)
        )
    else:
        assert host
        outside, host = host, Side(host.incoming.twin(), host.outgoing)
        instances.append(intake(clk, rst, outside.incoming, host.incoming, status, core.output))
    return (
        instances,
        named("arrivals", skid_buffer(clk, rst, router.outgoing, arrived)),
        named("expander", expanded(clk, rst, arrived, found, spec.receiver(core))),
        named("events", stage(clk, rst, found, events)),
        core_rx(clk, rst, events, grants, credit, dropped, received, core.input, credits),
        _resized(clk, rst, received, host.outgoing),
        core_tx(
            clk, rst, host.incoming, credit, sent, core.output, spec.table(core), spec.sender(core)
        ),
        arbiter(clk, rst, [grants, sent], router.incoming),
    )


@block
def _no_core(router: Side, dropped: Wire) -> Instances:
    """A packet for a place that has no core counts as dropped."""
    return (
        [tie(0, wire) for wire in (router.incoming.tvalid, *router.incoming.payload.values())],
        tie(1, router.outgoing.tready),
        ignore([router.incoming.tready, router.outgoing.tdata]),
        _both(router.outgoing.tvalid, router.outgoing.tlast, dropped),
    )


@block
def _both(one: Wire, other: Wire, result: Wire) -> Instances:
    @always_comb
    def drive() -> None:
        result.next = one and other

    return drive


@block
def mesh_network(
    clk: Wire,
    rst: Reset,
    status: Bundle,
    spec: MeshNetworkSpec,
    s_axis: Stream | None = None,
    m_axis: Stream | None = None,
    link: Bundle | None = None,
) -> Instances:
    """Only the first chip has the streams, and only one of several has links."""
    local = {node: Side(flit_stream(), flit_stream()) for node in spec.own_nodes}
    links = links_around(local, spec.grid, FLIT_BITS)
    mesh_link = Bundle(  # noqa: F841  (it names the handshakes, for those who count flits)
        **{
            f"{node.name}_{side}_{wire}": getattr(stream, wire)
            for (node, side), stream in links.items()
            for wire in ("tvalid", "tready")
        }
    )
    no_way, no_axon = ([flag() for _ in local] for _ in range(2))
    cores, instances = {core.node: core for core in spec.cores}, []
    saturated: list[Wire] = []
    for (node, router), dropped in zip(local.items(), no_axon, strict=True):
        if node in cores:
            host = Side(s_axis, m_axis) if s_axis and m_axis and not cores[node].part else None
            saturated += [] if host else [flag()]
            flags = status if host else Bundle(saturated=saturated[-1])
            core = _core(clk, rst, router, host, dropped, flags, cores[node], spec)
        else:
            core = _no_core(router, dropped)
        instances.append(named(f"core_{node.name}", core))
    instances.append(named("saturated", sticky(clk, rst, saturated, status["saturated"])))
    if s_axis is None:
        instances += [tie(0, status[name]) for name in ("framing", "range")]
    for node, side in spec.borders:
        assert link
        incoming, outgoing = side_of(links, node, side)
        pins = link.under(f"{node.name}_{side}")
        end = link_end(clk, rst, outgoing, incoming, pins, spec.chip_link)
        instances.append(named(f"end_{node.name}_{side}", end))
    mesh = routers(clk, rst, local, links, no_way, spec.grid, RouterSpec())
    return named("mesh", mesh), instances, count_drops(clk, rst, [*no_way, *no_axon], status)
