"""A compiled network's folder: writing it so that nothing is lost, and reading it back."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from snnrtl.compiler.interface import Interface
from snnrtl.compiler.operations import Layout
from snnrtl.errors import InputError
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import (
    check_module_name,
    generate_verilog,
    memory_files,
)
from snnrtl.flows.conversion.output_folder import design_files
from snnrtl.flows.design import Block, Design, Stored
from snnrtl.flows.network.migration import from_format_1
from snnrtl.flows.system.files import (
    check_lasting,
    not_ours,
    replace_texts,
    text_digest,
)
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import Layers, NetworkSpec

FORMAT = 2
MANIFEST = "manifest.json"
LAYERS = "layers.json"
_PLAIN_NAME = re.compile(r"\w+\.\w+")
_WAY_OUT = "restore it, or compile the network into a new folder"
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class Compiled(NamedTuple):
    design: Design
    spec: NetworkSpec
    interface: Interface


def _block_of(spec: NetworkSpec) -> Block:
    return BLOCKS["mesh_network" if isinstance(spec, MeshNetworkSpec) else "network"]


def stored_design(spec: NetworkSpec, folder: Path, module: str, labels: Sequence[str]) -> Design:
    """As it will be read from `folder`."""
    plain = Design(_block_of(spec), spec)
    stored = Stored(folder, module, generate_verilog(plain, module), memory_files(plain), labels)
    return Design(plain.block, spec, stored)


def folder_texts(compiled: Compiled, pages: Mapping[str, str]) -> dict[str, str]:
    """Every file, the manifest last."""
    stored = compiled.design.stored
    assert stored
    texts = {
        **design_files(compiled.design, stored.module),
        LAYERS: Layers().text(compiled.spec.layers) + "\n",
        **pages,
    }
    manifest: dict[str, object] = {
        "format": FORMAT,
        "written_by": f"snnrtl {version('snnrtl')}",
        "module": stored.module,
        "interface": compiled.interface._asdict(),
        "nodes": stored.labels,
        "files": {name: text_digest(text.encode()) for name, text in texts.items()},
    }
    if isinstance(compiled.spec, MeshNetworkSpec):
        # In full, so that a change of a default cannot change what the folder means.
        own = (each for each in compiled.spec.parameters() if each.name not in ("layers", "chip"))
        manifest["mesh"] = {each.name: getattr(compiled.spec, each.name) for each in own}
    return texts | {MANIFEST: json.dumps(manifest | {"digest": _digest(manifest)}, indent=1) + "\n"}


def _digest(manifest: Mapping[str, object]) -> str:
    """It shows any damage, even one that leaves a valid manifest."""
    rest = {key: value for key, value in manifest.items() if key != "digest"}
    return text_digest(json.dumps(rest, sort_keys=True).encode())


def _own_files(folder: Path) -> set[str]:
    """Those of an earlier compile that nobody has changed since."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        digests = dict(manifest["files"]) if manifest["written_by"].startswith("snnrtl") else None
    except (OSError, *_DAMAGE):
        digests = None
    if digests is None:
        return set()
    paths = (folder / name for name in digests if _PLAIN_NAME.fullmatch(name))
    unchanged = (p for p in paths if p.is_file() and text_digest(p.read_bytes()) == digests[p.name])
    return {MANIFEST, *(path.name for path in unchanged)}


def check_free(folder: Path, module: str, names: Sequence[str]) -> None:
    check_lasting(folder / MANIFEST)
    own = _own_files(folder)
    if own and (other := json.loads((folder / MANIFEST).read_bytes()).get("module")) != module:
        raise InputError(
            f"{folder} holds the network {other!r:.80}, which {module!r} would remove; give each "
            "network a folder of its own"
        )
    for path in (folder / name for name in names if name not in own):
        if path.exists() or path.is_symlink():
            raise not_ours(path)


def write_folder(folder: Path, module: str, texts: Mapping[str, str]) -> None:
    """The files are complete before the first takes its place. Other files stay as they are."""
    check_free(folder, module, list(texts))
    stale = _own_files(folder) - set(texts)
    try:
        replace_texts(folder, texts)
    finally:  # an interrupt may come after the last file
        for name in stale - _own_files(folder):
            (folder / name).unlink()


def read_folder(folder: Path) -> Compiled:
    if not (folder / MANIFEST).exists():
        raise InputError(f"{folder} has no {MANIFEST}; give a folder that `snnrtl compile` wrote")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (found := manifest["format"]) not in range(1, FORMAT + 1):
            raise InputError(
                f"it has format {found!r:.20}, and this snnrtl reads up to {FORMAT}; upgrade snnrtl"
            )
        if (found > 1 or "digest" in manifest) and manifest["digest"] != _digest(manifest):
            raise ValueError(manifest)
        return _compiled(folder, manifest)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    except _DAMAGE:
        raise InputError(f"{folder / MANIFEST} is damaged; {_WAY_OUT}") from None


def _compiled(folder: Path, manifest: Any) -> Compiled:
    def text(name: str) -> str:
        if not _PLAIN_NAME.fullmatch(name) or not (folder / name).is_file():
            raise InputError(f"{name!r:.80} is missing; restore it, or compile the network again")
        return (folder / name).read_text("utf-8-sig", "replace")

    check_module_name(module := manifest["module"])
    spec_type = MeshNetworkSpec if "mesh" in manifest else NetworkSpec
    layers, unchanged = text(LAYERS), _own_files(folder)
    if LAYERS not in unchanged:
        raise InputError(f"{LAYERS} was changed, and no longer describes the Verilog; {_WAY_OUT}")
    spec = spec_type.from_settings({**manifest.get("mesh", {}), "layers": layers})
    given = manifest["interface"]
    if manifest["format"] == 1:
        spec, given = from_format_1(spec, given)
    layouts = {name: Layout(*given[name]) for name in ("input_layout", "output_layout")}
    lists = {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    interface = Interface(**(given | lists | layouts))
    interface.check()
    if (interface.input_layout.size, interface.output_layout.size, interface.largest_input) != (
        spec.input.size,
        spec.output.size,
        spec.input.values[-1],
    ):
        raise InputError(f"{MANIFEST} and {LAYERS} do not agree; {_WAY_OUT}")
    sources = {name: text(name) for name in manifest["files"] if name.endswith(".v")}
    edited = sources.keys() - unchanged
    # So that a tool's message names the user's own file and line.
    verilog = "".join(
        f'`line 1 "{name}" 0\n{source}\n' if edited else source for name, source in sources.items()
    )
    memories = {name: text(name) for name in manifest["files"] if name.endswith(".hex")}
    labels = [str(each) for each in manifest["nodes"]]
    stored = Stored(folder, module, verilog, memories, labels, bool(edited), manifest["format"])
    return Compiled(Design(_block_of(spec), spec, stored), spec, interface)
