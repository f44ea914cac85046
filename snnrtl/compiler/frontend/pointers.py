"""A clone made without Git LFS has a few lines of text in each large file's place."""

from pathlib import Path

from snnrtl.errors import InputError

_POINTER = b"version https://git-lfs.github.com/spec/"


def refuse_lfs_pointer(path: Path) -> None:
    with path.open("rb") as stream:
        if stream.read(len(_POINTER)) == _POINTER:
            raise InputError(f"{path} is a Git LFS pointer, not the file; run `git lfs pull`")
