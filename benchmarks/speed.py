"""Time and memory of `sim`, and of `run` as its input grows. Run it with `make bench`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.simulators import SIMULATORS
from snnrtl.flows.tools import find_tool

SNNRTL = Path(sys.executable).with_name("snnrtl")
RNG = np.random.default_rng()

# For each block: the smaller size, and how to make an input of any size.
INPUTS: dict[str, tuple[int, Callable[[int], dict[str, Any]]]] = {
    "integrator": (
        10_000,
        lambda n: {"counts": RNG.integers(0, 256, (n, 16)), "weights": RNG.integers(-128, 128, 16)},
    ),
    "lut_conv": (50_000, lambda n: {"spikes": RNG.integers(0, 2, (n, 9))}),
    "aggregator": (
        20_000,
        lambda n: {"targets": np.c_[np.arange(n) // 9, RNG.integers(0, 2, (n, 3))]},
    ),
    "pipeline": (3, lambda n: {"images": RNG.integers(0, 256, (n, 28, 28))}),
}


def measure(folder: Path, *words: str) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    start = time.perf_counter()
    with subprocess.Popen([SNNRTL, *words], cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"snnrtl {' '.join(words)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(folder: Path) -> None:
    find_tool("iverilog")
    print("| command | seconds | MB |\n|---|---|---|")
    for command in (
        *(f"sim {block}" for block in BLOCKS),
        "sim",
    ):
        seconds, megabytes = measure(folder, *command.split())
        print(f"| `{command}` | {seconds:.1f} | {megabytes:.0f} |", flush=True)

    print("\n| `run` of | rows | on | seconds | time at ten times the rows |\n" + "|---" * 5 + "|")
    for block, (rows, make) in INPUTS.items():
        for scale in (1, 10):
            np.savez(folder / f"{scale}.npz", **make(scale * rows))
        for on in ("model", *SIMULATORS):
            words = ["run", block, "--on", on, "--output", "out.npz", "--input"]
            measure(folder, *words, "1.npz")  # builds the design, if it is new
            (seconds, _), (longer, _) = (measure(folder, *words, f"{n}.npz") for n in (1, 10))
            cells = f"{rows:,} | {on} | {seconds:.1f} | {longer / seconds:.1f} times"
            print(f"| `{block}` | {cells} |", flush=True)

    print("\n| `run` of a million | seconds | MB |\n|---|---|---|")
    for block in ("integrator", "lut_conv", "aggregator"):
        np.savez(folder / "million.npz", **INPUTS[block][1](1_000_000))
        words = ["run", block, "--on", "verilator", "--output", "out.npz", "--input", "million.npz"]
        seconds, megabytes = measure(folder, *words)
        print(f"| `{block}` | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
