"""Results of slow steps, kept under a hash of everything that went into them."""

import hashlib
import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from platformdirs import user_cache_path

CACHE_VARIABLE = "SNNRTL_CACHE"
MOST_ENTRIES = 600
SECONDS_IN_USE = 6 * 3600  # a run may need an entry, or be making one, for this long
_locks: dict[Path, Lock] = defaultdict(Lock)


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("snnrtl")).absolute()


def cached(kind: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` filled for these inputs. It appears whole, or not at all."""
    digest = hashlib.sha256(json.dumps(inputs, default=str).encode()).hexdigest()[:32]
    builds = cache_folder() / "builds"
    entry = builds / f"{kind}-{digest}"
    with _locks[entry]:
        if not entry.exists():
            builds.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=builds, prefix="draft-") as scratch:
                draft = Path(scratch, "entry")
                draft.mkdir()
                make(draft)
                with suppress(OSError):  # another process was faster
                    draft.rename(entry)
            _drop_least_recently_used(builds)
        os.utime(entry)
    return entry


def code_digest(*packages: str) -> str:
    """Of their Python and Verilog, as it is on disk."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted(Path(str(files(package))).rglob("*.*")):
            if path.suffix in (".py", ".v"):
                digest.update(path.read_bytes())
    return digest.hexdigest()


def fingerprint(program: Path) -> tuple[Path, int, int]:
    """Changes when the program is replaced."""
    status = program.stat()
    return program.resolve(), status.st_size, status.st_ctime_ns


def _drop_least_recently_used(builds: Path) -> None:
    entries = list(builds.iterdir())
    if len(entries) > MOST_ENTRIES:
        with suppress(FileNotFoundError):  # another process is doing the same
            used = {entry: entry.stat().st_mtime for entry in entries}
            for entry in sorted(used, key=used.__getitem__)[: len(entries) // 4]:
                if time.time() - used[entry] >= SECONDS_IN_USE:
                    shutil.rmtree(entry.rename(entry.with_name(f"stale-{entry.name}")))
