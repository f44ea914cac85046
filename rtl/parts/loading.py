"""Letting a load of weights in between two computations."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag
from snnrtl.rtl.parts.stream import Stream, handshake


@block
def load_gate(clk: Wire, rst: Reset, load: Stream, busy: Wire, loaded: Wire) -> Instances:
    """`loaded` is low after reset and while a load waits; data must not enter then.

    The load is taken once nothing keeps the block `busy`.
    """

    @always_comb
    def accept() -> None:
        load.tready.next = not loaded and not busy

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if load.tvalid:
            loaded.next = load.tready

    return accept, control


@block
def weight_register(
    clk: Wire, rst: Reset, load: Stream, in_use: Wire, loaded: Wire, weights: Wire
) -> Instances:
    taken = flag()
    return (
        load_gate(clk, rst, load, in_use, loaded),
        handshake(load, taken),
        register(clk, taken, load.tdata, weights),
    )
