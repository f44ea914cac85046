"""The one way to run an external program."""

import os
import select
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from snnrtl.errors import ToolError

Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_WORKERS = 8
_LINES_KEPT = 10_000
_running: set["subprocess.Popen[bytes]"] = set()


class Silence(Exception):
    """A program printed nothing for too long, and was stopped."""


class Finished(NamedTuple):
    status: int
    output: str

    @property
    def ending(self) -> str:
        return "\n".join(self.output.splitlines()[-20:])


def run_program(
    command: Sequence[str | Path],
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    consume: Callable[[str], bool] = lambda line: False,
    quiet_seconds: float | None = None,
) -> Finished:
    """Run to the end, with no shell. Lines that `consume` takes are left out of the output.

    A program that prints nothing for `quiet_seconds` is stopped.
    """
    try:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise ToolError(f"cannot start {command[0]}: {error.strerror}") from None
    _running.add(child)
    try:
        lines = (line for line in _read_lines(child, quiet_seconds) if not consume(line))
        output = "\n".join(deque(lines, _LINES_KEPT))
        return Finished(child.wait(), output)
    finally:
        with child:
            child.kill()
        _running.discard(child)


def _read_lines(child: "subprocess.Popen[bytes]", quiet_seconds: float | None) -> Iterator[str]:
    assert child.stdout
    unfinished = b""
    while select.select([child.stdout], [], [], quiet_seconds)[0]:
        if not (data := os.read(child.stdout.fileno(), 1 << 16)):
            yield from unfinished.decode(errors="replace").splitlines()
            return
        *lines, unfinished = (unfinished + data).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines)
    raise Silence


def stop_programs() -> None:
    for child in list(_running):
        child.kill()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Results in the order of the jobs. Each job is expected to wait on a program."""
    with ThreadPoolExecutor(min(_cores(), MOST_WORKERS)) as pool:
        try:
            yield from pool.map(work, jobs)
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_programs()
            raise
