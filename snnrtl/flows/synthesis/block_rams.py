"""Xilinx block RAMs: their contents, which go around yosys, and the models that it lacks.

yosys takes a third of a second to cut one RAM's contents into the cell's parameters, and a large
network has a thousand RAMs. So they are mapped empty, and filled here.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from snnrtl.errors import ToolError
from snnrtl.flows.system.cache import cached, fingerprint
from snnrtl.flows.system.rendering import render
from snnrtl.flows.system.tools import find_tool
from snnrtl.flows.system.yosys import yosys

CONTENTS = "contents.il"
_CHOSEN = "t:$__XILINX_BLOCKRAM_*"
_ROW_BITS = 256  # of one INIT parameter
_ROWS = {"RAMB18E1": 64, "RAMB36E1": 128}  # of data; there is one of parity for every eight
_CELL = re.compile(r"(?m)^  (RAMB\d\dE1) #\($((?:\n    .*)*)\n  \) \\?(\S+) +\($")


def with_empty_rams(command: str) -> list[str]:
    """The steps of a `synth_xilinx` command, but that the contents go to the file `CONTENTS`."""
    return [
        f"{command} -run :map_memory",
        _choice_of_cells(command.partition(" -top")[0]),
        f"dump -o {CONTENTS} {_CHOSEN}",
        f"setparam -set INIT 0 {_CHOSEN}",
        f"{command} -run map_memory:",
    ]


def _choice_of_cells(command: str) -> str:
    """The first step of `map_memory`. Its options depend on the version, so yosys is asked."""
    commands = ["echo on", f"tee -q -o steps.txt {command} -run map_memory:map_ffram"]
    inputs = [fingerprint(find_tool("yosys")), commands]
    entry = cached("steps", inputs, lambda folder: yosys(folder, "steps", commands))
    if not (found := re.search(r"memory_libmap .*", (entry / "steps.txt").read_text())):
        raise ToolError("this yosys maps memories in an unknown way; use 0.60 or later")
    return found[0]


def fill(netlist: Path, contents: Path) -> None:
    """Give each RAM of a Verilog netlist its contents."""
    found = re.findall(
        r"(?m)^ *cell \S+ \\?(\S+)\n(?: *parameter .*\n)*? *parameter \\INIT (\d+)'(\w*)$",
        contents.read_text(),
    )
    # A value that is all X is written as one digit.
    bits = {name: digits.rjust(int(width), "0") for name, width, digits in found}

    def filled(cell: re.Match[str]) -> str:
        kind, parameters, name = cell.groups()
        # Two cells in cascade hold one memory.
        whole = name if name in bits else re.sub(r"(\.genblk\d+)*\.(lower|upper)$", "", name)
        if whole not in bits:
            raise ToolError(f"yosys renamed the block RAM {name}, so its contents are not known")
        rows = dict(_rows(bits[whole], _ROWS[kind], whole != name and name.endswith("upper")))
        new = re.sub(r"\.(INITP?_\w\w)\(.*\)", lambda m: f".{m[1]}({rows[m[1]]})", parameters)
        return cell[0].replace(parameters, new)

    if bits:
        netlist.write_text(_CELL.sub(filled, netlist.read_text()))
    contents.unlink()


def _rows(digits: str, count: int, is_upper: bool) -> Iterator[tuple[str, str]]:
    """yosys keeps each byte's parity bit above it, and the cell keeps them apart."""
    nines = (np.frombuffer(digits.encode(), np.uint8)[::-1] == ord("1")).reshape(-1, 9)
    nines = nines[is_upper * count * _ROW_BITS // 8 :][: count * _ROW_BITS // 8]
    for prefix, part in ("INIT", nines[:, :8]), ("INITP", nines[:, 8]):
        for n, row in enumerate(np.packbits(part.reshape(-1, _ROW_BITS)[:, ::-1], axis=1)):
            yield f"{prefix}_{n:02X}", f"{_ROW_BITS}'h{row.tobytes().hex()}"


def models() -> str:
    return render("block_rams.v", rows=_ROWS)
