"""Writing files so that none is ever half written, and folders that one run has to itself."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from filelock import FileLock

from snnrtl.errors import InputError

BUILD = Path("build")
RESULT = "result.json"


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; give the name of a file to write")
    folder = next(folder for folder in path.resolve().parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is no folder that can be written; choose another than {path}")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file takes `path`'s place only if the block ends without an error."""
    check_writable(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".snnrtl-{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    """By file name, into a folder that is the caller's own."""
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")


@contextmanager
def fresh_folder(folder: Path) -> Iterator[Path]:
    """Empty, so that nothing of an earlier run can pass for this one's."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        yield folder
