"""Networks as the planner builds them by default: their cycles, area and Fmax."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import nir
import numpy as np
from compiling import mlp
from inputs import COUNT_IMAGES, EXAMPLE, IMAGES, SINABS_CONV

import snnrtl
from snnrtl.flows.network.folder import read_folder
from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.files import BUILD
from snnrtl.flows.system.process import in_parallel

HELD_IMAGES = 16


class Work(NamedTuple):
    title: str
    network: Path
    data: Path
    options: dict[str, Any]
    routed: bool = False


_COUNTING = {"mode": "count", "steps": 255}
WORKS = (
    Work(
        "`snntorch_mlp`, step mode, 4-bit weights",
        EXAMPLE,
        EXAMPLE.with_suffix(".npz"),
        {"weight_bits": 4},
        routed=True,
    ),
    Work(
        "`snntorch_mlp`, count mode",
        EXAMPLE,
        COUNT_IMAGES,
        {"framework": "snntorch", "unchecked": True, **_COUNTING},
    ),
    Work(
        "`sinabs_conv`, count mode",
        SINABS_CONV,
        COUNT_IMAGES,
        {"framework": "sinabs", **_COUNTING},
    ),
)


class Figures(NamedTuple):
    accuracy: float
    cycles: float
    worst_cycles: int
    area: dict[str, Any]
    mhz: float | None


def figures(work: Work) -> Figures:
    with TemporaryDirectory() as scratch, np.load(work.data) as data:
        folder = Path(scratch, "_".join(map(str, [work.network.stem, *work.options.values()])))
        check = {} if "unchecked" in work.options else {"check": work.data, "verilog_samples": 0}
        snnrtl.compile(work.network, folder, **work.options, **check)
        spec = read_folder(folder).spec
        arrays = {name: data[name] for name in ("x", "labels")}
        run = snnrtl.run(folder, arrays, on="verilator")
        flow: dict[str, Any] = {"check": False, "seeds": 1, "build": BUILD / "bench"}
        area = snnrtl.synth(folder, **flow)
        mhz = snnrtl.synth(folder, target="ecp5", **flow)["fmax_mhz"] if work.routed else None
    return Figures(run.accuracy or 0, run.cycles_per_result or 0, spec.step_cycles, area, mhz)


def hardware() -> Table:
    rows = []
    for work, found in zip(WORKS, in_parallel(figures, WORKS), strict=True):
        accuracy, cycles, worst, area, mhz = found
        sizes = [f"{area[key]:,g}" for key in ("luts", "ffs", "bram18", "dsps")]
        clock = f"{mhz:.0f}" if mhz else ""
        rows.append(
            [work.title, f"{accuracy:.1f} %", f"{cycles:,.0f}", f"{worst:,}", *sizes, clock]
        )
    header = "accuracy", "cycles a step", "at worst", "xc7 LUTs", "FFs", "RAMB18", "DSPs"
    return Table(("network", *header, "ECP5 MHz"), rows, plain=True)


def held_image(rng: np.random.Generator) -> Table:
    """784-1000-10 with random weights, on 8-bit pixels for 25 steps."""
    images = IMAGES[rng.choice(len(IMAGES), HELD_IMAGES, replace=False)].reshape(HELD_IMAGES, 1, -1)
    arrays = {"x": np.repeat(images / 255, 25, axis=1)}

    def row(inputs: str) -> list[str]:
        folder, options = Path(scratch, f"held_{inputs}"), {"inputs": inputs, "weight_bits": 8}
        options |= {"framework": "snntorch", "unchecked": True, "layout": "samples-first"}
        snnrtl.compile(path, folder, check=arrays, verilog_samples=0, tolerance=100, **options)
        cycles = (snnrtl.run(folder, arrays, on="verilator").cycles or 0) / HELD_IMAGES
        area = snnrtl.synth(folder, check=False, build=BUILD / "bench")
        return [inputs, f"{cycles:,.0f}", *(f"{area[key]:,g}" for key in ("luts", "ffs", "bram18"))]

    with TemporaryDirectory() as scratch:
        nir.write(
            path := Path(scratch, "net.nir"), nir.NIRGraph.from_list(*mlp(rng, (784, 1000, 10)))
        )
        rows = list(in_parallel(row, ("varying", "constant")))
    return Table(("`--inputs`", "cycles an image", "xc7 LUTs", "FFs", "RAMB18"), rows, plain=True)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    yield "networks", hardware()
    yield "held image", held_image(rng)
