"""A block between cocotbext-axi's source and sink. `test_other_tools.py` runs it."""

import os
from collections import defaultdict
from itertools import count, groupby
from random import Random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource
from support import design

from snnrtl.tb.common.bench import STATUS
from snnrtl.tb.common.predictor import Predictor
from snnrtl.tb.common.traffic import take_cycles


def wire_of(port, beat, wire):
    low, width = port.wires[wire]
    return port.pack(beat) >> low & (1 << width) - 1


def frame_of(port, beats):
    wires = (wire for wire in ("tdata", "tuser") if wire in port.wires)
    return AxiStreamFrame(**{wire: [wire_of(port, beat, wire) for beat in beats] for wire in wires})


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def frames(dut):
    bench, rng = design(*os.environ["DESIGN"].split()).bench(), Random(1)
    ports, clients = bench.spec.ports, {}
    dut.rst.value = 1
    for name, port in ports.items():
        kind = AxiStreamSource if port.is_input else AxiStreamSink
        clients[name] = kind(AxiStreamBus.from_prefix(dut, name), dut.clk, dut.rst, byte_lanes=1)
        clients[name].log.setLevel("WARNING")
        clients[name].set_pause_generator(rng.random() < 0.3 for _ in count())
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0

    predictor, expected = Predictor(bench), defaultdict(list)
    traffic = take_cycles(bench, bench.random(rng), 600)
    for name, burst in groupby(traffic, lambda transaction: transaction.port):
        for transaction in burst:
            if name in bench.data_ports and "tlast" in ports[name].wires:
                # The client ends every frame with tlast.
                transaction.beats[-1]["last"] = 1
            for expectation in predictor.accept(transaction):
                expected[expectation.port].append(expectation.beat)
            beats = []
            for n, beat in enumerate(transaction.beats, 1):
                beats.append(beat)
                if beat.get("last") or n == len(transaction.beats):
                    await clients[name].send(frame_of(ports[name], beats))
                    beats = []
        await clients[name].wait()
        if len(bench.data_ports) > 1:
            # Packets of two inputs that meet inside may leave in either order.
            await ClockCycles(dut.clk, 50)

    assert expected
    expected.pop(STATUS, None)  # it is no stream
    for name, beats in expected.items():
        port, start = ports[name], 0
        while start < len(beats):
            frame = await clients[name].recv(compact=False)
            wanted = beats[start : start + len(frame.tdata)]
            assert list(frame.tdata) == [wire_of(port, beat, "tdata") for beat in wanted]
            if "tuser" in port.wires:
                assert frame.tuser == [wire_of(port, beat, "tuser") for beat in wanted]
            if "tlast" in port.wires:
                assert [beat["last"] for beat in wanted] == [0] * (len(wanted) - 1) + [1]
            start += len(wanted)
    await ClockCycles(dut.clk, 50)
    assert all(client.empty() for client in clients.values())
