"""Verilog to a netlist of one target's cells."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snnrtl.flows.synthesis import block_rams
from snnrtl.flows.synthesis.area import Area, measure
from snnrtl.flows.synthesis.targets import Target
from snnrtl.flows.system.cache import cached, check_ending, fingerprint
from snnrtl.flows.system.files import write_texts
from snnrtl.flows.system.tools import find_tool
from snnrtl.flows.system.yosys import JSON_ENDING, yosys


class Mapped:
    """`folder` holds design.v, netlist.v and netlist.json. The last lacks xc7 RAMs' contents."""

    def __init__(
        self,
        verilog: str,
        top: str,
        target: Target,
        memories: Mapping[str, str] | None = None,
        block_ram: bool = True,
    ) -> None:
        self.top, self.target = top, target
        command = f"{target.command} -top {top}" + " -nobram" * (not block_ram)
        fills_rams = target.name == "xc7" and block_ram
        commands = [
            "read_verilog design.v",
            *(block_rams.with_empty_rams(command) if fills_rams else [command]),
            # As on the device, where a cell with no stated value powers up at zero.
            "setundef -zero -params",
            f"hierarchy -top {top} -purge_lib",
            "delete t:$scopeinfo",
            "write_json netlist.json",
            # Icarus is many times slower on vectors that are driven bit by bit.
            "splitnets; opt_clean -purge",
            "write_verilog -noattr netlist.v",
        ]

        texts = {"design.v": verilog, **(memories or {})}

        def make(folder: Path) -> None:
            write_texts(folder, texts)
            yosys(folder, "synthesis", commands)
            check_ending(folder / "netlist.json", JSON_ENDING)
            check_ending(folder / "netlist.v", "\nendmodule")
            if fills_rams:
                block_rams.fill(folder / "netlist.v", folder / block_rams.CONTENTS)

        self.folder = cached("netlist", [fingerprint(find_tool("yosys")), commands, texts], make)

    @cached_property
    def module(self) -> Any:
        return json.loads((self.folder / "netlist.json").read_text())["modules"][self.top]

    @cached_property
    def area(self) -> Area:
        return measure(self.module, self.target)

    @property
    def verilog(self) -> str:
        return (self.folder / "netlist.v").read_text()
