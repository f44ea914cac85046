"""The stream contract, and the parts that carry a stream without looking inside it.

A beat moves on a rising edge when `tvalid` and `tready` are both high. `tvalid` never waits for
`tready`, and the payload holds until it is taken.
"""

from collections.abc import Sequence
from typing import Self

from myhdl import always_comb, always_seq, block

from snnrtl.errors import CheckError
from snnrtl.rtl.parts.counters import cycle_ahead, next_in_ring
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.memory import Ram, ram, register
from snnrtl.rtl.parts.selection import choose, inverse
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed_valid
from snnrtl.rtl.parts.wiring import connect, join
from snnrtl.spec.ports import PAYLOAD_WIRES, Port


class Stream:
    tdata: Wire
    tuser: Wire
    tlast: Wire

    def __init__(self, tdata: Wire | None = None, **sideband: Wire) -> None:
        """Without `tdata`, it is the handshake of a payload that travels beside it."""
        self.tvalid = flag()
        self.tready = flag()
        vars(self).update(sideband if tdata is None else {"tdata": tdata, **sideband})

    @classmethod
    def of(cls, port: Port) -> Self:
        return cls(
            **{
                wire: flag() if wire == "tlast" else unsigned(bits.width)
                for wire, bits in port.wires.items()
            }
        )

    @property
    def payload(self) -> dict[str, Wire]:
        return {wire: getattr(self, wire) for wire in PAYLOAD_WIRES if hasattr(self, wire)}

    def member(self, suffix: str) -> "Stream":
        """The port whose name has this suffix; or, where none has, this one."""
        stream: Stream = vars(self).get(suffix, self)
        return stream

    def twin(self) -> "Stream":
        """A new stream of the same shape."""
        return Stream(**{name: like(wire) for name, wire in self.payload.items()})

    def branch(self) -> "Stream":
        """The same payload under a new handshake."""
        return Stream(**self.payload)

    def carrying(self, tdata: Wire, **sideband: Wire) -> "Stream":
        """The same handshake over a new payload: the output of combinational logic."""
        view = Stream(tdata, **sideband)
        view.tvalid, view.tready = self.tvalid, self.tready
        return view

    def without(self, wire: str) -> "Stream":
        """The same stream, for a part that is not to carry this wire."""
        view = Stream(**{name: each for name, each in self.payload.items() if name != wire})
        view.tvalid, view.tready = self.tvalid, self.tready
        return view


def check_payloads(part: str, *streams: Stream) -> None:
    """A part that carries a payload needs the same wires, as wide, on every side."""
    shapes = [
        ", ".join(f"{name}[{len(wire)}]" for name, wire in stream.payload.items()) or "no payload"
        for stream in streams
    ]
    if len(set(shapes)) > 1:
        raise CheckError(f"{part} joins unequal streams: {' and '.join(dict.fromkeys(shapes))}")


def _check_branch(part: str, source: Stream, branch: Stream) -> None:
    """A part that drives only the handshake would leave any other payload undriven."""
    if any(wire is not source.payload.get(name) for name, wire in branch.payload.items()):
        raise CheckError(f"{part} passes on no payload; give it a branch() of its source")
    check_payloads(part, source, branch)


@block
def handshake(stream: Stream, taken: Wire) -> Instances:
    """Says that a beat moves."""

    @always_comb
    def drive() -> None:
        taken.next = stream.tvalid and stream.tready

    return drive


@block
def conveyor(clk: Wire, rst: Reset, source: Stream, sink: Stream, depth: int) -> Instances:
    """The handshake over pipeline registers that all move while `source.tready` is high."""

    @always_comb
    def room() -> None:
        source.tready.next = sink.tready or not sink.tvalid

    valid = delayed_valid(Stages(clk, source.tready, depth), rst, source.tvalid, sink.tvalid)
    return room, named("valid", valid)


