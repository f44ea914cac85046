"""A block's timing diagram, from a simulation: its first inputs, and its first outputs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from snnrtl.errors import CheckError
from snnrtl.flows.benches.cocotb_run import run_cocotb
from snnrtl.flows.conversion.convert import generate_verilog, memory_files, with_cell_models
from snnrtl.flows.design import Design
from snnrtl.flows.simulators.base import Sources
from snnrtl.flows.simulators.icarus import Icarus
from snnrtl.flows.system.rendering import render
from snnrtl.spec.ports import Port
from snnrtl.tb.common.verdicts import REQUEST_FILE, TRACE_FILE, Request

Cycle = Mapping[str, str]  # each wire's bits
_COLUMNS = 19
_MOST_PORTS_EACH_WAY = 2
_DIGITS = 4


class Signal(NamedTuple):
    name: str
    values: Sequence[int | None]  # None where cycles are left out, or a word means nothing
    is_word: bool

    @property
    def words(self) -> Iterator[tuple[int, int, str]]:
        """Each one's first column, its length and its label. Of a long one, the lowest digits."""
        start = 0
        for value, columns in groupby(self.values):
            length = len(list(columns))
            if value is not None:
                digits = f"{value:x}"
                yield (
                    start,
                    length,
                    digits if len(digits) <= _DIGITS else f"…{digits[1 - _DIGITS :]}",
                )
            start += length


def simulated_cycles(design: Design) -> list[Cycle]:
    texts = {"design.v": with_cell_models(generate_verilog(design))} | memory_files(design)
    with TemporaryDirectory() as scratch:
        folder, request = (
            Path(scratch),
            Request(design.bench_module, design.spec.settings()),
        )
        (folder / REQUEST_FILE).write_text(json.dumps(request))
        built = Icarus(Sources(design.module, texts))
        if failure := run_cocotb(built, folder, "snnrtl.tb.common.trace", ["trace"], {}):
            raise CheckError(f"{design.module} failed while its timing was drawn: {failure}")
        return list(json.loads((folder / TRACE_FILE).read_text()))


def _first_beat(cycles: Sequence[Cycle], port: Port) -> int | None:
    wires = f"{port.name}_tvalid", f"{port.name}_tready"
    return next((n for n, each in enumerate(cycles) if all(each[w] == "1" for w in wires)), None)


def _signals(port: Port, shown: Sequence[Cycle | None]) -> Iterator[Signal]:
    def value(cycle: Cycle | None, wire: str) -> int | None:
        if cycle is None:
            return None
        if wire in port.wires and cycle[f"{port.name}_tvalid"] == "0":
            return 0 if wire == "tlast" else None
        return int(cycle[f"{port.name}_{wire}"], 2)

    for wire in port.widths:
        values = [value(cycle, wire) for cycle in shown]
        yield Signal(f"{port.name}_{wire}", values, wire in ("tdata", "tuser"))


def timing_diagram(design: Design) -> str:
    """As SVG. Cycle 0 takes the first input; a long wait for the first output is left out."""
    cycles, data_ports = simulated_cycles(design), design.bench().data_ports
    beats = {port: _first_beat(cycles, port) for port in design.spec.ports.values()}
    firsts = {port: cycle for port, cycle in beats.items() if cycle is not None}
    in_turn = sorted(firsts, key=firsts.__getitem__)
    inputs = [port for port in in_turn if port.name in data_ports][:_MOST_PORTS_EACH_WAY]
    outputs = [port for port in in_turn if not port.is_input][:_MOST_PORTS_EACH_WAY]
    start, answer = firsts[inputs[0]], firsts[outputs[0]]
    columns: list[int | None] = list(range(start - 1, start - 1 + _COLUMNS))
    if answer > start + _COLUMNS - 5:
        half = _COLUMNS // 2
        columns[half:] = [None, *range(answer - 2, answer - 2 + half)]
    shown = [None if n is None else cycles[n] for n in columns]
    return render(
        "timing.svg",
        cycles=[None if n is None else n - start for n in columns],
        signals=[signal for port in (*inputs, *outputs) for signal in _signals(port, shown)],
    )
