"""Verilog would cut or pad a wire in silence, so joining unequal ones is an error at generation."""

import pytest

from snnrtl.errors import CheckError
from snnrtl.rtl.parts import memory, selection, stream, wiring
from snnrtl.rtl.parts.arbiter import arbiter
from snnrtl.rtl.parts.signals import flag, reset, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream

CLK, RST, ON = flag(), reset(), flag()


def packets(bits=8, **sideband):
    return Stream(unsigned(bits), tlast=flag(), **sideband)


def address():
    return unsigned(2)


STREAM_PARTS = {
    "stage": lambda a, b: stream.stage(CLK, RST, a, b),
    "skid_buffer": lambda a, b: stream.skid_buffer(CLK, RST, a, b),
    "fifo": lambda a, b: stream.fifo(CLK, RST, a, b, 3),
    "broadcast": lambda a, b: stream.broadcast(CLK, RST, a, a.branch(), b),
    "arbiter": lambda a, b: arbiter(CLK, RST, [a, a.twin()], b),
    "arbiter's second input": lambda a, b: arbiter(CLK, RST, [a, b], a.twin()),
}
WIRING = {
    "connect": wiring.connect,
    "join": lambda a, b: wiring.join([unsigned(len(a) - 1), flag()], b),
    "split": lambda a, b: wiring.split(a, [unsigned(len(b) - 1), flag()]),
    "register": lambda a, b: memory.register(CLK, ON, a, b),
    "delayed": lambda a, b: delayed(Stages(CLK, ON, 2), a, b),
    "ram": lambda a, b: memory.ram(CLK, ON, address(), a, address(), b),
    "ram's address": lambda a, b: memory.ram(CLK, ON, a, flag(), b, flag()),
    "gate": lambda a, b: selection.gate(ON, a, b),
    "choose": lambda a, b: selection.choose(ON, a, b, unsigned(len(a))),
    "pick": lambda a, b: selection.pick(ON, [a, unsigned(len(a))], b),
}


@pytest.mark.parametrize("part", STREAM_PARTS.values(), ids=STREAM_PARTS)
def test_a_stream_part_needs_equal_payloads(part):
    part(packets(), packets())
    for other in (packets(4), packets(9), packets().without("tlast"), packets(tuser=flag())):
        for sides in ((packets(), other), (other, packets())):
            with pytest.raises(CheckError, match=r"joins unequal streams: tdata\["):
                part(*sides)


@pytest.mark.parametrize(
    "part",
    [
        lambda a, b: stream.stream_gate(ON, a, b),
        lambda a, b: stream.broadcast(CLK, RST, a, b, a.twin()),
    ],
    ids=["stream_gate", "broadcast"],
)
def test_a_part_that_passes_only_the_handshake_needs_a_branch(part):
    source = packets()
    part(source, source.branch())
    for other in (source.twin(), source.branch().without("tlast")):
        with pytest.raises(CheckError):
            part(source, other)


@pytest.mark.parametrize("part", WIRING.values(), ids=WIRING)
def test_wiring_needs_equal_widths(part):
    part(unsigned(8), unsigned(8))
    for bits in (4, 9):
        with pytest.raises(CheckError, match=f"joins unequal widths: 8 .*and {bits}"):
            part(unsigned(8), unsigned(bits))


def test_a_slice_lies_inside_its_word():
    wiring.extract(unsigned(8), 4, unsigned(4))
    with pytest.raises(CheckError, match="bits 5 to 8 of a word of 8 bits"):
        wiring.extract(unsigned(8), 5, unsigned(4))
