"""Spiker+ 2.0.3 on a 784-128-10 network: its cycles in GHDL, and its area through our flow."""

import re
import shutil
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from ghdl import Ghdl

from snnrtl.errors import ToolError
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import TARGETS
from snnrtl.flows.system.cache import cache_folder
from snnrtl.flows.system.process import run_program

HERE = Path(__file__).absolute().parent
REQUIREMENTS = HERE.parent / "requirements-spiker.txt"
SIZES = (784, 128, 10)
STEPS = 100  # that it is built for
SIMULATED_STEPS = 12  # its pace is steady after the first few
DENSITY = 0.13  # that of rate-coded MNIST
_MOST_NANOSECONDS_A_STEP = 10_000
# Spiker+ resets asynchronously. None of our blocks does, so the target has no cost for those cells.
_XC7 = TARGETS["xc7"]._replace(costs={**TARGETS["xc7"].costs, "FD[CP]E": {"ffs": 1}})


class Peer(NamedTuple):
    luts: int
    ffs: int
    bram18: float
    dsps: int
    cycles_a_step: int
    cycles_without_feedback_scan: int


def measure_spiker(rng: np.random.Generator) -> Peer:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ghdl = Ghdl(folder)  # first, so that torch is not installed in vain
        _generate(folder, rng)
        # GHDL's Verilog gives this name to the wire on the layer's `ready` port too.
        _edit_top(folder, r"\b(layer_\d+)_ready\b", r"\1_is_ready")
        verilog = ghdl.verilog("network")

        shutil.copy(HERE / "spiker_bench.vhd", folder)
        spikes = rng.random((SIMULATED_STEPS, SIZES[0])) < DENSITY
        np.savetxt(folder / "spikes.txt", spikes, fmt="%d", delimiter="")
        cycles, outputs = _simulate(ghdl)
        # Each layer also scans its own last spikes, through weights that are all zero here. A
        # comparison should not count that, so it runs again with those spikes tied off.
        _edit_top(folder, r"(inh_spikes\s*=>\s*)layer_\d+_feedback", r"\1(others => '0')")
        fewer_cycles, same_outputs = _simulate(ghdl)
    if same_outputs != outputs:
        raise ToolError("Spiker+ gives other spikes without its feedback scan")
    area = Mapped(verilog, "network", _XC7).area
    return Peer(area.luts, area.ffs, area.bram18, area.dsps, cycles, fewer_cycles)


def _generate(folder: Path, rng: np.random.Generator) -> None:
    # Weights fill the 4-bit range. Torch's first ones would round to 0, and be optimised away.
    weights = [rng.uniform(-1, 1, (neurons, inputs)) for inputs, neurons in pairwise(SIZES)]
    np.savez(folder / "weights.npz", *weights)
    script = HERE / "spiker_generate.py"
    _run("generating Spiker+'s VHDL", [_python(), "-P", script, str(STEPS)], folder)


def _python() -> Path:
    """Of a virtual environment for Spiker+ alone."""
    prefix, wanted = cache_folder() / "tools" / "spiker", REQUIREMENTS.read_text("utf-8")
    python, installed = prefix / "bin" / "python", prefix / "installed-by-snnrtl"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not installed.exists() or installed.read_text("utf-8") != wanted:
            print(f"Installing {REQUIREMENTS.name} in {prefix}", file=sys.stderr)
            task = f"installing {REQUIREMENTS.name}"
            _run(task, [sys.executable, "-P", "-m", "venv", "--clear", prefix])
            _run(task, [python, "-P", "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS])
            installed.write_text(wanted, "utf-8")
    return python


def _run(task: str, command: Sequence[str | Path], folder: Path | None = None) -> None:
    if (result := run_program(command, folder)).status:
        raise ToolError(f"{task} failed:\n{result.ending}")


def _edit_top(folder: Path, pattern: str, replacement: str) -> None:
    top = folder / "vhdl" / "network.vhd"
    top.write_text(re.sub(pattern, replacement, top.read_text("utf-8")), "utf-8")


def _simulate(ghdl: Ghdl) -> tuple[int, list[str]]:
    """The cycles of a usual step, and each step's output spikes."""
    lines = ghdl.simulate("spiker_bench", SIMULATED_STEPS * _MOST_NANOSECONDS_A_STEP)
    steps = [line.split()[1:] for line in lines if line.startswith("step ")]
    outputs = [spikes for _, spikes in steps]
    if len(steps) != SIMULATED_STEPS or "1" not in "".join(outputs):
        raise ToolError(f"Spiker+ stalled or never fired, in {len(steps)} steps")
    return median_low(np.diff([int(cycle) for cycle, _ in steps]).tolist()), outputs
