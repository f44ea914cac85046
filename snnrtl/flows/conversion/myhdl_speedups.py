"""MyHDL reads source files afresh for every stack frame of every instance. This stops it.

The patches are global, so only the converter's own process applies them.
"""

import inspect
import sys
from functools import cache
from importlib import import_module
from types import FrameType
from typing import Any

_FRAMES_NEEDED = 6  # MyHDL looks at an instance's nearest callers only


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


def apply() -> None:
    vars(inspect).update(
        stack=_bare_stack,
        getsourcelines=_once_per_definition(inspect.getsourcelines),
        getsourcefile=_once_per_definition(inspect.getsourcefile),
    )
    utilities = vars(import_module("myhdl._util"))
    utilities["_dedent"] = cache(utilities["_dedent"])
    # `convert` builds the whole design a second time, and throws it away.
    import_module("myhdl._block")._Block._clear = lambda block: None
