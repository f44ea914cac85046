"""The errors that reach users. Each carries its exit status."""

from collections.abc import Iterator
from contextlib import contextmanager


class SnnrtlError(Exception):
    """Something that the user can act on; the message names the cause and the remedy."""

    status = 2


class InputError(SnnrtlError, ValueError):
    """A parameter, value or file that snnrtl does not accept."""


class ToolError(SnnrtlError):
    """An external tool is missing, or could not do its job."""


class CheckError(SnnrtlError):
    """The hardware disagreed with its golden model, or another check failed."""

    status = 1
    transaction: int | None = None  # the one that showed it, where that is known


@contextmanager
def files_as_input() -> Iterator[None]:
    """A file that cannot be read or written is bad input."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        named = f"{error.filename}: {error.strerror}; check the path and its permissions"
        raise InputError(named if error.filename else str(error)) from error
