"""Runs many transactions through a design's Verilog, with no Python in the loop."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snnrtl.errors import CheckError
from snnrtl.flows.conversion.convert import memory_files
from snnrtl.flows.conversion.link_pair import with_far_end
from snnrtl.flows.conversion.port_text import connect, instance
from snnrtl.flows.design import Design
from snnrtl.flows.simulators.base import Simulator, Sources
from snnrtl.flows.simulators.meters import DECLARATIONS, READING, Meters, with_metered_memories
from snnrtl.flows.simulators.waves import Waves
from snnrtl.progress import progress_bar
from snnrtl.spec.ports import Port
from snnrtl.tb.common.arrays import Array, narrowed
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.verdicts import PATIENCE_CYCLES, PERIOD_NS
from snnrtl.tb.common.words import pack_words, unpack_words, whole_bytes

TOP = "harness"
SCOPE = f"{TOP}.dut"
_CYCLE_BYTES = 8
_WIDEST_PRINT = 4096
_LINES_AT_ONCE = 1 << 22  # in bytes


def time_ns(cycle: int) -> float:
    return (cycle + 0.5) * PERIOD_NS


class Ending(NamedTuple):
    reason: str  # quiet, hang, endless or unknown
    cycle: int
    first_input: int
    counts: Mapping[str, int]
    flags: Sequence[tuple[int, str]]  # each change: its cycle, and a digit for each flag
    meters: Meters | None = None


class Response(NamedTuple):
    """The beats of one output: their fields, and the cycle of each."""

    fields: dict[str, Array]
    cycles: Array


class Harness:
    """The files of one bulk run."""

    def __init__(
        self,
        design: Design,
        folder: Path,
        inner: Sequence[Port] = (),
        counted: Mapping[str, str] | None = None,
        stalls: bool = False,
        metered: bool = False,
    ) -> None:
        """The `inner` streams are recorded too, in a run with `+inside`.

        With `stalls`, the source idles and the sinks stall, in spells of every length.
        With `metered`, it counts a network's latency and its accesses to memories.
        """
        self.counted, self.stalls, self.flags = counted or {}, stalls, design.bench().flags
        self.design, self.folder, self.inner, self.metered = design, folder, inner, metered
        ports = design.spec.ports.values()
        self.inputs = [port for port in ports if port.is_input]
        self.outputs = [*(port for port in ports if not port.is_input), *inner]
        self.word_bytes = whole_bytes(max(port.width for port in self.inputs))

    def build(self, simulator: type[Simulator], verilog: str, waves: Waves | None) -> Simulator:
        sizes = f"INPUTS = {len(self.inputs)}, OUTPUTS = {len(self.outputs)}"
        sizes += f", STALLS = {self.stalls:d}"
        sizes += f", DATA_INPUTS = {len(self.design.bench().data_ports)}"
        counting = with_metered_memories(verilog, self.design.module, TOP) if self.metered else None
        harness = (
            files("snnrtl.flows.bulk")
            .joinpath("bulk_harness.v")
            .read_text()
            .replace("// SIZES", f"localparam {sizes}, IN_BYTES = {self.word_bytes};")
            .replace("// INSTANCE", self._instance(counts_accesses=bool(counting)))
        )
        verilog = with_far_end(self.design, counting or verilog)
        texts = {"harness.v": harness, "dut.v": verilog} | memory_files(self.design)
        probe = waves.probe(verilog) if waves else None
        return simulator(Sources(TOP, texts, probe=probe, for_cocotb=False))

    def write_stimulus(self, pieces: Iterable[Batch]) -> int:
        """Returns the number of beats."""
        beats = 0
        with (self.folder / "stimulus.bin").open("wb") as file:
            for piece in pieces:
                port = self.design.spec.ports[piece.port]
                records = pack_words(port, piece.fields, 2 + self.word_bytes)
                records[:, :2] = divmod(self.inputs.index(port), 256)
                file.write(records.tobytes())
                beats += len(records)
        return beats

    def run(self, built: Simulator, beats: int, plusargs: Sequence[str] = ()) -> Ending:
        bench, endings, counts = self.design.bench(), [], dict[str, int]()
        flags, meters = list[tuple[int, str]](), Meters()
        limits = (
            f"+patience={PATIENCE_CYCLES + bench.longest_silence}",
            f"+longest_answer={bench.longest_answer}",
        )
        with progress_bar(beats, "beats", range(beats)) as progress:

            def consume(line: str) -> bool:
                match line.split():
                    case ["snnrtl:", "at", done]:
                        progress.update(int(done) - progress.n)
                    case ["snnrtl:", "count", name, count]:
                        counts[name] = int(count)
                    case ["snnrtl:", "flags", cycle, digits]:
                        flags.append((int(cycle), digits))
                    case ["snnrtl:", "meter", *reading]:
                        meters.note(*reading)
                    case ["snnrtl:", "end", reason, cycle, first_input]:
                        endings.append(Ending(reason, int(cycle), int(first_input), counts, flags))
                return line.startswith("snnrtl:")

            finished, complaint = built.run(self.folder, consume, [*limits, *plusargs])
        if complaint:
            raise CheckError(complaint)
        if not endings or finished.status:
            raise CheckError(f"the simulation stopped early:\n{finished.ending}")
        return endings[0]._replace(meters=meters if self.metered else None)

    def read_responses(self) -> dict[str, Response]:
        return {port.name: self._read_response(port) for port in self.outputs}

    def _read_response(self, port: Port) -> Response:
        size = _CYCLE_BYTES + whole_bytes(port.width)
        parts = [_decode(port, np.zeros((0, size), np.uint8))]
        with (self.folder / f"{port.name}.hex").open() as file:
            while lines := file.readlines(_LINES_AT_ONCE):
                try:
                    records = np.frombuffer(bytes.fromhex("".join(lines)), np.uint8)
                except ValueError:
                    line = next(line for line in lines if set(line) & set("xXzZ"))
                    cycle, word = line[: 2 * _CYCLE_BYTES], line[2 * _CYCLE_BYTES :].strip()
                    raise CheckError(
                        f"at {time_ns(int(cycle, 16)):.0f} ns: {port.name} is {word} while "
                        "valid: it holds X or Z"
                    ) from None
                parts.append(_decode(port, records.reshape(-1, size)))
        return Response(
            {name: np.concatenate([part.fields[name] for part in parts]) for name in port.places},
            np.concatenate([part.cycles for part in parts]),
        )

    def _instance(self, counts_accesses: bool) -> str:
        connections: list[str] = []
        declarations, opens, writes, closes = [], [], [], []
        for n, port in enumerate(self.inputs):
            connections += connect(port, f"in_valid[{n}]", f"in_ready[{n}]", "in_word")
        for n, port in enumerate(self.outputs):
            word, file = f"output{n}_word", f"output{n}_file"
            declarations.append(f"wire [{port.width - 1}:0] {word}; integer {file};")
            if port in self.inner:
                wires = ", ".join(f"dut.{port.name}_{wire}" for wire in reversed(port.wires))
                moves = f"dut.{port.name}_tvalid && dut.{port.name}_tready"
                declarations.append(f"assign {word} = {{{wires}}};")
                declarations.append(f"assign out_offered[{n}] = watches_inside && {moves};")
            else:
                connections += connect(port, f"out_offered[{n}]", f"out_ready[{n}]", word)
            opens.append(f'{file} = $fopen("{port.name}.hex", "w");')
            writes.append(f"if (out_valid[{n}]) $fdisplay({file}, {_record(word, port.width)});")
            closes.append(f"$fclose({file});")
            if n == 0 and "tlast" in port.wires:
                writes.append(f"if (out_valid[0] && {word}[{port.width - 1}]) ended = ended + 1;")
        for name, path in self.counted.items():
            scope, count = f"dut.{path[: path.rfind('.') + 1]}", f"{name}_beats"
            more = f"{count} + (dut.{path}_tvalid && dut.{path}_tready)"
            declarations.append(f"reg [63:0] {count};")
            declarations.append(f"always @(posedge {scope}clk) {count} <= {scope}rst ? 0 : {more};")
            closes.append(f'$display("snnrtl: count {name} %0d", {count});')
        if self.flags:
            top = len(self.flags) - 1
            connections += [f".{name}(flags[{top - n}])" for n, name in enumerate(self.flags)]
            declarations.append(f"wire [{top}:0] flags; reg [{top}:0] shown = 0;")
            # With each result, and at the end: a statement in every cycle would cost too much.
            note = 'if (flags !== shown) $display("snnrtl: flags %0d %b", $time / 10, flags);'
            writes.append(f"if (out_valid[0]) begin {note} shown = flags; end")
            closes.append(f"if (last_output != 0) {note}")
        declarations += [DECLARATIONS] * self.metered
        closes += [READING] * counts_accesses
        tasks = {"open": opens, "write": writes, "close": closes}
        return "\n".join(
            [
                *declarations,
                instance(self.design.module, "dut", connections),
                *(
                    f"task {verb}_responses; begin {' '.join(body)} end endtask"
                    for verb, body in tasks.items()
                ),
                "",
            ]
        )


def _record(word: str, width: int) -> str:
    """The cycle, then the word padded to bytes, in slices that Verilator is willing to print."""
    lows = reversed(range(0, width, _WIDEST_PRINT))
    slices = [f"{word}[{min(low + _WIDEST_PRINT, width) - 1}:{low}]" for low in lows]
    slices[0] = "{cycle, " + "1'b0, " * (-width % 8) + slices[0] + "}"
    return ", ".join([f'"{"%h" * len(slices)}"', *slices])


def _decode(port: Port, records: Array) -> Response:
    cycles = records[:, :_CYCLE_BYTES].copy().view(">i8")[:, 0]
    return Response(narrowed(unpack_words(port, records[:, _CYCLE_BYTES:])), cycles)
