"""A failure stops the programs of its own pool, with theirs, and no others."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import psutil
import pytest

from snnrtl.flows.system.process import run_program, workers

SLEEPS = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
STARTS_A_SLEEPER = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {SLEEPS!r}])"
AWAITS_A_FILE = (
    "import os, time\nprint(flush=True)\nwhile not os.path.exists('go'): time.sleep(0.01)"
)


def started(pool, script):
    """The program's future, and the first line that it printed."""
    lines, is_up = [], Event()

    def consume(line):
        lines.append(line)
        is_up.set()

    future = pool.submit(run_program, [sys.executable, "-c", script], consume=consume)
    assert is_up.wait(60)
    return future, lines[0]


def test_a_failure_stops_grandchildren_and_spares_other_threads():
    sleepers = []

    def fail():
        with workers() as pool:
            sleepers.append(psutil.Process(int(started(pool, STARTS_A_SLEEPER)[1])))
            raise ZeroDivisionError

    with ThreadPoolExecutor() as elsewhere:
        bystander, _ = started(elsewhere, AWAITS_A_FILE)
        try:
            with pytest.raises(ZeroDivisionError):
                fail()
        finally:
            Path("go").touch()
        assert bystander.result().status == 0
    _, alive = psutil.wait_procs(sleepers, timeout=2)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
