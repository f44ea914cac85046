"""Time and memory of the commands, on small inputs and on large ones."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from inputs import EXAMPLE, random_kernels

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.reports.table import Table
from snnrtl.flows.simulators import SIMULATORS
from snnrtl.flows.system.cache import CACHE_VARIABLE, cache_folder
from snnrtl.flows.system.tools import find_tool

SNNRTL = Path(sys.executable).with_name("snnrtl")
# A child's peak memory starts at its parent's, so a small process goes between.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""

# For each block: the smaller size, and how to make an input of any size.
INPUTS: dict[str, tuple[int, Callable[[np.random.Generator, int], dict[str, Any]]]] = {
    "integrator": (
        10_000,
        lambda rng, n: {
            "counts": rng.integers(0, 256, (n, 16)),
            "weights": rng.integers(-128, 128, 16),
        },
    ),
    "lut_conv": (50_000, lambda rng, n: {"spikes": rng.integers(0, 2, (n, 9))}),
    "aggregator": (
        20_000,
        lambda rng, n: {"targets": np.c_[np.arange(n) // 9, rng.integers(0, 2, (n, 3))]},
    ),
    "pipeline": (3, lambda rng, n: {"images": rng.integers(0, 256, (n, 28, 28))}),
}


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # of the largest process
    record: dict[str, Any]  # what `--json` printed


def timed(folder: Path, *words: str, cold: bool = False) -> Timed:
    """One snnrtl command. `cold` has the tools, and no builds."""
    command = [sys.executable, "-c", _STOPWATCH, str(SNNRTL), *words, "--json"]
    with TemporaryDirectory() as cache:
        Path(cache, "tools").symlink_to(cache_folder() / "tools")
        environment = os.environ | ({CACHE_VARIABLE: cache} if cold else {})
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"snnrtl {' '.join(words)} failed:\n{done.stderr}")
    record, usage = done.stdout.splitlines()
    seconds, cpu_seconds, kilobytes = map(float, usage.split())
    return Timed(seconds, cpu_seconds, kilobytes / 1024, json.loads(record))


def measure(folder: Path, *words: str, cold: bool = False) -> tuple[float, float]:
    """Seconds and megabytes."""
    done = timed(folder, *words, cold=cold)
    return done.seconds, done.megabytes


def commands(folder: Path, rng: np.random.Generator) -> Table:
    for tool in ("iverilog", "yosys", "nextpnr-ecp5"):
        find_tool(tool)
    bank = "lut_conv -p kernels=256 -p weights=WEIGHTS"
    weights = ",".join(map(str, random_kernels(rng, 256).ravel()))
    rows = []
    for command in (
        *(f"sim {block}" for block in BLOCKS),
        "sim",
        "verilog integrator -p inputs=1024 -o out",
        "verilog integrator -p inputs=1024 -p arrangement=auto -p packing=xc7 -o out",
        f"verilog {bank} -o out",
        f"verilog {bank} -p packing=xc7 -o out",
        f"verilog {bank} -p packing=xc7 -p loadable=true -o out",
        "synth lut_conv",
        "synth integrator --target ecp5",
        "synth integrator -p inputs=256",
    ):
        words = command.replace("WEIGHTS", weights).split()
        seconds, megabytes = measure(folder, *words, cold=True)
        rows.append([command.replace("WEIGHTS", "..."), f"{seconds:.1f}", f"{megabytes:.0f}"])
    return Table(("command", "seconds", "MB"), rows)


def warm(folder: Path, rng: np.random.Generator) -> Table:
    rows = []
    for command in (
        "--help",
        "list",
        "verilog integrator -o out",
        "sim integrator --config default --test examples",
        "sim integrator --config default",
        "synth lut_conv --no-check",
        "compile EXAMPLE --from snntorch --unchecked -o net",
    ):
        words = [str(EXAMPLE) if word == "EXAMPLE" else word for word in command.split()]
        seconds = min(measure(folder, *words)[0] for _ in range(3))
        rows.append([command.replace("EXAMPLE", EXAMPLE.name), f"{seconds:.2f}"])
    return Table(("command", "seconds"), rows)


def growth(folder: Path, rng: np.random.Generator) -> Table:
    rows = []
    for block, (size, make) in INPUTS.items():
        for scale in (1, 10):
            np.savez(folder / f"{scale}.npz", **make(rng, scale * size))
        for on in ("model", *SIMULATORS):
            words = ["run", block, "--on", on, "--output", "out.npz", "--input"]
            measure(folder, *words, "1.npz")  # builds the design, if it is new
            (seconds, _), (longer, _) = (measure(folder, *words, f"{n}.npz") for n in (1, 10))
            rows.append([block, f"{size:,}", on, f"{seconds:.1f}", f"{longer / seconds:.1f} times"])
    return Table(("`run` of", "rows", "on", "seconds", "time at ten times the rows"), rows)


def millions(folder: Path, rng: np.random.Generator) -> Table:
    rows = []
    for block in ("integrator", "lut_conv", "aggregator"):
        np.savez(folder / "million.npz", **INPUTS[block][1](rng, 1_000_000))
        words = ["run", block, "--on", "verilator", "--output", "out.npz", "--input", "million.npz"]
        seconds, megabytes = measure(folder, *words)
        rows.append([block, f"{seconds:.1f}", f"{megabytes:.0f}"])
    return Table(("`run` of a million", "seconds", "MB"), rows)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    with TemporaryDirectory() as folder:
        for make in (commands, warm, growth, millions):
            yield make.__name__, make(Path(folder), rng)
