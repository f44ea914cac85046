"""Whole networks, sized by the planner: their area, and cycles on samples that it did not see."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import event_camera
import nir
import numpy as np
from inputs import COUNT_IMAGES, EVENT_CNN, EXAMPLE, SINABS_CONV, SNN7, SNN7_EXAMPLES
from speed import Timed, timed

from snnrtl.errors import CheckError
from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.files import BUILD
from snnrtl.tb.common.arrays import Array

FOLDER = BUILD.absolute() / "bench" / "engines"
EMPTY_STEPS = 1000
AREA = ("luts", "ffs", "bram18")
AREA_HEADER = ("LUTs", "FFs", "RAMB18")


class Data(NamedTuple):
    network: Path
    seen: Mapping[str, Array] | None  # a model has its own example
    unseen: Mapping[str, Array]


def split(network: Path, data: Path, seen: int, unseen: int) -> Data:
    with np.load(data) as file:
        parts = slice(seen), slice(seen, seen + unseen)
        first, second = ({name: file[name][part] for name in file} for part in parts)
    return Data(network, first, second)


def _snn7() -> Data:
    unseen = split(SNN7, SNN7 / "samples.npz", SNN7_EXAMPLES, 32).unseen
    return Data(Path(__file__).absolute().with_name("snn7.py"), None, unseen)


def _camera() -> Data:
    nir.write(path := FOLDER / "camera.nir", event_camera.network())
    seen, unseen = ({"x": event_camera.noise(np.random.default_rng(n), 4)} for n in (1, 2))
    return Data(path, seen, unseen)


class Row(NamedTuple):
    title: str
    data: Callable[[], Data]
    options: str  # of the hardware; the table shows them
    checks: str = ""  # the other options
    target: str = "xc7"
    needs: Sequence[Path | str] = ()  # files, and modules
    per_image: bool = False  # or else its cycles are a step's
    is_timed: bool = False  # the tools' own times are measured, with an empty cache


MLP = partial(split, EXAMPLE, EXAMPLE.with_suffix(".npz"), 100, 100)
COUNTS = partial(split, SINABS_CONV, COUNT_IMAGES, 100, 100)
SPIKES = partial(split, SINABS_CONV, SINABS_CONV.with_suffix(".npz"), 100, 100)
COUNTING = "--from sinabs --mode count --steps 255"
ROWS = {
    "snn7": Row(
        "SNN7, an image",
        _snn7,
        "--packing xc7 --device xc7k410t --cycles 12400",
        needs=(SNN7, "spikingjelly"),
        per_image=True,
        is_timed=True,
    ),
    "nmnist": Row(
        "`cnn_sinabs` on N-MNIST",
        partial(split, EVENT_CNN, EVENT_CNN.with_suffix(".npz"), 32, 20),
        "--packing xc7 --device xc7a35t --input-stream events --cycles 420",
        "--from sinabs --max-input 3",
        needs=(EVENT_CNN,),
    ),
    "camera": Row(
        "16-channel LIF net, 2x128x128 at 1 %",
        _camera,
        "--packing xc7 --input-stream events --weight-bits 8",
        "--from snntorch --unchecked --layout samples-first --tolerance 100",
    ),
    "mlp": Row(
        "784-128-10",
        MLP,
        "--packing xc7 --weight-bits 4 --cycles 76",
    ),
    "counts": Row(
        "`sinabs_conv` in count mode, an image",
        COUNTS,
        "--packing xc7 --cycles 1000",
        COUNTING,
        per_image=True,
    ),
    "conv-clock": Row(
        "`sinabs_conv` in count mode",
        COUNTS,
        "--cycles 1870",
        COUNTING,
        target="ecp5",
    ),
    "mesh-clock": Row(
        "784-128-10 on a mesh",
        MLP,
        "--weight-bits 4 --mesh 2x2",
        target="ecp5",
    ),
}


def _lacking(row: Row) -> str | None:
    for need in row.needs:
        if isinstance(need, Path) and not need.exists():
            return f"{need} is not there"
        if isinstance(need, str) and not find_spec(need):
            return f"it needs {need}; name the row, and `make bench` installs that"
    return None


class Commands:
    """snnrtl's commands on one row's network, whose folder is `FOLDER/NAME/net`."""

    def __init__(self, name: str, row: Row) -> None:
        self.folder, self.row = FOLDER / name, row
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = row.data()

    def _call(self, *words: str) -> Timed:
        done = timed(self.folder, *words, cold=self.row.is_timed)
        figures = {k: v for k, v in done.record.items() if isinstance(v, int | float)}
        print(f"{words[0]}: {done.cpu_seconds:.0f} CPU seconds; {figures}", file=sys.stderr)
        return done

    def compile(self) -> Timed:
        network, seen, _ = self.data
        options = f"{self.row.options} {self.row.checks}".split()
        if seen:
            np.savez(self.folder / "seen.npz", allow_pickle=False, **seen)
            options += ["--check", "seen.npz", "--verilog-samples", "0"]
        return self._call("compile", str(network), "-o", "net", *options)

    def run(self, arrays: Mapping[str, Array], on: str = "verilator") -> Timed:
        np.savez(self.folder / "unseen.npz", allow_pickle=False, **arrays)
        words = f"run net --input unseen.npz --output out.npz --on {on}"
        done = self._call(*words.split(), *["--layout", "samples-first"] * bool(self.data.seen))
        with np.load(self.folder / "out.npz") as outputs:
            if "output" in arrays and not np.array_equal(outputs["output"], arrays["output"]):
                raise CheckError(f"{self.row.title}: the outputs are not the model's")
        return done

    def synth(self, *words: str) -> Timed:
        return self._call("synth", "net", "--no-check", "--target", self.row.target, *words)


def area_cells(record: Mapping[str, Any]) -> list[str]:
    return [f"{record[key]:,g}" for key in AREA]


def _named(row: Row) -> list[str]:
    return [row.title, f"`{row.options}`" * bool(row.options)]


def _clock(commands: Commands) -> Iterator[tuple[str, Table]]:
    commands.compile()
    area = commands.synth("--seeds", "1").record
    cells = [*_named(commands.row), f"{area['fmax_mhz']:.1f}", *area_cells(area)]
    header = "network", "options", "ECP5 MHz", *AREA_HEADER
    yield "engine clocks", Table(header, [cells], True, "From one route.")


def _cost(commands: Commands) -> Iterator[tuple[str, Table]]:
    row, unseen = commands.row, commands.data.unseen
    times = {"compile": commands.compile(), "run": commands.run(unseen)}
    empty = ""
    if "--input-stream events" in row.options:
        nothing = np.zeros((1, EMPTY_STEPS, *unseen["x"].shape[2:]), bool)
        empty = f"{commands.run({'x': nothing}).record['cycles_per_result']:,.0f}"
    times["synth --no-check"] = commands.synth()
    compiled, run, area = (each.record for each in times.values())
    estimate, an_image = compiled["estimate"], run["cycles"] / run["transactions"]
    cycles = an_image if row.per_image else run["cycles_per_result"]
    cells = {
        **dict(zip(("network", "options"), _named(row), strict=True)),
        "cycles": f"{cycles:,.0f}",
        "an empty step": empty,
        **dict(zip(AREA_HEADER, area_cells(area), strict=True)),
        "LUTs x cycles": f"{area['luts'] * cycles:,.0f}",
        "dense operations a cycle and LUT": (
            f"{run['dense_operations'] / an_image / area['luts']:.2f}"
        ),
    }
    note = "None has a DSP." if not area["dsps"] else f"{row.title} has DSPs."
    yield "engines", Table(list(cells), [list(cells.values())], True, note)

    actual = area | {"cycles": run["cycles_per_result"]}
    errors = [
        f"{100 * (estimate[key] / actual[key] - 1):+.0f} %" if actual[key] else ""
        for key in ("cycles", *AREA)
    ]
    note = "The estimate that `compile` printed, against the table above."
    header = "network", "cycles", *AREA_HEADER
    yield "engine estimates", Table(header, [[row.title, *errors]], True, note)

    if row.is_timed:
        rows = [
            [name, *(f"{n:,.0f}" for n in (each.seconds, each.cpu_seconds, each.megabytes))]
            for name, each in times.items()
        ]
        note = f"With an empty cache; `run` has {run['transactions']} images, and builds first."
        yield "engine tools", Table(("command", "seconds", "CPU seconds", "MB"), rows, note=note)


def tables(_: np.random.Generator, only: str | None = None) -> Iterator[tuple[str, Table]]:
    """A table of one row at a time, which joins the page's."""
    for name in [only] if only else ROWS:
        if reason := _lacking(row := ROWS[name]):
            print(f"skipped {name}: {reason}", file=sys.stderr)
        else:
            yield from (_cost if row.target == "xc7" else _clock)(Commands(name, row))
