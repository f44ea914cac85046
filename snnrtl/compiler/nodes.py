"""A node of a NIR graph, and checked access to its fields."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from snnrtl.errors import InputError

Floats: TypeAlias = NDArray[np.float64]

_LONGEST_NAME = 80


def quoted(name: str) -> str:
    """Safe on a terminal and in a report, whatever the file holds."""
    return ascii(name[:_LONGEST_NAME]).replace("`", r"\x60").replace("|", r"\x7c")


class Node(NamedTuple):
    name: str
    kind: str
    fields: Mapping[str, Any]

    @property
    def label(self) -> str:
        return f"node {quoted(self.name)}"

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.label} ({quoted(self.kind)[1:-1]}) {problem}")

    def floats(self, field: str, default: float | None = None, infinite: bool = False) -> Floats:
        given = np.asarray(self.fields.get(field, default))
        if given.dtype.kind not in "biuf" or not given.size:
            raise self.refusal(f"has no numbers for {field}; export it again")
        if np.isnan(given).any() or not (infinite or np.isfinite(given).all()):
            found = "NaN" if np.isnan(given).any() else "infinity"
            raise self.refusal(f"has {found} in {field}; check the training, and export it again")
        return given.astype(np.float64)

    def sizes(self, field: str, count: int, least: int, default: int | None = None) -> list[int]:
        """One for each axis. A single number stands for all."""
        given = self.floats(field, default).ravel()
        if len(given) not in (1, count) or (given % 1).any() or not (least <= given).all():
            raise self.refusal(
                f"has {field} {given[:4].tolist()}; allowed: {count} whole numbers from {least} up"
            )
        return [int(size) for size in np.broadcast_to(given, count)]


class Graph(NamedTuple):
    """Subgraphs are dissolved: their nodes are called `subgraph.node`."""

    nodes: Mapping[str, Node]
    edges: list[tuple[str, str]]
