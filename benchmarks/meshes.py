"""The mesh: link bits beside one packet for each target, load and latency, area, and faults."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import event_camera
import nir
import numpy as np
from inputs import EXAMPLE, SINABS_CONV, fan_out_targets
from matplotlib.figure import Figure
from measuring import measure, ours, times
from speed import measure as time_command

import snnrtl
from snnrtl.flows.bulk.spike_traffic import PATTERNS, follow_spikes, tagged_mesh
from snnrtl.flows.bulk.traffic import Flits, Traffic
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.process import in_parallel
from snnrtl.spec.shared.grid import BASE_BITS, FLIT_BITS, Grid
from snnrtl.tb.common.arrays import Array

PLOT = Path(__file__).parents[1] / "docs" / "images" / "latency.png"
GRID = Grid(4, 4, 4, 4)
LOADS = np.arange(1, 17) / 20
CYCLES, WARM_UP = 12_000, 2_000
LENGTHS = (1, 4)
SAMPLES = 20
CAMERA_SIDE = 32
SPIKES = 1_000_000
_SERIAL_BITS = 20


def link_bits(rng: np.random.Generator) -> Table:
    targets = fan_out_targets(rng)[:100_000]
    # A spike that is the only one of its step, to a page of its own.
    count = len(targets) // 10
    lone = np.column_stack(
        [np.arange(count), np.zeros(count, int), *rng.integers(0, 256, (2, count))]
    )
    lone[:, 2] = np.arange(count) % (1 << 14)
    traffics = {"3x3 fan-out": (targets, 228), "nothing to aggregate": (lone, 16)}
    forms: dict[str, dict[str, Any]] = {
        "T = 1": {"scope": "request", "targets_per_packet": 1},
        "by request, T = 8": {"scope": "request", "targets_per_packet": 8},
        "merged": {"capacity": 16},
    }
    rows = []
    for name, (table, requests_a_step) in traffics.items():
        arrays = {"targets": np.column_stack([table[:, 0] // requests_a_step, table])}
        runs = (snnrtl.run("merger", arrays, on="verilator", **form) for form in forms.values())
        flits = [len(run.outputs["flits"]) for run in runs]
        cells = [f"{FLIT_BITS * n / len(table):.2f}" for n in flits]
        rows.append([name, *cells, *(times(flits[0], n) for n in flits[1:])])
    header = (*(f"bits a target, {form}" for form in forms), "times fewer, by request", "merged")
    return Table(("traffic", *header), rows, plain=True)


def _on_mesh(job: tuple[Path, dict[str, Any]]) -> tuple[float, float]:
    """Link bits and cycles, for each step."""
    network, options = job
    with TemporaryDirectory() as folder, np.load(network.with_suffix(".npz")) as data:
        framework, x = network.stem.partition("_")[0], data["x"][:SAMPLES]
        board = {"mesh": "2x2", "chips": "2x1", **options}
        snnrtl.compile(network, folder, framework=framework, unchecked=True, **board)
        run = snnrtl.run(Path(folder), {"x": x}, on="verilator", layout="samples-first")
    # When the run ends, each core may have sent a credit for one more step, over two hops.
    if (
        "targets_per_packet" in options
        and not 0 <= (run.link_bits or 0) - (run.unicast_bits or 0) <= 8 * FLIT_BITS
    ):
        raise snnrtl.CheckError(f"T = 1 took {run.link_bits} bits, not {run.unicast_bits}")
    return (run.link_bits or 0) / (x.shape[0] * x.shape[1]), run.cycles_per_result or 0


def networks() -> Table:
    # With 8 wires, the merged convolution is held up by its own scan, and not by the link.
    works, forms = (
        ((EXAMPLE, 8), (SINABS_CONV, 8), (SINABS_CONV, 2)),
        [{"targets_per_packet": 1}, {}],
    )
    jobs = [(path, {"link_bits": wires, **form}) for path, wires in works for form in forms]
    results = list(in_parallel(_on_mesh, jobs))
    rows = [
        [
            path.stem,
            str(wires),
            *(
                c
                for a, b in zip(one, merged, strict=True)
                for c in (f"{a:,.0f}", f"{b:,.0f}", times(a, b))
            ),
        ]
        for (path, wires), one, merged in zip(works, results[::2], results[1::2], strict=True)
    ]
    bits = "link bits a step, T = 1", "merged", "times fewer"
    return Table(
        ("network", "wires", *bits, "cycles a step, T = 1", "merged", "times the samples"), rows
    )


def _camera_on_mesh(x: Array, on_events: bool) -> list[str]:
    with TemporaryDirectory() as folder:
        path, built = Path(folder, "camera.nir"), Path(folder, "built")
        nir.write(path, event_camera.network(CAMERA_SIDE))
        options = {"framework": "snntorch", "layout": "samples-first", "packing": "xc7"}
        options |= {"mesh": "3x2", "input_stream": "events" if on_events else "dense"}
        planned, unseen = {"x": x[: len(x) // 2]}, {"x": x[len(x) // 2 :]}
        with nullcontext() if on_events else patch("snnrtl.compiler.plan.menu.EVENT_TYPES", {}):
            snnrtl.compile(path, built, check=planned, verilog_samples=0, unchecked=True, **options)
        run = snnrtl.run(built, unseen, on="verilator", layout="samples-first")
        area = snnrtl.synth(built, check=False, seeds=0, build=folder)
    steps = len(unseen["x"]) * x.shape[1]
    figures = (amount / steps for amount in (run.cycles, run.link_bits, run.unicast_bits) if amount)
    cells = (f"{each:,.0f}" for each in (area["luts"], area["ffs"], area["bram18"], *figures))
    return ["events" if on_events else "dense", *cells]


def events(rng: np.random.Generator) -> Table:
    x = event_camera.noise(rng, 16)[..., :CAMERA_SIDE, :CAMERA_SIDE]
    header = ("cores", "LUTs", "FFs", "RAMB18", "cycles a step", "link bits a step", "with T = 1")
    return Table(header, [_camera_on_mesh(x, on_events) for on_events in (False, True)], plain=True)


def _packets(starts: Array, sinks: Array, first: int, length: int) -> Flits:
    """Each flit carries its packet's number."""
    bases = np.array([GRID.base(node) for node in GRID.nodes])
    heads = bases[sinks] | (first + np.arange(len(starts))) << BASE_BITS
    last = (np.arange(length) == length - 1) << BASE_BITS + _SERIAL_BITS
    return Flits(np.repeat(starts, length), (heads[:, None] | last).ravel())


