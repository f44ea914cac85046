"""Where in the user's model and code something happens, for names and for refusals."""

import sys
from collections.abc import Mapping
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from snnrtl.compiler.frontend.pytorch.neurons import TABLES
from snnrtl.compiler.nodes import Node, quoted
from snnrtl.errors import InputError

_PLUMBING = ("torch", "einops", "snnrtl", "contextlib", "copy")


class Named(NamedTuple):
    """A module of the user's."""

    path: str
    kind: str
    has_parts: bool


class Origin(NamedTuple):
    module: Named
    function: str = ""  # PyTorch's, outside a neuron
    line: str = ""  # as file:line
    instruction: int = 0  # tells two operations on one line apart

    @property
    def node(self) -> Node:
        """A function that a module calls between its parts is named after both."""
        path, kind, has_parts = self.module
        if self.function and (has_parts or not path):
            return Node(f"{path}.{self.function}".lstrip("."), self.function, {})
        return Node(path or kind or "output", kind, {})

    def says(self, problem: str) -> str:
        path, kind, _ = self.module
        kind = quoted(kind)[1:-1]
        who = f"module {quoted(path)} ({kind})" if path else f"the model ({kind})"
        return f"{who if kind else 'call'}{self.line and f' at {self.line}'} {problem}"

    def refusal(self, problem: str) -> InputError:
        return InputError(self.says(problem))


CALL = Origin(Named("", "", True))
X = Origin(Named("x", "Input", False))


def user_call(call: object, x: object) -> object:
    """Every run goes through here, so the search for the user's line knows where to end."""
    return call(x)  # type: ignore[operator]


def here(names: Mapping[int, Named], function: str = "", module: Named | None = None) -> Origin:
    """The innermost module, and the innermost line of the user's own, or else of a framework's."""
    own: FrameType | None = None
    framework: FrameType | None = None
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code is not user_call.__code__ and not (own and module):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if not module and frame.f_code.co_varnames[:1] == ("self",):
            module = names.get(id(frame.f_locals.get("self")))
        if package in TABLES:
            framework = framework or frame
        elif package not in _PLUMBING and not frame.f_code.co_filename.startswith("<eval_with"):
            own = own or frame
        frame = frame.f_back
    if not (best := own or framework):
        return Origin(module or CALL.module, function)
    line = f"{quoted(Path(best.f_code.co_filename).name)[1:-1]}:{best.f_lineno}"
    return Origin(module or CALL.module, function, line, best.f_lasti)
