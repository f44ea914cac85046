"""MyHDL reads source files afresh for every stack frame of every instance. This stops it.

The patches are global, so only the converter's own process applies them.
"""

import gc
import inspect
import sys
from functools import cache
from importlib import import_module
from types import FrameType, SimpleNamespace
from typing import Any

_FRAMES_NEEDED = 6  # MyHDL looks at an instance's nearest callers only
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _bare_stack() -> list[tuple[FrameType, None, None, str]]:
    frames: list[tuple[FrameType, None, None, str]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame and len(frames) < _FRAMES_NEEDED:
        frames.append((frame, None, None, frame.f_code.co_name))
        frame = frame.f_back
    return frames


def _once_per_definition(function: Any) -> Any:
    results: dict[tuple[str, object], object] = {}

    def cached(subject: Any) -> object:
        code = getattr(subject, "__code__", subject)
        # Code objects from different files can compare equal.
        key = getattr(code, "co_filename", ""), code
        if key not in results:
            results[key] = function(subject)
        return results[key]

    return cached


def _bits(number: int) -> str:
    """In two's complement, with a sign bit only if it is negative."""
    return f"{number + (number < 0) * (2 << (~number).bit_length()):b}"


def apply() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 2)
    vars(inspect).update(
        stack=_bare_stack,
        getsourcelines=_once_per_definition(inspect.getsourcelines),
        getsourcefile=_once_per_definition(inspect.getsourcefile),
    )
    # Each `block` parses its source, only to say where it is in the errors of hand-written text.
    vars(import_module("myhdl._block"))["inspect"] = SimpleNamespace(
        stack=_bare_stack,
        getsourcefile=lambda function: function.__code__.co_filename,
        getsourcelines=lambda function: [function.__code__.co_firstlineno],
    )
    # It counts a number's bits by spelling them out one by one.
    vars(import_module("myhdl._bin"))["_int2bitstring"] = _bits
    utilities = vars(import_module("myhdl._util"))
    utilities["_dedent"] = cache(utilities["_dedent"])
