"""Streams inside a layer whose beats have named fields, and queues for them."""

from typing import TYPE_CHECKING

from myhdl import block

from snnrtl.rtl.parts.layers.link import queue
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like, unsigned
from snnrtl.rtl.parts.stream import Stream, fifo, stage
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram


class Record(Stream):
    """Its payload is all the wires that it is given."""

    @property
    def payload(self) -> dict[str, Wire]:
        return {name: wire for name, wire in vars(self).items() if name not in ("tvalid", "tready")}

    def twin(self) -> "Record":
        return Record(**{name: like(wire) for name, wire in self.payload.items()})

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Wire: ...


@block
def short_queue(clk: Wire, rst: Reset, source: Record, sink: Record, depth: int) -> Instances:
    """Offers a beat in the cycle after it came. All its fields share a word of LUT RAM."""
    fields = list(source.payload.values())
    written, read = (unsigned(sum(map(len, fields))) for _ in range(2))
    return (
        join(fields, written),
        fifo(clk, rst, source.carrying(written), sink.carrying(read), depth, wrapped_ram),
        split(read, list(sink.payload.values())),
    )


@block
def long_queue(clk: Wire, rst: Reset, source: Record, sink: Record, depth: int) -> Instances:
    """Holds two beats more than `depth`, and offers one three cycles after it came.

    Block RAM answers late in the cycle, so a register follows it.
    """
    read = source.twin()
    return queue(clk, rst, source, read, depth), stage(clk, rst, read, sink)
