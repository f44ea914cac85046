"""`FILE.py:FUNCTION` on the command line: the user's function gives the model and its data."""

import runpy
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from snnrtl.errors import InputError
from snnrtl.flows.network.capturing import Model

_OTHER_NAMES = {"example": "x", "labels": "y"}
_FORMS = "(model, x), (model, x, labels), or a dict of model, example, call, labels and score"


def is_model_file(word: str) -> bool:
    return word.endswith(".py") or word.rpartition(":")[0].endswith(".py")


def load_model(word: str) -> Model:
    file, _, name = (f"{word}:build" if word.endswith(".py") else word).rpartition(":")
    path = Path(file).resolve(strict=True)
    sys.path.insert(0, str(path.parent))  # as for a script, so that it finds its neighbours
    try:
        with redirect_stdout(sys.stderr):  # its prints must not spoil --json
            function = runpy.run_path(str(path), run_name=path.stem).get(name)
            built = function() if callable(function) else None
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{file}:{lines[-1]}" if lines else file
        raise InputError(f"{place} raised {type(error).__name__}: {error}") from None
    if not callable(function):
        raise InputError(f"{file} has no function {name!r}; name one as {file}:FUNCTION")
    return _as_model(built, name)


def _as_model(built: Any, name: str) -> Model:
    if type(built) in (tuple, list) and len(built) in (2, 3):
        built = dict(zip(("model", "example", "labels"), built, strict=False))
    named = built if isinstance(built, Mapping) else getattr(built, "__dict__", {})
    found = {key: named.get(key, named.get(_OTHER_NAMES.get(key))) for key in Model._fields}
    if found["model"] is None or found["example"] is None:
        raise InputError(f"{name}() returned a {type(built).__name__}; it must return {_FORMS}")
    return Model(**found)
