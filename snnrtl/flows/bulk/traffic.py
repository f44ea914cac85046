"""Traffic from all cores of a mesh at once, on Verilator."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from snnrtl.errors import CheckError
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.flows.conversion.port_text import connect, instance
from snnrtl.flows.design import Design
from snnrtl.flows.simulators.base import Sources
from snnrtl.flows.simulators.verilator import Verilator
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.verdicts import HEARTBEAT, PATIENCE_CYCLES

_SENT = np.dtype([("cycle", ">u4"), ("word", ">u8")])
_RECEIVED = np.dtype([("cycle", ">u4"), ("core", ">u4"), ("word", ">u8")])


class Flits(NamedTuple):
    """Of one core, in order. A word is the flit, with `tlast` above it."""

    cycles: Array
    words: Array


class Traffic:
    """`verilog` stands in for the mesh's own."""

    def __init__(self, design: Design, verilog: str | None = None) -> None:
        ports = list(design.spec.ports.values())
        self.cores, width = len(ports) // 2, ports[0].width
        wires, connections = [], []
        for n in range(self.cores):
            wires.append(f"assign out_word[{n}][63:{width}] = 0;" * (width < 64))
            connections += connect(ports[n], f"in_valid[{n}]", f"in_ready[{n}]", f"in_word[{n}]")
            outputs = f"out_valid[{n}]", f"out_ready[{n}]", f"out_word[{n}]"
            connections += connect(ports[self.cores + n], *outputs)
        harness = (
            files("snnrtl.flows.bulk")
            .joinpath("traffic_harness.v")
            .read_text()
            .replace("// SIZES", f"localparam CORES = {self.cores}, PATIENCE = {PATIENCE_CYCLES};")
            .replace(
                "// INSTANCE", "\n".join([*wires, instance(design.module, "dut", connections)])
            )
        )
        texts = {"harness.v": harness, "dut.v": verilog or generate_verilog(design)}
        self._built = Verilator(Sources("harness", texts, for_cocotb=False))

    def run(self, sent: Sequence[Flits], stalls: int = 0) -> list[Flits]:
        """What each core received. Sources and sinks pause in `stalls` per cent of the cycles."""
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for n, flits in enumerate(sent):
                np.rec.fromarrays(list(flits), _SENT).tofile(folder / f"core{n}.bin")
            finished, complaint = self._built.run(folder, HEARTBEAT.__eq__, [f"+stalls={stalls}"])
            if complaint or finished.status:
                raise CheckError(complaint or f"the simulation stopped early:\n{finished.ending}")
            records = np.frombuffer(
                bytes.fromhex((folder / "responses.hex").read_text()), _RECEIVED
            )
        own = (records[records["core"] == n] for n in range(self.cores))
        return [
            Flits(each["cycle"].astype(np.int64), each["word"].astype(np.int64)) for each in own
        ]
