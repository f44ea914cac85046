"""The progress bar. It appears on a terminal only, and only if the work takes a while."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress_bar(total: int, unit: str, items: Iterable[Item]) -> "tqdm[Item]":
    return tqdm(items, total=total, unit=f" {unit}", delay=1, leave=False, disable=None)
