"""Runs a cocotb module on a compiled design, and believes only its results file."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from cocotb_tools import config
from find_libpython import find_libpython

from snnrtl.errors import CheckError, ToolError
from snnrtl.flows.simulators.base import Simulator
from snnrtl.flows.system.process import Finished
from snnrtl.tb.common.verdicts import HEARTBEAT

RESULTS_FILE = "results.xml"
_ENTRY_POINTS = (  # ours, and then cocotb's own
    "snnrtl.tb.common.startup:prepare",
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    "cocotb.regression:_run_regression",
)
QUICK_START = {"PYGPI_USERS": ",".join(_ENTRY_POINTS)}  # the variables for our own benches
_libpython = cache(find_libpython)


class Failure(NamedTuple):
    message: str
    test: str | None = None
    time_ns: float | None = None
    is_verdict: bool = False  # of the bench on the design, as against a fault of the run
    replay: str | None = None  # where running the bench again would not show it

    def __str__(self) -> str:
        if self.test is None:
            return self.message
        return f"test {self.test}, at {self.time_ns:.0f} ns: {self.message}"


def run_cocotb(
    design: Simulator,
    folder: Path,
    module: str,
    tests: Sequence[str],
    variables: Mapping[str, str],
    plusargs: Sequence[str] = (),
    seed: int = 1,
) -> Failure | None:
    """None only if there are tests, and each one of them ran and passed."""
    if not tests:
        return Failure("no test was selected")
    results = folder / RESULTS_FILE
    results.unlink(missing_ok=True)
    environment = _environment(design, module) | dict(variables)
    try:
        finished, complaint = design.run(folder, HEARTBEAT.__eq__, plusargs, environment, seed)
    except CheckError as error:
        return Failure(str(error))
    failure = _read_results(results, tests, finished)
    if not complaint:
        return failure
    if failure and failure.is_verdict:
        return failure._replace(message=f"{failure.message}\n  and {complaint}")
    # Whatever else went wrong follows from the complaint.
    return (failure or Failure(""))._replace(message=complaint)


def _read_results(results: Path, tests: Sequence[str], finished: Finished) -> Failure | None:
    if not results.exists():
        return Failure(f"the bench stopped without results:\n{finished.ending}")
    passed = []
    for case in ElementTree.parse(results).iter("testcase"):
        for fault in (*case.iter("failure"), *case.iter("error")):
            return _failure(case, fault)
        if case.find("skipped") is None:
            passed.append(case.attrib["name"])
    if missing := [test for test in tests if test not in passed]:
        return Failure(f"these tests did not run: {', '.join(missing)}\n{finished.ending}")
    if finished.status:
        return Failure(f"the simulator ended with status {finished.status}:\n{finished.ending}")
    return None


def _failure(case: ElementTree.Element, fault: ElementTree.Element) -> Failure:
    properties = {item.attrib["name"]: item.attrib["value"] for item in case.iter("property")}
    # A fault of the design needs no traceback; a fault of the bench does.
    is_verdict = fault.get("type") == "BenchFailure"
    message = fault.get("message", "") if is_verdict else fault.text or fault.get("message", "")
    return Failure(
        message.strip(), case.attrib["name"], float(properties["sim_time_stop"]), is_verdict
    )


def _environment(design: Simulator, module: str) -> dict[str, str]:
    libpython = _libpython()
    if libpython is None:
        version = "{}.{}".format(*sys.version_info)
        raise ToolError(
            "cocotb needs Python's shared library, and this Python has none. On Debian or Ubuntu, "
            f"install libpython{version}"
        )
    # A stray COCOTB_RESOLVE_X would hide every X, and a stray filter would skip tests.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("COCOTB_", "GPI_"))}
    libraries = str(config.libs_dir), os.environ.get("LD_LIBRARY_PATH")
    return inherited | {
        "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
        "COCOTB_TRUST_INERTIAL_WRITES": "1" if design.tool == "verilator" else "0",
        "OPENBLAS_NUM_THREADS": "1",
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": design.sources.top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_RESULTS_FILE": RESULTS_FILE,
        "COCOTB_MAX_FAILURES": "1",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }
