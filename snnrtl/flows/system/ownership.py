"""Writing into a user's folder so that nothing of theirs is lost.

snnrtl keeps a receipt, a digest, for each file that it writes: in a compiled folder's manifest, or
in a block's FuseSoC core. It replaces or deletes only files that still match their receipts.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from snnrtl.errors import InputError
from snnrtl.flows.system.files import Files, as_bytes, check_lasting, replace_files

PLAIN_NAME = re.compile(r"\w+\.\w+")  # it cannot lead out of its folder


def receipt(contents: str | bytes) -> str:
    """A text keeps its receipt when git changes its line ends. As for git, a NUL means binary."""
    data = as_bytes(contents)
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()


def receipts(files: Files) -> dict[str, str]:
    return {name: receipt(contents) for name, contents in files.items()}


def unchanged(folder: Path, kept: Mapping[str, str]) -> set[str]:
    """The names of the files that match the receipts `kept`."""
    paths = (folder / name for name in kept if PLAIN_NAME.fullmatch(name))
    return {p.name for p in paths if p.is_file() and receipt(p.read_bytes()) == kept[p.name]}


def check_replaceable(
    folder: Path, names: Iterable[str], own: Collection[str], other: str = "folder"
) -> None:
    """Refuses a name that a file of the user's has. `other` is what they may choose instead."""
    for name in names:
        check_lasting(path := folder / name)
        if name not in own and os.path.lexists(path):
            raise InputError(
                f"{path} was not written by snnrtl, or was changed since; move it, or choose "
                f"another {other}"
            )


def replace_own(folder: Path, files: Files, own: Collection[str], other: str = "folder") -> None:
    """`files` take the place of snnrtl's `own`, all or none. Any other file stays as it is."""
    check_replaceable(folder, files, {*own, *unchanged(folder, receipts(files))}, other)
    replace_files(folder, files, obsolete=set(own) - set(files))
