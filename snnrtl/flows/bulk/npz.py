"""Reading and writing users' .npz files."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from snnrtl.compiler.frontend.pointers import refuse_lfs_pointer
from snnrtl.errors import InputError
from snnrtl.flows.system.names import WEIGHTS, is_compiled
from snnrtl.tb.common.arrays import Array, Arrays

MOST_ARRAY_BYTES = 4 << 30
_INPUTS = ("x.", "x_", "events", "arr_")  # how the names of samples and recordings begin
_DAMAGE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, MemoryError, RuntimeError)


class _Archive(Mapping[str, Array]):
    """Reads an array only when a block asks for it, so other contents do no harm."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self._members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
        self._read: dict[str, Array] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, name: str) -> Array:
        member = self._members[name]
        if member.file_size > MOST_ARRAY_BYTES:
            raise InputError(
                f"{name} in {self._path} takes {member.file_size} bytes; allowed: at most "
                f"{MOST_ARRAY_BYTES}. Split the input"
            )
        if name not in self._read:
            try:
                with self._archive.open(member) as file:
                    self._read[name] = np.lib.format.read_array(file, allow_pickle=False)
            except _DAMAGE as error:
                raise InputError(
                    f"cannot read {name} in {self._path}: {error}. Save it again, as an array of "
                    "numbers with rows of one length; or events as numpy.savez(path, *recordings)"
                ) from None
        return self._read[name]


@contextmanager
def read_npz(path: Path) -> Iterator[Arrays]:
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE:
        refuse_lfs_pointer(path)
        raise InputError(
            f"{path} is not an .npz file, or is cut short. Write it with "
            "numpy.savez(path, name=array, ...)"
        ) from None
    with archive:
        yield _Archive(path, archive)


def check_replaceable(path: Path) -> None:
    """Outputs may take the place of earlier outputs, and of nothing that a user would miss."""
    if not path.is_file() or not path.stat().st_size:
        return
    is_npz, names = path.suffix == ".npz", list[str]()
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        is_npz = all(name.endswith(".npy") for name in names)
    is_weights = path.name == WEIGHTS and is_compiled(path.parent)
    if not is_npz or is_weights or any(name.startswith(_INPUTS) for name in names):
        what = "holds samples, x" if is_npz else "is no .npz file"
        what = "belongs to a compiled network" if is_weights else what
        raise InputError(f"--output {path} {what}, and would be lost; choose another file")


def write_npz(file: BinaryIO, arrays: Mapping[str, Any]) -> None:
    np.savez(file, **arrays)
