"""PyTorch models with no options: what stays of their predictions, and the time and memory."""

import os
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from snnrtl.errors import CheckError
from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.cache import CACHE_VARIABLE, cache_folder
from snnrtl.flows.system.tools import find_tool

sys.path.append(str(Path(__file__).absolute().parents[1] / "tests" / "frameworks"))

HEADER = ("model", "predictions unchanged", "framework", "snnrtl", "seconds", "CPU seconds", "MB")
VERILOG_SAMPLES = 10


def _builders(module: str) -> Any:
    return getattr(import_module(module), module.upper())


def _usage() -> tuple[float, float]:
    """CPU seconds so far, and the megabytes of this process and its largest child together."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = sum(each.ru_utime + each.ru_stime for each in both)
    return seconds, sum(each.ru_maxrss for each in both) / 1024


def _row(module: str, name: str, scratch: Path) -> list[str]:
    """The time leaves out training. The shipped networks stay on the integer model."""
    judging, folder = import_module("judging"), scratch / "net"
    import_module("torch").set_num_threads(1)
    case = _builders(module)[name]()
    (scratch / "tools").symlink_to(cache_folder() / "tools")
    os.environ[CACHE_VARIABLE] = str(scratch)
    start, (cpu_before, _) = time.perf_counter(), _usage()
    with redirect_stdout(sys.stderr):
        if module == "shipped":
            judging.compile_case(case, folder, verilog_samples=0)
        else:
            judging.compile_case(case, folder)
            judging.output_of(folder, judging.first_samples(case, VERILOG_SAMPLES), "verilator")
    unchanged, *scores = judging.judge(case, folder)
    seconds, (cpu, megabytes) = time.perf_counter() - start, _usage()
    form = "{:.1f} %" if case.task == "classes" else "error {:.4f}"
    return [
        name,
        "" if unchanged is None else f"{unchanged:.1f} %",
        *("" if module == "shipped" else form.format(score) for score in scores),
        *(f"{figure:,.0f}" for figure in (seconds, cpu - cpu_before, megabytes)),
    ]


def measure(module: str, name: str) -> list[str]:
    """In a process of its own, with no builds in the cache."""
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as process:
        try:
            return process.submit(_row, module, name, Path(scratch)).result()
        except CheckError:
            return [name, "refused", *[""] * (len(HEADER) - 2)]


def tables(_: np.random.Generator) -> Iterator[tuple[str, Table]]:
    find_tool("verilator")
    for title, modules in ("pytorch models", ["zoo", "styles"]), ("shipped models", ["shipped"]):
        rows = [measure(module, name) for module in modules for name in _builders(module)]
        yield title, Table(HEADER, rows)
