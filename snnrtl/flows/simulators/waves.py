"""A wave file with each field of each port as a signal of its own, and a GTKWave layout."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from vcd.gtkw import GTKWColor, GTKWSave

from snnrtl.errors import ToolError
from snnrtl.flows.design import Design
from snnrtl.flows.simulators.base import PROBE_MODULE, Simulator
from snnrtl.flows.simulators.neuron_probes import Probe, probes_of
from snnrtl.flows.simulators.scopes import wires_by_flat_name
from snnrtl.flows.system.process import run_program
from snnrtl.flows.system.tools import find_tool
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Port

MOST_LANES = 16
_FOLDED_ABOVE_LANES = 4
_PS_IN_NS = 1000
_ZOOM = -14.9  # about fifteen cycles across the window, with room for their values
_LEAD_IN_NS = 135


class Trace(NamedTuple):
    """A signal of the probe module."""

    name: str
    label: str
    source: str
    bits: int
    signed: bool
    is_mask: bool = False


def _traces(port: Port) -> Iterator[list[Trace]]:
    """For each field, its lanes. Lanes of one bit read better together."""
    for field in port.fields:
        if not field.width:
            continue
        low, wire = port.place_on_wire(field).low, f"{port.name}_{field.wire}"
        is_mask = field.bits == 1 and not field.signed
        lanes = 1 if is_mask else min(field.lanes or 1, MOST_LANES)
        bits = field.width if is_mask else field.bits
        labels = [f"{field.name}_{n}" for n in range(lanes)] if lanes > 1 else [field.name]
        yield [
            Trace(
                f"{port.name}_{label}",
                label,
                wire if bits == port.wires[field.wire].width else f"{wire}[{start}+:{bits}]",
                bits,
                field.signed,
                is_mask,
            )
            for label, start in zip(labels, range(low, low + lanes * bits, bits), strict=True)
        ]


def _shared_prefix(names: list[str]) -> str:
    words = zip(*(name.split("_")[:-1] for name in names), strict=False)
    return "".join(f"{same[0]}_" for same in takewhile(lambda each: len(set(each)) == 1, words))


def _path(scope: str, name: str, bits: int) -> str:
    return f"{scope}.{name}" + (f"[{bits - 1}:0]" if bits > 1 else "")


@dataclass(frozen=True)
class Waves:
    design: Design
    folder: Path
    scope: str  # the design's instance
    simulator: type[Simulator]

    @property
    def dump(self) -> Path:
        return self.folder / f"{self.design.block.name}{self.simulator.wave_suffix}"

    @property
    def layout(self) -> Path:
        return self.dump.with_suffix(".gtkw")

    @property
    def hint(self) -> str:
        return f"  waves:    {shlex.join(['gtkwave', str(self.dump), str(self.layout)])}"

    def probe(self, verilog: str = "") -> str:
        """The module that dumps the waves. Given the design's Verilog, it follows its neurons."""
        wires = [
            f"wire {'signed ' * trace.signed}[{trace.bits - 1}:0] {trace.name} = "
            f"{self.scope}.{trace.source};"
            for port in self.design.spec.ports.values()
            for lanes in _traces(port)
            for trace in lanes
        ]
        wires += [each.verilog(self.scope) for each in self._neuron_probes(verilog)]
        dump = f'$dumpfile("{self.dump.name}"); $dumpvars(0, {self.scope}, {PROBE_MODULE});'
        lines = [f"module {PROBE_MODULE};", *wires, f"initial begin {dump} end", "endmodule\n"]
        return "\n".join(lines)

    def _neuron_probes(self, verilog: str) -> list[Probe]:
        sites = self.design.bench().neuron_sites
        declared = wires_by_flat_name(verilog, self.design.module) if sites else {}
        return [probe for site in sites for probe in probes_of(site, declared)]

    def write_layout(self, verilog: str, failure_ns: float | None, report: str = "") -> None:
        """The main streams, the inside, then the other ports; the marker stands on the failure.

        A neuron's lane that the failure's `report` names comes first.
        """
        ports = self.design.spec.ports
        with self.layout.open("w") as file:
            save = GTKWSave(file)
            save.dumpfile(self.dump.name, abspath=False)
            save.size(1400, 900)
            save.timestart(int(max(0, (failure_ns or 0) - _LEAD_IN_NS) * _PS_IN_NS))
            # Just before the edge, where the values are those that the monitors sampled.
            save.zoom_markers(_ZOOM, round(failure_ns * _PS_IN_NS) - 1 if failure_ns else -1)
            save.sst_expanded(True)
            save.treeopen(self.scope)
            save.signals_width(320)
            save.trace(f"{self.scope}.clk")
            save.trace(f"{self.scope}.rst")
            if lane := re.search(r"(?m)^  lane: +(\S+)$", report):
                self._add_lane(save, lane[1], verilog)
            self._add_port(save, ports[DATA_IN])
            self._add_port(save, ports[DATA_OUT])
            self._add_internals(save, verilog)
            for name, port in ports.items():
                if name not in (DATA_IN, DATA_OUT):
                    self._add_port(save, port)

    def view(self) -> None:
        result = run_program([find_tool("gtkwave"), self.dump.name, self.layout.name], self.folder)
        # With no display, GTKWave says so and exits with 0.
        if result.status or "Could not initialize" in result.output:
            raise ToolError(
                f"GTKWave did not open: {result.ending.strip()}\n"
                f"On a machine with a display, open {self.dump} with {self.layout.name}"
            )

    def _add_lane(self, save: GTKWSave, lane: str, verilog: str) -> None:
        own = (each for each in self._neuron_probes(verilog) if each.lane == lane)
        if traces := [Trace(p.name, p.label, "", p.wire.bits, p.wire.is_signed) for p in own]:
            with save.group(lane):
                self._add_traces(save, traces)

    def _add_port(self, save: GTKWSave, port: Port) -> None:
        with save.group(port.name):
            for wire in ("tvalid", "tready"):
                save.trace(f"{self.scope}.{port.name}_{wire}", alias=wire, color=GTKWColor.yellow)
            for lanes in _traces(port):
                if len(lanes) > _FOLDED_ABOVE_LANES:
                    self._add_traces(save, lanes[:_FOLDED_ABOVE_LANES])
                    with save.group("more lanes", closed=True):
                        self._add_traces(save, lanes[_FOLDED_ABOVE_LANES:])
                else:
                    self._add_traces(save, lanes)

    def _add_traces(self, save: GTKWSave, traces: list[Trace]) -> None:
        scope = self.simulator.probe_scope(self.scope.partition(".")[0])
        for trace in traces:
            style = "bin" if trace.is_mask else "signed" if trace.signed else "dec"
            save.trace(_path(scope, trace.name, trace.bits), trace.label, datafmt=style)

    def _add_internals(self, save: GTKWSave, verilog: str) -> None:
        declared = wires_by_flat_name(verilog, self.design.module)
        for title, names in self.design.bench().waves.items():
            flat = (name.replace(".", "_") for name in names)
            if present := [name for name in flat if name in declared]:
                shared = _shared_prefix(present)
                with save.group(title):
                    for name in present:
                        path, bits, is_signed = declared[name]
                        style = "signed" if is_signed else "dec"
                        label = name.removeprefix(shared)
                        save.trace(_path(self.scope, path, bits), label, GTKWColor.orange, style)
