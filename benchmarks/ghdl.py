"""A peer's VHDL in GHDL: simulated, or turned into Verilog for our synthesis flow."""

import re
import shutil
from pathlib import Path
from textwrap import wrap

from snnrtl.errors import ToolError
from snnrtl.flows.system.process import run_program

_LITERAL_BITS = 2048  # yosys's lexer gives up on a literal the size of a weight memory
_SELECTION = re.compile(r"select (\w+) <=[^;]*^ *(.+) when others;", re.MULTILINE)
_CASE = re.compile(r"case \(\w+\)\n((?: *\d+'b[01]+: (\w+) <= .*\n)+)(?= *endcase)")


class Ghdl:
    """Works in `folder`, on every .vhd file below it."""

    def __init__(self, folder: Path) -> None:
        if not (program := shutil.which("ghdl")):
            raise ToolError(
                "ghdl is not on PATH, and snnrtl cannot install it. Install it yourself, as with "
                "`apt-get install ghdl`"
            )
        self.program, self.folder = program, folder

    def simulate(self, top: str, most_nanoseconds: int) -> list[str]:
        """The lines that it prints."""
        self._build(top)
        return self._run("-r", top, "--ieee-asserts=disable", f"--stop-time={most_nanoseconds}ns")

    def verilog(self, top: str) -> str:
        self._build(top)
        verilog, vhdl = (self._netlist(top, language) for language in ("verilog", "vhdl"))
        return _with_short_literals(_with_defaults(verilog, vhdl))

    def _build(self, top: str) -> None:
        self._run("-i", *map(str, sorted(self.folder.rglob("*.vhd"))))
        self._run("-m", top)

    def _netlist(self, top: str, language: str) -> str:
        lines = self._run("--synth", f"--out={language}", "-fno-caret-diagnostics", top)
        return "\n".join(line for line in lines if not re.match(r".*\.vhd:\d+:\d+:\w+:", line))

    def _run(self, action: str, *arguments: str) -> list[str]:
        lines: list[str] = []

        def keep(line: str) -> bool:
            lines.append(line)  # a netlist is longer than what `run_program` keeps
            return False

        command = [self.program, action, "--std=08", *arguments]
        if (result := run_program(command, self.folder, consume=keep)).status:
            raise ToolError(f"ghdl {action} failed:\n{result.ending}")
        return lines


def _with_defaults(verilog: str, vhdl: str) -> str:
    """GHDL 2.0's Verilog drops `when others`, which makes latches. Its VHDL netlist has them."""
    others = dict(_SELECTION.findall(vhdl))

    def completed(case: re.Match[str]) -> str:
        return f"{case[0]}      default: {case[2]} <= {_as_verilog(others[case[2]])};\n"

    return _CASE.sub(completed, verilog)


def _as_verilog(value: str) -> str:
    if unknown := re.fullmatch(r"\((\d+) downto 0 => 'X'\)", value):
        return f"{int(unknown[1]) + 1}'bx"
    bits = value.strip("'\"")
    return value if bits == value else f"{len(bits)}'b{bits}"


def _with_short_literals(verilog: str) -> str:
    def joined(literal: re.Match[str]) -> str:
        parts = (_as_verilog(f'"{bits}"') for bits in wrap(literal[1], _LITERAL_BITS))
        return f"{{{', '.join(parts)}}}"

    return re.sub(rf"\b\d+'b([01]{{{_LITERAL_BITS + 1},}})", joined, verilog)
