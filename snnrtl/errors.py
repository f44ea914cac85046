"""The errors that reach users. Each carries its exit status."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# How Python, the loader, C++, the compilers and Icarus say it. The last line is Python's, when
# it has no memory left for a MemoryError.
NO_MEMORY = re.compile(
    "MemoryError|can't start new thread|failed to map segment|Cannot allocate memory|bad_alloc|"
    "Memory allocation .*failed|memory exhausted|out of memory allocating|ran out of memory|"
    "error return without exception set|without setting an exception"
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class SnnrtlError(Exception):
    """Something that the user can act on; the message names the cause and the remedy."""

    status = 2


class InputError(SnnrtlError, ValueError):
    """A parameter, value or file that snnrtl does not accept."""


class ToolError(SnnrtlError):
    """An external tool is missing or could not do its job, or the machine lacks room or memory."""


class CheckError(SnnrtlError):
    """The hardware disagreed with its golden model, or another check failed."""

    status = 1
    transaction: int | None = None  # the one that showed it, where that is known
    time_ns: float | None = None  # and when


def disk_full(place: Path | None) -> ToolError:
    """`place` is on that disk, where it is known."""
    disk = "the disk of this folder, of the cache or of the temporary files"
    if place:
        place = place.resolve()
        disk = f"the disk at {next(each for each in (place, *place.parents) if each.is_mount())}"
    return ToolError(
        f"{disk} is full, or a limit on files was reached; free some space and try again. "
        "SNNRTL_CACHE and TMPDIR move snnrtl's own files to another disk"
    )


def out_of_memory(what: str = "memory ran out") -> ToolError:
    return ToolError(
        f"{what}; close other programs or allow more memory, or try a smaller design or input"
    )


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """A failed write does not say which disk is full, so this does."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise disk_full(place) from error
        raise


@contextmanager
def files_as_input() -> Iterator[None]:
    """A file that cannot be read or written is bad input. Lack of room or memory is explained."""
    try:
        yield
    except BrokenPipeError:
        raise
    except MemoryError:
        raise out_of_memory() from None
    except (ImportError, RuntimeError, SystemError) as error:
        if NO_MEMORY.search(str(error)):
            raise out_of_memory() from None
        raise
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise out_of_memory() from error
        if error.errno in _NO_ROOM or "No usable temporary directory" in str(error):
            raise disk_full(error.filename and Path(error.filename)) from error
        named = f"{error.filename}: {error.strerror}; check the path and its permissions"
        raise InputError(named if error.filename else str(error)) from error