def _offer(
    traffic: Traffic, starts: list[Array], sinks: list[Array], length: int
) -> tuple[Array, Array]:
    """For each packet, the cycles in which it was made and in which its last flit left."""
    firsts = np.cumsum([0, *map(len, starts)]).tolist()
    sent = [_packets(*each, length) for each in zip(starts, sinks, firsts, strict=False)]
    ends = np.zeros(firsts[-1], int)
    for cycles, words in traffic.run(sent):
        ends[(words >> BASE_BITS) % (1 << _SERIAL_BITS)] = cycles
    if not ends.all():
        raise snnrtl.CheckError("the mesh lost a packet")
    return np.concatenate(starts), ends


def load(rng: np.random.Generator) -> Table:
    """Sinks are uniform over the other cores. Latency includes the wait at the source."""
    cores = len(GRID.nodes)
    settings = {"size": "4x4", "flit_bits": BASE_BITS + _SERIAL_BITS}
    traffic = Traffic(BLOCKS["mesh"].design(settings=settings))
    figure, rows = Figure(figsize=(6, 3.6), layout="constrained"), []
    axes = figure.subplots()
    # Pairs in random order, far apart in time, so that arbiters are found turned elsewhere.
    pairs = rng.permutation([(a, b) for a in range(cores) for b in range(cores)] * 4)
    own = [np.flatnonzero(pairs[:, 0] == n) for n in range(cores)]
    made, ends = _offer(traffic, [10 + 40 * n for n in own], [pairs[n, 1] for n in own], 1)
    ordered = pairs[np.concatenate(own)].tolist()
    routers = [1 + len(list(GRID.path(GRID.nodes[a], GRID.nodes[b]))) for a, b in ordered]
    idle = ((ends - made) / routers).max()
    for length in LENGTHS:
        accepted, latencies = [], []
        for offered in LOADS:
            starts = [
                2 + np.flatnonzero(rng.random(CYCLES) < offered / length) for _ in range(cores)
            ]
            sinks = [
                (n + rng.integers(1, cores, len(each))) % cores for n, each in enumerate(starts)
            ]
            made, ends = _offer(traffic, starts, sinks, length)
            inside = ((ends >= WARM_UP) & (ends < CYCLES)).sum()
            accepted.append(length * inside / (cores * (CYCLES - WARM_UP)))
            latencies.append((ends - made)[made >= WARM_UP].mean())
        axes.plot(LOADS, latencies, "o-", label=f"{length}-flit packets")
        rows.append([str(length), f"{accepted[-1]:.3f}", f"{latencies[0]:.1f}", f"{idle:g}"])
    axes.set(xlabel="offered flits a core and cycle", ylabel="mean latency, cycles", ylim=(0, 80))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(PLOT, dpi=100)
    header = (
        "flits a core and cycle at saturation",
        "latency at load 0.05",
        "most cycles a hop, idle",
    )
    return Table(("flits a packet", *header), rows, plain=True)


def faults(rng: np.random.Generator) -> Table:
    design = tagged_mesh("4x4")
    traffic, seed = Traffic(design), int(rng.integers(1 << 30))
    rows = [[name, f"{follow_spikes(design, traffic, name, SPIKES, seed):,}"] for name in PATTERNS]
    return Table(("traffic", "spikes that arrived once, and in their step"), rows, plain=True)


def area() -> Table:
    names = ("router", "link", "merger", "fan_out_table", "chip_link")
    jobs = (ours(name, target, bare=False, seeds=3) for name in names for target in ("xc7", "ecp5"))
    reports = measure(jobs)
    rows = [
        [name, f"{xc7.area.luts:,}", f"{xc7.area.ffs:,}", f"{ecp5.fmax_mhz:.0f}"]
        for name, xc7, ecp5 in zip(names, reports[::2], reports[1::2], strict=True)
    ]
    return Table(("block", "xc7 LUTs", "FFs", "ECP5 MHz"), rows)


def conversion() -> Table:
    rows = []
    with TemporaryDirectory() as folder:
        for size in ("4x4", "8x8"):
            words = f"verilog mesh -p size={size} -o out"
            seconds, megabytes = time_command(Path(folder), *words.split(), cold=True)
            rows.append([words, f"{seconds:.1f}", f"{megabytes:.0f}"])
    return Table(("command", "seconds", "MB"), rows)


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    yield "mesh conversion", conversion()
    yield "link bits", link_bits(rng)
    yield "mesh load", load(rng)
    yield "mesh faults", faults(rng)
    yield "mesh area", area()
    yield "networks on a mesh", networks()
    yield "events on a mesh", events(rng)
