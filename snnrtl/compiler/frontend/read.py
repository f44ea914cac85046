"""A NIR file as a flat graph.

`nir.read` refuses many files that exporters write, so only its reader of single nodes is used.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from nir.serialization import hdf2dict

from snnrtl.compiler.frontend.pointers import refuse_lfs_pointer
from snnrtl.compiler.nodes import Graph, Node, quoted
from snnrtl.errors import InputError

MOST_NODES = 2048
MOST_NESTING = 16
MOST_NUMBERS = 1 << 26
WIRE = "wire"  # a subgraph's input or output
_MOST_MEMBERS = 16 * MOST_NODES
_BYTES_A_NUMBER = 8
_DAMAGE = (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError, IndexError)


def read(path: Path) -> Graph:
    with path.open("rb") as stream:
        refuse_lfs_pointer(path)
        try:
            with h5py.File(stream) as file:
                if "node" not in file and ("nodes" in file or "observables" in file):
                    raise InputError(
                        "it is NIRData, which holds recordings and no network; give the file "
                        "that nir.write made"
                    )
                _check_sizes(file)
                top = hdf2dict(file["node"])
            return _Flattening(top).graph
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except _DAMAGE:
            raise InputError(
                f"{path} is not a NIR file, or is cut short. Write it with nir.write(path, graph)"
            ) from None


def _check_sizes(file: Any) -> None:
    """Before any array is read: a small file can claim any size, or point at other files."""
    waiting, members, numbers = [(file, 0)], 0, 0
    while waiting:
        group, depth = waiting.pop()
        members += len(group)
        # A level of nesting is two groups; a node's metadata may add some.
        if depth > 2 * MOST_NESTING + 8:
            raise _too_deep(group.name)
        if members > _MOST_MEMBERS:
            raise _too_many_nodes()
        for name in group:
            is_own = isinstance(group.get(name, getlink=True), h5py.HardLink)
            item = group[name] if is_own else None
            if isinstance(item, h5py.Group):
                waiting.append((item, depth + 1))
            elif item is None or item.is_virtual or item.external:
                place = quoted(f"{group.name}/{name}")
                raise InputError(f"{place} is a link to other data; export a file that holds all")
            else:
                numbers += (item.size or 0) * max(1, item.dtype.itemsize // _BYTES_A_NUMBER)
                if numbers > MOST_NUMBERS:
                    raise InputError(
                        f"with {quoted(item.name)} of shape {item.shape}, the file holds "
                        f"{numbers:,} numbers; allowed: at most {MOST_NUMBERS:,}"
                    )


def _too_deep(name: str) -> InputError:
    return InputError(
        f"graphs are nested too deeply at {quoted(name)}; allowed: at most {MOST_NESTING} levels"
    )


def _too_many_nodes() -> InputError:
    return InputError(f"the graph has too many nodes; allowed: at most {MOST_NODES:,}")


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


class _Flattening:
    def __init__(self, top: dict[str, Any]) -> None:
        if top["type"] != "NIRGraph":
            raise InputError("it holds a single node; export a graph, with an Input and an Output")
        self._nodes: dict[str, Node] = {}
        self._ends: dict[str, dict[str, list[str]]] = {}  # of each subgraph, by kind
        self._edges: list[tuple[str, str]] = []
        self._add(top, "", 0)
        edges = [
            (self._end(a, "Output", a, b), self._end(b, "Input", a, b)) for a, b in self._edges
        ]
        self.graph = Graph(self._nodes, list(dict.fromkeys(edges)))

    def _add(self, graph: dict[str, Any], prefix: str, depth: int) -> None:
        if depth > MOST_NESTING:
            raise _too_deep(prefix[:-1])
        ends = self._ends[prefix[:-1]] = {"Input": [], "Output": []}
        for short, fields in graph["nodes"].items():
            name, kind = prefix + short, _text(fields["type"])
            if name in self._nodes or name in self._ends:
                raise InputError(f"two nodes are called {quoted(name)}; rename one")
            if kind == "NIRGraph":
                self._add(fields, f"{name}.", depth + 1)
            elif depth and kind in ends:
                ends[kind].append(name)
                self._nodes[name] = Node(name, WIRE, {})
            else:
                self._nodes[name] = Node(name, kind, fields)
            if len(self._nodes) > MOST_NODES:
                raise _too_many_nodes()
        for source, sink in np.reshape(graph["edges"], (-1, 2)):
            self._edges.append((prefix + _text(source), prefix + _text(sink)))

    def _end(self, name: str, kind: str, source: str, sink: str) -> str:
        edge = f"the edge from {quoted(source)} to {quoted(sink)}"
        if name in self._nodes:
            return name
        if name not in self._ends:
            raise InputError(f"{edge} names {quoted(name)}, and there is no such node; mend it")
        if len(found := self._ends[name][kind]) != 1:
            raise InputError(
                f"{edge} meets a subgraph with {len(found)} {kind} nodes; it needs one"
            )
        return found[0]