@block
def stage(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """A pipeline register. Ready passes through it without one."""
    check_payloads("stage", source, sink)
    taken = flag()
    registers = [
        named(name, register(clk, taken, wire, sink.payload[name]))
        for name, wire in source.payload.items()
    ]
    return conveyor(clk, rst, source, sink, 1), handshake(source, taken), registers


@block
def skid_buffer(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """Registers every output, ready too, and still moves a beat in each cycle."""
    check_payloads("skid_buffer", source, sink)
    spare, offer, taken = source.twin(), source.twin(), flag()

    @always_comb
    def steer() -> None:
        source.tready.next = not spare.tvalid
        offer.tvalid.next = source.tvalid or spare.tvalid

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        spare.tvalid.next = offer.tvalid and not offer.tready

    datapath = [
        (
            named(f"catch_{name}", register(clk, taken, wire, spare.payload[name])),
            choose(spare.tvalid, wire, spare.payload[name], offer.payload[name]),
        )
        for name, wire in source.payload.items()
    ]
    return steer, control, handshake(source, taken), datapath, stage(clk, rst, offer, sink)


@block
def fifo(
    clk: Wire,
    rst: Reset,
    source: Stream,
    sink: Stream,
    depth: int,
    memory: Ram = ram,
    can_fill: bool = True,
) -> Instances:
    """Holds at least `depth` beats. Both its handshake outputs are registers.

    Unless it `can_fill`, it is always ready, and the source must never give it more.
    """
    check_payloads("fifo", source, sink)
    head, tail = counter(depth + 1, initial=1), counter(depth + 1, initial=1)
    after_head, after_tail, push, pop, is_full = like(head), like(tail), flag(), flag(), flag()

    @always_seq(clk.posedge, reset=rst)
    def pointers() -> None:
        if push:
            tail.next = after_tail
        if pop:
            head.next = after_head
        sink.tvalid.next = push or (sink.tvalid and not (pop and after_head == tail))
        is_full.next = not pop and (is_full or (push and after_tail == head))

    memories = [
        named(name, memory(clk, push, tail, wire, head, sink.payload[name]))
        for name, wire in source.payload.items()
    ]
    return (
        [
            pointers,
            inverse(is_full, source.tready) if can_fill else tie(1, source.tready),
            memories,
        ],
        [handshake(source, push), handshake(sink, pop)],
        [next_in_ring(head, after_head), next_in_ring(tail, after_tail)],
    )


@block
def broadcast(clk: Wire, rst: Reset, source: Stream, onward: Stream, copy: Stream) -> Instances:
    """Send each beat both ways. `onward` is `source.branch()`."""
    _check_branch("broadcast", source, onward)
    check_payloads("broadcast", source, copy)
    aside = source.branch()

    @always_comb
    def fork() -> None:
        source.tready.next = onward.tready and aside.tready
        onward.tvalid.next = source.tvalid and aside.tready
        aside.tvalid.next = source.tvalid and onward.tready

    return fork, skid_buffer(clk, rst, aside, copy)


@block
def _prong(clk: Wire, rst: Reset, source: Stream, branch: Stream, waits: Wire) -> Instances:
    """Offers the source's beat to one branch of a fork, until that has taken it."""
    has_taken = flag()

    @always_comb
    def offer() -> None:
        branch.tvalid.next = source.tvalid and not has_taken
        waits.next = not (has_taken or branch.tready)

    @always_seq(clk.posedge, reset=rst)
    def remember() -> None:
        has_taken.next = source.tvalid and not source.tready and not waits

    return offer, remember


@block
def fork(clk: Wire, rst: Reset, source: Stream, branches: Sequence[Stream]) -> Instances:
    """Sends each beat to several branches, each when it is ready. They share the payload."""
    for n in range(len(branches)):
        _check_branch("fork", source, branches[n])
    waits, waiting = [flag() for _ in branches], unsigned(len(branches))

    @always_comb
    def let_go() -> None:
        source.tready.next = waiting == 0

    prongs = [
        named(f"branch{n}", _prong(clk, rst, source, branches[n], waits[n]))
        for n in range(len(branches))
    ]
    return let_go, prongs, join(waits, waiting)


@block
def pass_through(source: Stream, sink: Stream) -> Instances:
    """Connects two streams with wires alone."""
    check_payloads("pass_through", source, sink)
    payload = [connect(wire, sink.payload[name]) for name, wire in source.payload.items()]
    return payload, connect(source.tvalid, sink.tvalid), connect(sink.tready, source.tready)


@block
def stream_gate(is_open: Wire, source: Stream, sink: Stream) -> Instances:
    """Let beats through only while open. `sink` is `source.branch()`."""
    _check_branch("stream_gate", source, sink)

    @always_comb
    def drive() -> None:
        sink.tvalid.next = source.tvalid and is_open
        source.tready.next = sink.tready and is_open

    return drive


@block
def mark_last(clk: Wire, rst: Reset, stream: Stream, length: int, last: Wire) -> Instances:
    """`last` is high on every length-th beat."""
    position, taken = counter(length), flag()
    return handshake(stream, taken), cycle_ahead(clk, rst, taken, length, position, last)
