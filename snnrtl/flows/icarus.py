"""Compiling and running under Icarus Verilog."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from snnrtl.errors import CheckError
from snnrtl.flows.process import Finished, run_program
from snnrtl.flows.tools import find_tool, tools_folder

QUIET_SECONDS = 120.0
# The simulator prints these and carries on.
_ONLY_PRINTED = re.compile(r"^.*(\*\*\* AssertionError|\$readmem[hb]).*$", re.MULTILINE)


def compile_design(folder: Path, sources: Sequence[str], tops: Sequence[str]) -> None:
    """Always from scratch, so a changed design can never meet an old build."""
    compiler = find_tool("iverilog")
    (folder / "options.f").write_text("+timescale+1ns/1ps\n")
    options = ["-g2012", "-f", "options.f", "-o", "design.vvp", *(f"-s{top}" for top in tops)]
    if compiler.is_relative_to(tools_folder()):
        # iverilog starts its passes through a shell, unquoted; a short link survives any spaces.
        (folder / "ivl").symlink_to(compiler.parents[1] / "lib" / "ivl")
        options.append("-Bivl")
    result = run_program([compiler, *options, *sources], folder)
    if result.status:
        raise CheckError(f"Icarus could not compile the design in {folder}:\n{result.output}")


def run_design(
    folder: Path,
    consume: Callable[[str], bool],
    plusargs: Sequence[str] = (),
    library: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> Finished:
    runtime = find_tool("iverilog").with_name("vvp")
    command: list[str | Path] = [
        runtime,
        "-n",
        *(["-m", library] if library else []),
        "design.vvp",
        "-fst",
    ]
    result = run_program([*command, *plusargs], folder, environment, consume, QUIET_SECONDS)
    (folder / "simulator.log").write_text(result.output + "\n")
    if complaint := _ONLY_PRINTED.search(result.output):
        raise CheckError(f"the simulator reported: {complaint[0]}")
    return result
