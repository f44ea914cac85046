"""Flits cross unchanged, and in order."""

from collections.abc import Iterable


def carry(flits: Iterable[int]) -> list[int]:
    return list(flits)
