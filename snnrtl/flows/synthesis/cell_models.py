"""A netlist as Verilog that simulates: with yosys's own models of its cells, where it has them."""

import re
from collections.abc import Iterable
from pathlib import Path

from snnrtl.flows.synthesis import block_rams
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import Target
from snnrtl.flows.system.cache import cached, check_ending, fingerprint
from snnrtl.flows.system.tools import find_tool
from snnrtl.flows.system.yosys import yosys

_PREPROCESSED = r"(?s)-- Verilog code after preprocessor --(.*)-- END OF DUMP --"


def with_models(netlist: Mapped) -> str:
    models = _models(netlist.target, netlist.area.cells)
    return "\n".join(["`timescale 1ns/1ps", netlist.verilog, *models])


def _models(target: Target, kinds: Iterable[str]) -> list[str]:
    """Only those that the cells need: the simulators refuse some of the others."""
    found = re.findall(
        r"(?ms)^(module (\w+).*?\bendmodule)", _library(target) + "\n" + block_rams.models()
    )
    library, needed = {name: text for text, name in found}, list(kinds)
    for kind in needed:
        inner = re.findall(r"(?m)^\s*(\w+)\s", library[kind])
        needed += [name for name in dict.fromkeys(inner) if name in library and name not in needed]
    return [re.sub(r"(?s)\bspecify\b.*?\bendspecify\b", "", library[kind]) for kind in needed]


def _library(target: Target) -> str:
    """Only yosys knows where it keeps the file, so it prints it."""
    options = "-defer -nooverwrite -ppdump -DNO_ICE40_DEFAULT_ASSIGNMENTS"
    command = f"tee -q -o cells.txt read_verilog {options} +/{target.models}"

    def dump(folder: Path) -> None:
        yosys(folder, "cells", [command])
        check_ending(folder / "cells.txt", "(?s:-- END OF DUMP --.*)")

    entry = cached("cells", [fingerprint(find_tool("yosys")), command], dump)
    return str(re.findall(_PREPROCESSED, (entry / "cells.txt").read_text())[0])
