"""A network on a mesh. Each core receives a step, runs its layers on it, and sends the result."""

from typing import NamedTuple

from myhdl import always_comb, block

from snnrtl.rtl.chip_link import link_end
from snnrtl.rtl.merger import expanded, flit_stream
from snnrtl.rtl.mesh import count_drops, links_around, routers, side_of
from snnrtl.rtl.network import network
from snnrtl.rtl.parts.arbiter import arbiter
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.intake import intake, one_step_intake
from snnrtl.rtl.parts.layers.link import link as layer_link
from snnrtl.rtl.parts.layers.link import needs_link
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.packets.core_rx import core_rx
from snnrtl.rtl.parts.packets.core_tx import core_tx
from snnrtl.rtl.parts.packets.event_rx import event_rx
from snnrtl.rtl.parts.packets.event_tx import event_tx
from snnrtl.rtl.parts.signals import Bundle, Instances, Reset, Wire, flag, named, unsigned
from snnrtl.rtl.parts.sticky import sticky
from snnrtl.rtl.parts.stream import Stream, skid_buffer, stage
from snnrtl.rtl.parts.wiring import ignore
from snnrtl.rtl.router import Side
from snnrtl.spec.fan_out_table import FanOutTableSpec
from snnrtl.spec.merger import MergerSpec
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.ports import DATA_IN
from snnrtl.spec.router import RouterSpec
from snnrtl.spec.shared.event_link import EventLink, Sink
from snnrtl.spec.shared.graph import identifier
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, FLIT_BITS, Marker
from snnrtl.spec.shared.layer import Steps


class _Planes(NamedTuple):
    """How a dense stream is sent."""

    table: FanOutTableSpec
    merger: MergerSpec


class _Events(NamedTuple):
    """How a stream of events is sent."""

    sinks: tuple[Sink, ...]
    link: EventLink


class _Plan(NamedTuple):
    """All that a core's hardware depends on."""

    network: NetworkSpec | None
    names: tuple[str, ...]  # of its layers
    received: Steps
    wanted: Steps  # the same values, as the layers or the output port take them
    given: Steps  # by the layers or the input port
    sent: Steps
    credits: tuple[int, ...]  # the flit that asks each of its feeders for a step
    sender: _Planes | _Events
    receiver: MergerSpec | EventLink
    has_one_step_samples: bool


def _plan(spec: MeshNetworkSpec, core: Core) -> _Plan:
    own = core.network
    names = [identifier(n, spec.names) for n in core.layers]
    if own and len(own.layers) > len(names):
        names.append("result")
    credits = tuple(spec.grid.base(each.node, Marker.CREDIT) for each in spec.feeders(core))
    formats = core.input, spec.wanted(core), spec.given(core), core.output
    sender = (
        _Events(spec.event_sinks(core), spec.event_link_from(core))
        if core.output.sparse
        else _Planes(spec.table(core), spec.sender(core))
    )
    receiver = spec.event_links[core.source] if core.input.sparse else spec.receiver(core)
    return _Plan(own, tuple(names), *formats, credits, sender, receiver, bool(spec.repeats))


@block
def _regrouped(clk: Wire, rst: Reset, source: Stream, sink: Stream, plan: _Plan) -> Instances:
    """Brings what a core has received into the format that is wanted, behind a register."""
    if not needs_link(plan.received, plan.wanted, 0):
        return skid_buffer(clk, rst, source, sink)
    fitting = sink.twin()
    return (
        layer_link(clk, rst, source, fitting, plan.received, plan.wanted, 0),
        skid_buffer(clk, rst, fitting, sink),
    )


@block
def _unpacked(clk: Wire, rst: Reset, flits: Stream, spikes: Stream, spec: MergerSpec) -> Instances:
    """Gives the spikes and markers of lists and bitmaps, with a register on either side."""
    arrived, found = flit_stream(), spikes.twin()
    return (
        named("arrivals", skid_buffer(clk, rst, flits, arrived)),
        named("expander", expanded(clk, rst, arrived, found, spec)),
        named("events", stage(clk, rst, found, spikes)),
    )


@module
def core(
    clk: Wire,
    rst: Reset,
    router: Side,
    host: Side | None,
    dropped: Wire,
    status: Bundle,
    plan: _Plan,
) -> Instances:
    """Receives each step as packets, runs its layers on it, and sends the result as packets.

    With `host`, the world outside stands in the layers' place. That core drives the flags of its
    intake, and each other core a `saturated` of its own.
    """
    received = Stream.of(plan.received.port(DATA_IN))
    grants, sent, credit = flit_stream(), flit_stream(), flag()
    results = outputs = Stream.of(plan.sent.port(DATA_IN))
    instances = []
    if needs_link(plan.given, plan.sent, 0):
        results = Stream.of(plan.given.port(DATA_IN))
        instances.append(
            named("to_send", layer_link(clk, rst, results, outputs, plan.given, plan.sent, 0))
        )
    if layers := plan.network:
        inputs = Stream.of(plan.wanted.port(DATA_IN))
        instances.append(named("", network(clk, rst, inputs, results, status, layers, plan.names)))
    else:
        assert host
        inputs = host.outgoing
        admit = one_step_intake if plan.has_one_step_samples else intake
        instances.append(admit(clk, rst, host.incoming, results, status, plan.given))
    answers = grants, credit, dropped, received
    if isinstance(link := plan.receiver, EventLink):
        size = plan.received.size
        instances.append(event_rx(clk, rst, router.outgoing, *answers, size, plan.credits, link))
    else:
        spikes = Stream(unsigned(BASE_BITS + 1 + AXON_BITS))
        instances.append(named("", _unpacked(clk, rst, router.outgoing, spikes, link)))
        instances.append(core_rx(clk, rst, spikes, *answers, plan.received, plan.credits))
    return (
        instances,
        _regrouped(clk, rst, received, inputs, plan),
        event_tx(clk, rst, outputs, credit, sent, plan.sent.size, *plan.sender)
        if isinstance(plan.sender, _Events)
        else core_tx(clk, rst, outputs, credit, sent, plan.sent, *plan.sender),
        arbiter(clk, rst, [grants, sent], router.incoming),
    )


@module
def no_core(router: Side, dropped: Wire) -> Instances:
    """Stands where a mesh has no core, and counts each packet for that place as dropped."""
    return (
        [tie(0, wire) for wire in (router.incoming.tvalid, *router.incoming.payload.values())],
        tie(1, router.outgoing.tready),
        ignore([router.incoming.tready, router.outgoing.tdata]),
        _both(router.outgoing.tvalid, router.outgoing.tlast, dropped),
    )


@block
def _both(one: Wire, other: Wire, result: Wire) -> Instances:
    """ANDs two flags."""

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
    """Runs a network on a mesh of cores.

    Only the first chip has the streams, and only one of several has links.
    """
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
    cores, instances = {each.node: each for each in spec.cores}, []
    saturated: list[Wire] = []
    for (node, router), dropped in zip(local.items(), no_axon, strict=True):
        if node in cores:
            host = Side(s_axis, m_axis) if s_axis and m_axis and not cores[node].network else None
            saturated += [] if host else [flag()]
            flags = status if host else Bundle(saturated=saturated[-1])
            own = core(clk, rst, router, host, dropped, flags, _plan(spec, cores[node]))
        else:
            own = no_core(router, dropped)
        instances.append(named(f"core_{node.name}", own))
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
