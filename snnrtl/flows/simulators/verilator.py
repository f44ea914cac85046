"""Verilator: two-state and fast. Registers start at random values, to stand in for X.

Its C++ is compiled here, not by its makefile, which refuses paths with spaces and would compile
Verilator's own runtime again for every design.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cocotb_tools import config

from snnrtl.errors import ToolError
from snnrtl.flows.simulators.base import PROBE_MODULE, CompileError, PortShape, Simulator
from snnrtl.flows.simulators.scopes import repeated_text
from snnrtl.flows.system.cache import cached, fingerprint
from snnrtl.flows.system.process import Finished, in_parallel, run_program
from snnrtl.flows.system.tools import find_tool

LEAST_VERSION = (5, 36)  # what cocotb needs
_KEEPS_DELAYS = "/* verilator timing_on */"  # under cocotb, only a source that says so
_FEATURES = ("COVERAGE", "TIMING", "TRACE", "TRACE_VCD", "VPI")
_MUCH_REPEATED_TEXT = 1 << 20  # of Verilog
_MUCH_CODE = 1 << 22  # bytes of C++


class _Toolchain(NamedTuple):
    program: Path
    root: Path
    compiler: Path
    flags: Sequence[str]
    libraries: Sequence[str]

    def verilate(self, arguments: Sequence[str | Path], folder: Path) -> Finished:
        environment = {**os.environ, "VERILATOR_ROOT": str(self.root)}
        return run_program([self.program, *arguments], folder, environment)

    def compile(self, arguments: Sequence[str | Path], folder: Path) -> None:
        result = run_program([self.compiler, *self.flags, *arguments], folder)
        if result.status:
            raise ToolError(f"{self.compiler} failed on Verilator's C++:\n{result.ending}")


@cache
def _toolchain(front_end: Path) -> _Toolchain:
    # The front end is a Perl script that only starts this program.
    program = front_end.resolve().with_name("verilator_bin")
    version = run_program([program, "--version"]).output
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < LEAST_VERSION:
        raise ToolError(
            f"{front_end} is {version}; allowed: 5.036 or later. Install a newer one, or try "
            "again with a network"
        )
    root = Path(run_program([program, "--getenv", "VERILATOR_ROOT"]).output.strip())
    settings = _make_variables((root / "include" / "verilated.mk").read_text())
    search = os.pathsep.join([str(program.parent), os.environ.get("PATH", "")])
    compiler = shutil.which(settings["CXX"][0], path=search)
    if not compiler:
        raise ToolError(f"Verilator needs the C++ compiler {settings['CXX'][0]}; install it")
    flags = [*settings["CFG_CXXFLAGS_STD_NEWEST"], *settings["CFG_CXXFLAGS_COROUTINES"], "-w"]
    flags += [f"-I{root}/include", f"-I{root}/include/vltstd", "-faligned-new", "-DVM_SC=0"]
    return _Toolchain(program, root, Path(compiler), flags, settings["CFG_LDLIBS_THREADS"])


def _make_variables(text: str) -> dict[str, list[str]]:
    found = re.findall(r"^(\w+) [+?]?=(.*)$", text.replace("\\\n", " "), re.MULTILINE)
    return {name: value.split() for name, value in reversed(found)}


def lint(verilog: str, module: str) -> str | None:
    """What `verilator -Wall` has to say, if anything."""
    with TemporaryDirectory() as folder:
        Path(folder, f"{module}.v").write_text(verilog)
        arguments = ["--lint-only", "-Wall", f"{module}.v"]
        result = _toolchain(find_tool("verilator")).verilate(arguments, Path(folder))
    return result.output if result.status else None


class Verilator(Simulator):
    tool = "verilator"
    wave_suffix = ".vcd"  # its FST writer needs libraries that a machine may lack

    def ports(self) -> dict[str, PortShape]:
        declaration = r"VL_(INOUT|IN|OUT)\w*\(&?(\w+),(\d+),(\d+)"
        directions = {"IN": "input", "OUT": "output", "INOUT": "inout"}
        return {
            name: PortShape(directions[direction], abs(int(high) - int(low)) + 1)
            for direction, name, high, low in re.findall(
                declaration, (self.build / "Vtop.h").read_text()
            )
        }

    @classmethod
    def probe_scope(cls, top: str) -> str:
        return f"{top}.{PROBE_MODULE}"

    def _compile(self, folder: Path, files: Sequence[str | Path]) -> None:
        toolchain, objects = _toolchain(self.program), folder / "objects"
        result = toolchain.verilate([*self._options(folder), *files], folder)
        if result.status:
            raise CompileError(f"Verilator could not compile the design:\n{result.output}")
        classes = _make_variables((objects / "Vtop_classes.mk").read_text())
        features = [f"-DVM_{name}={classes.get(f'VM_{name}', ['0'])[0]}" for name in _FEATURES]
        # cocotb's main program keeps the time itself.
        defines = [] if self.sources.for_cocotb else ["-DVL_TIME_CONTEXT"]
        units = sorted(path.name for path in objects.glob("*.cpp"))
        linking = [*toolchain.libraries, *self._linking()]
        if self.sources.for_cocotb:
            shutil.copy(config.share_dir / "lib" / "verilator" / "verilator.cpp", objects)
            units.append("verilator.cpp")
        # Under cocotb Python sets the pace, so a quick compile wins.
        effort = "-O0" if self.sources.for_cocotb else "-O1"
        runtime = _runtime(toolchain, classes["VM_GLOBAL_FAST"], defines)
        parts = _compiled(toolchain, objects, units, effort, [*features, *defines])
        toolchain.compile([*parts, *runtime, *linking, "-o", "../design"], objects)
        (objects / "Vtop.h").rename(folder / "Vtop.h")
        shutil.rmtree(objects)

    def _linking(self) -> list[str]:
        """Some symbols stay undefined until the program runs, which each linker has words for."""
        cocotb = [f"-L{config.libs_dir}", "-lcocotbvpi_verilator"]
        if sys.platform == "darwin":
            flags = ["-Wl,-undefined,dynamic_lookup"]
            cocotb += ["-Xlinker", "-rpath", "-Xlinker", str(config.libs_dir)]
        else:
            flags = ["-s"]
            cocotb += ["-Wl,--allow-shlib-undefined"]
        return flags + cocotb * self.sources.for_cocotb

    def _surroundings(self) -> object:
        return self._linking() if sys.platform == "darwin" else None  # there it holds a path

    def _options(self, folder: Path) -> list[str]:
        sources = self.sources
        options = ["--cc", "--prefix", "Vtop", "-Mdir", "objects", "--top-module", sources.top]
        options += ["--timescale", "1ns/1ps", "-Wno-fatal", "-Wno-lint", "-Wno-style"]
        options += ["--output-split-cfuncs", "300"]  # the C++ compiler chokes on long functions
        options += ["--x-assign", "unique", "--x-initial", "unique", *self._include_options()]
        if sources.for_cocotb:
            ports = [
                f'public_flat_rw -module "{sources.top}" -var "{pattern}"'
                for pattern in ("clk", "rst", "s_axis*", "m_axis*", "status_*")
            ]
            (folder / "ports.vlt").write_text("\n".join(["`verilator_config", *ports, ""]))
            has_delays = any(_KEEPS_DELAYS in text for text in sources.texts.values())
            options += ["--vpi", "--timing" if has_delays else "--no-timing", "ports.vlt"]
        else:
            options += ["--main", "--main-top-name", "-", "--timing"]
            texts = (text for name, text in sources.texts.items() if name.endswith(".v"))
            if sum(map(repeated_text, texts)) > _MUCH_REPEATED_TEXT:
                # These passes would give each of many equal lanes C++ code of its own.
                options += ["-fno-dfg", "-fno-gate"]
        if sources.probe:
            (folder / "bind.v").write_text(
                f"bind {sources.top} {PROBE_MODULE} {PROBE_MODULE} ();\n"
            )
            options += ["--trace", "--trace-max-width", "0", "bind.v"]
        return options + ["--coverage-line"] * sources.coverage

    def _command(self, folder: Path, seed: int) -> list[str | Path]:
        positive = (seed - 1) % (2**31 - 1) + 1  # 0 would mean the time of day
        return [self.build / "design", "+verilator+rand+reset+2", f"+verilator+seed+{positive}"]


def _compiled(
    toolchain: _Toolchain, folder: Path, units: Sequence[str], effort: str, flags: Sequence[str]
) -> list[str]:
    """A large design is compiled in parts at once, and its start-up code is not optimised."""
    is_large = sum((folder / unit).stat().st_size for unit in units) > _MUCH_CODE
    slow = [unit for unit in units if is_large and unit.endswith("__Slow.cpp")]
    fast, count = [unit for unit in units if unit not in slow], 2 if is_large else 1
    parts = {f"fast{n}": (effort, fast[n::count]) for n in range(count)} | {"slow": ("-O0", slow)}

    def compiled(name: str) -> str:
        level, own = parts[name]
        (folder / f"{name}.cpp").write_text("".join(f'#include "{unit}"\n' for unit in own))
        toolchain.compile([level, *flags, "-c", f"{name}.cpp"], folder)
        return f"{name}.o"

    return list(in_parallel(compiled, [name for name in parts if parts[name][1]]))


def _runtime(toolchain: _Toolchain, parts: Sequence[str], defines: Sequence[str]) -> list[Path]:
    """Verilator's own objects, compiled once for all designs."""

    def compiled(part: str) -> Path:
        source = toolchain.root / "include" / f"{part}.cpp"
        inputs = fingerprint(toolchain.compiler), fingerprint(source), toolchain.flags, defines
        arguments: list[str | Path] = ["-O1", *defines, "-c", source, "-o", "part.o"]
        return cached(part, inputs, lambda folder: toolchain.compile(arguments, folder)) / "part.o"

    return [compiled(part) for part in parts]
