"""Time and memory of `compile` and `run`, on usual networks and on far larger ones."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nir
import numpy as np
from inputs import EVENT_CNN, EXAMPLE, SINABS_CONV
from speed import measure

from snnrtl.flows.reports.table import Table

SNNTORCH_CONV = Path(__file__).parents[1] / "tests" / "data" / "trained" / "snntorch_conv.nir"


def _leaky(*shape: int) -> Any:
    ones = np.ones(shape)
    return nir.LIF(1e-3 * ones, 10 * ones, 0 * ones, ones)


def mlp(rng: np.random.Generator, sizes: Sequence[int]) -> list[Any]:
    nodes = []
    for inputs, outputs in pairwise(sizes):
        weights = rng.normal(0, 3 / np.sqrt(inputs), (outputs, inputs))
        nodes += [nir.Affine(weights, rng.normal(0, 0.1, outputs)), _leaky(outputs)]
    return nodes


def _pointwise(rng: np.random.Generator, channels: int) -> list[Any]:
    weights = rng.normal(0, 0.1, (channels, 64, 1, 1))
    return [nir.Conv2d((4, 4), weights, 1, 0, 1, 1, np.zeros(channels)), _leaky(channels, 4, 4)]


def _global_pool(channels: int) -> list[Any]:
    sides = np.array([7, 7])
    return [_leaky(channels, 7, 7), nir.SumPool2d(sides, sides, 0 * sides), _leaky(channels, 1, 1)]


def _networks(rng: np.random.Generator) -> Iterator[tuple[str, Path | list[Any], str]]:
    """Each with its title, and its options."""
    usual = "--from snntorch --unchecked"
    yield "`snntorch_conv`", SNNTORCH_CONV, usual
    for path in (path for path in (SINABS_CONV, EVENT_CNN) if path.exists()):
        yield f"`{path.stem}`", path, "--from sinabs --unchecked"
    for hidden in (128, 1280):
        yield f"784-{hidden}-10", mlp(rng, (784, hidden, 10)), usual
    for layers in (6, 64):
        yield f"{layers} layers of 64 neurons", mlp(rng, [64] * (layers + 1)), usual
    for channels in (512, 2048, 4096):
        yield f"a 1x1 convolution to {channels:,} channels", _pointwise(rng, channels), usual
    yield "a global pool of 512x7x7", _global_pool(512), usual
    yield "`snntorch_mlp` on a mesh of 32x32", EXAMPLE, f"{usual} --mesh 32x32"
    yield "`snntorch_mlp`", EXAMPLE, usual
    yield "the same with `--check`", EXAMPLE, "--check check.npz"


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    with TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        (folder / "check.npz").symlink_to(EXAMPLE.with_suffix(".npz"))
        for title, network, options in _networks(rng):
            if not isinstance(network, Path):
                nir.write(folder / "net.nir", nir.NIRGraph.from_list(*network))
            path = network if isinstance(network, Path) else "net.nir"
            words = ["compile", str(path), *options.split(), "-o", "net"]
            seconds, megabytes = measure(folder, *words, cold=True)
            verilog = (folder / "net" / "network.v").read_text()
            longest = max(module.count("\n") for module in verilog.split("\nmodule "))
            sizes = f"{len(verilog) / 1000:,.0f}", f"{longest:,}"
            rows.append([title, f"{seconds:.1f}", f"{megabytes:.0f}", *sizes])
        for samples in (1000, 10_000):
            np.savez(folder / "x.npz", x=rng.integers(0, 10, (samples, 25, 784), np.uint8) < 3)
            running = ["run", "net", "--input", "x.npz", "--output", "out.npz", "--on", "model"]
            seconds, megabytes = measure(folder, *running)
            title = f"`run --on model` of it, {samples:,} samples"
            rows.append([title, f"{seconds:.1f}", f"{megabytes:.0f}", "", ""])
    header = "`compile` of", "seconds", "MB", "kB of Verilog", "lines of its longest module"
    yield "compiler", Table(header, rows, plain=True)
