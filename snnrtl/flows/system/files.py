"""Writing files so that none is ever half written, and folders that one run has to itself."""

import os
import shutil
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import BinaryIO
from uuid import uuid4

from filelock import FileLock

from snnrtl.errors import InputError, writing_to
from snnrtl.flows.system.by_products import RECORD, ByProducts

BUILD = Path("build")
RESULT = "result.json"
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Files = Mapping[str, str | bytes]  # by name


def as_bytes(contents: str | bytes) -> bytes:
    return contents.encode() if isinstance(contents, str) else contents


def check_writable(path: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # a loop of links ends here
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; give the name of a file to write")
    folder = next(folder for folder in path.resolve().parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is no folder that can be written; choose another than {path}")


def check_lasting(path: Path) -> None:
    """For what the user means to keep."""
    check_writable(path)
    for folder in path.resolve().parents:
        if (folder / RECORD).exists():
            raise InputError(f"{folder} is for the by-products of runs; choose a place outside it")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file takes `path`'s place only if the block ends without an error."""
    check_writable(path)
    draft = _draft_of(path)
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _writing(draft) as file:
            yield file
        _put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    """By file name, into a folder that is the caller's own."""
    with writing_to(folder):
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")


def replace_files(folder: Path, files: Files, obsolete: Iterable[str] = ()) -> None:
    """All of them are complete before the first takes its place, and the `obsolete` ones go."""
    for name in files:
        check_writable(folder / name)
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: _draft_of(folder / name) for name in files}
    try:
        for name, draft in drafts.items():
            with _writing(draft) as file:
                file.write(as_bytes(files[name]))
        with uninterrupted():
            for name, draft in drafts.items():
                _put_in_place(draft, folder / name)
            for name in obsolete:
                (folder / name).unlink(missing_ok=True)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    return path.resolve().with_name(f".snnrtl-{uuid4().hex}")


@contextmanager
def _writing(draft: Path) -> Iterator[BinaryIO]:
    with writing_to(draft), draft.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _put_in_place(draft: Path, path: Path) -> None:
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path.resolve())


def lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_name(f".{folder.name}.lock"))


@contextmanager
def fresh_folder(folder: Path) -> Iterator[Path]:
    """Rid of earlier by-products, so that none can pass for this run's. The user's files stay."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with lock_of(folder):
        folder.mkdir(exist_ok=True)
        if any(folder.glob("[!.]*")) and not (folder / RECORD).exists():
            raise InputError(
                f"{folder} holds files that snnrtl did not write; move it, or work elsewhere"
            )
        ByProducts(folder).delete()
        with ByProducts(folder).recording():
            yield folder


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Signals wait until the end. A mask would not do: any other thread can take them."""
    came: list[int] = []
    stops = _STOPS if current_thread() is main_thread() else ()
    before = {stop: signal.signal(stop, lambda number, _: came.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
        for number in came:
            signal.raise_signal(number)
