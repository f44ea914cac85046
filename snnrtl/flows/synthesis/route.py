"""Fmax after place and route. A flip-flop stands at each port bit, so those paths count too."""

import json
from pathlib import Path
from typing import NamedTuple

from snnrtl.errors import ToolError, disk_full
from snnrtl.flows.synthesis.devices import DEVICES, RESOURCES, Device
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import Router
from snnrtl.flows.system.cache import cached, check_ending, fingerprint
from snnrtl.flows.system.process import Silence, run_program
from snnrtl.flows.system.tools import environment_for, find_tool
from snnrtl.flows.system.yosys import JSON_ENDING, yosys

GOAL_MHZ = 250
QUIET_SECONDS = 900
_FULLEST = 0.6  # a fuller device routes slowly, so take the next if there is one


class Routed(NamedTuple):
    device: str
    fmax_mhz: float
    log: Path  # it shows the critical path


def route(netlist: Mapped, router: Router, device: Device, seed: int) -> Routed:
    program, framed = find_tool(router.program), _framed(netlist, router)
    options = [*device.options, "--json", "framed.json", "--report", "report.json"]
    options += ["--freq", str(GOAL_MHZ), "--timing-allow-fail", "--seed", str(seed)]

    def make(folder: Path) -> None:
        (folder / "framed.json").write_bytes((framed / "framed.json").read_bytes())
        try:
            result = run_program(
                [program, *options], folder, environment_for(program), quiet_seconds=QUIET_SECONDS
            )
        except Silence:
            raise ToolError(f"{router.program} stood still for {QUIET_SECONDS} s") from None
        if result.status or not (folder / "report.json").exists():
            errors = [line for line in result.output.splitlines() if "ERROR" in line]
            reason = errors[0] if errors else result.ending or "it wrote no report"
            raise ToolError(
                f"{router.program} could not place and route {netlist.top} on the {device.name}: "
                f"{reason}\nFor the area alone, give --seeds 0"
            )
        try:
            json.loads((folder / "report.json").read_bytes())
        except ValueError:
            raise disk_full(folder) from None
        (folder / "nextpnr.log").write_text(result.output + "\n")
        (folder / "framed.json").unlink()

    entry = cached("route", [fingerprint(program), options, framed.name], make)
    clocks = json.loads((entry / "report.json").read_text())["fmax"].values()
    if not clocks:
        raise ToolError(f"{router.program} found no path to time in {netlist.top}")
    return Routed(device.name, min(clock["achieved"] for clock in clocks), entry / "nextpnr.log")


def choose_device(netlist: Mapped) -> Device:
    devices = [d for d in DEVICES if d.target == netlist.target.name and not d.only_by_name]
    area, largest = netlist.area, devices[-1]
    ffs = area.ffs + sum(len(port["bits"]) for port in netlist.module["ports"].values())
    for device in devices:
        room = device.holds["luts"] * (1 if device is largest else _FULLEST)
        if max(area.luts, ffs) <= room and not device.lacking(area):
            return device
    framed = area._replace(ffs=ffs)
    short = " and ".join(
        f"{getattr(framed, name):,.10g} {RESOURCES[name]} of {largest.holds[name]:,.10g}"
        for name in largest.lacking(framed)
    )
    raise ToolError(
        f"{netlist.top} does not fit the {largest.name}: with a flip-flop at each port bit, it "
        f"needs {short}. For the area alone, give --seeds 0"
    )


def _framed(netlist: Mapped, router: Router) -> Path:
    """The netlist, unchanged, in a module whose only pin is the clock."""
    lines, connections = ["module framed (input clk);"], []
    for name, port in netlist.module["ports"].items():
        connections.append(f".{name}({name})")
        if name != "clk":
            lines.append(f"wire [{len(port['bits']) - 1}:0] {name}, {name}_held;")
            # An input's flip-flop feeds itself, so that only the design pulls on its place.
            driven = name if port["direction"] == "input" else f"{name}_held"
            for bit in range(len(port["bits"])):
                wires = {"d": f"{name}[{bit}]", "q": f"{driven}[{bit}]"}
                lines.append(
                    "(* keep *) " + router.flip_flop.format(name=f"{name}_ff{bit}", **wires)
                )
    frame = "\n".join([*lines, f"{netlist.top} inner ({', '.join(connections)});", "endmodule\n"])

    def make(folder: Path) -> None:
        (folder / "netlist.json").symlink_to(netlist.folder / "netlist.json")
        (folder / "frame.v").write_text(frame)
        reading = [f"read_verilog -lib +/{netlist.target.models}", "read_verilog frame.v"]
        flattening = ["hierarchy -top framed -purge_lib", "flatten", "delete t:$scopeinfo"]
        writing = ["opt_clean", "blackbox =A:whitebox", "write_json framed.json"]
        loading = ["read_json netlist.json", "delete =A:blackbox =A:whitebox"]
        yosys(folder, "frame", [*loading, *reading, *flattening, *writing])
        check_ending(folder / "framed.json", JSON_ENDING)
        (folder / "netlist.json").unlink()

    return cached("frame", [netlist.folder.name, frame], make)
