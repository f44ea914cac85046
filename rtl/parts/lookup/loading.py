"""Letting a load of weights in between two computations."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.memory import shift_register
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, constant_flag, flag
from snnrtl.rtl.parts.stream import Stream, handshake, mark_last


@block
def load_gate(
    clk: Wire, rst: Reset, offered: Wire, busy: Wire | None, done: Wire, loaded: Wire, clear: Wire
) -> Instances:
    """Stops the data for an offered load. The way is `clear` once the last of it has left."""
    in_use = constant_flag(False) if busy is None else busy

    @always_comb
    def accept() -> None:
        clear.next = not loaded and not in_use

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if done:
            loaded.next = True
        elif offered:
            loaded.next = False

    return accept, control


@block
def weight_register(
    clk: Wire, rst: Reset, load: Stream, busy: Wire | None, loaded: Wire, weights: Wire
) -> Instances:
    """Holds loaded weights in flip-flops. The first beat ends up in the low bits."""
    taken, done, beats = flag(), flag(), len(weights) // len(load.tdata)
    last = flag() if beats > 1 else constant_flag(True)

    @always_comb
    def finish() -> None:
        done.next = taken and last

    return (
        finish,
        load_gate(clk, rst, load.tvalid, busy, done, loaded, load.tready),
        handshake(load, taken),
        [mark_last(clk, rst, load, beats, last)] if beats > 1 else [],
        shift_register(clk, taken, load.tdata, weights),
    )
