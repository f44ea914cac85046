"""The errors that reach users. Each carries its exit status."""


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
