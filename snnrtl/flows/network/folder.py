"""A compiled network's folder: writing it so that nothing is lost, and reading it back."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from snnrtl.compiler.interface import Interface
from snnrtl.compiler.operations import Layout
from snnrtl.errors import InputError
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import (
    check_module_name,
    chip_files,
    generate_verilog,
    memory_files,
    memory_wrapper,
)
from snnrtl.flows.conversion.output_folder import core_file
from snnrtl.flows.design import Block, Design, Stored
from snnrtl.flows.system.files import (
    check_lasting,
    not_ours,
    text_digest,
    uninterrupted,
    write_texts,
)
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import Layers, NetworkSpec

FORMAT = 1
MANIFEST = "manifest.json"
LAYERS = "layers.json"
_PLAIN_NAME = re.compile(r"\w+\.\w+")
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
    wrapper = memory_wrapper(stored.module)
    modules = {f"{stored.module}.v": stored.verilog.removesuffix(wrapper)}
    if compiled.design.board:
        modules = chip_files(compiled.design, stored.module)
    sources = {**modules, f"{stored.module}_memory.v": wrapper, **stored.memories}
    texts = {
        **sources,
        **core_file(compiled.design, stored.module, sources),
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
    return texts | {MANIFEST: json.dumps(manifest, indent=1) + "\n"}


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
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".snnrtl-") as draft:
        write_texts(Path(draft), texts)
        stale = _own_files(folder) - set(texts)
        with uninterrupted():
            for name in texts:
                Path(draft, name).replace(folder / name)
            for name in stale:
                (folder / name).unlink()


def read_folder(folder: Path) -> Compiled:
    if not (folder / MANIFEST).exists():
        raise InputError(f"{folder} has no {MANIFEST}; give a folder that `snnrtl compile` wrote")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise InputError(
                f"it has format {manifest['format']!r:.20}, and this snnrtl reads {FORMAT}; upgrade"
            )
        return _compiled(folder, manifest)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    except _DAMAGE:
        raise InputError(f"{folder / MANIFEST} is damaged; compile the network again") from None


def _compiled(folder: Path, manifest: Any) -> Compiled:
    def text(name: str) -> str:
        if not _PLAIN_NAME.fullmatch(name) or not (folder / name).is_file():
            raise InputError(f"{name!r:.80} is missing; restore it, or compile the network again")
        return (folder / name).read_text("utf-8-sig", "replace")

    check_module_name(module := manifest["module"])
    spec_type = MeshNetworkSpec if "mesh" in manifest else NetworkSpec
    spec = spec_type.from_settings({**manifest.get("mesh", {}), "layers": text(LAYERS)})
    given = manifest["interface"]
    layouts = {name: Layout(*given[name]) for name in ("input_layout", "output_layout")}
    lists = {name: tuple(given[name]) for name in ("input_shape", "output_offset")}
    interface = Interface(**(given | layouts | lists))
    interface.check()
    if (interface.input_layout.size, interface.output_layout.size, interface.largest_input) != (
        spec.taken.size,
        spec.given.size,
        spec.taken.values[-1],
    ):
        raise InputError(f"{MANIFEST} and {LAYERS} do not agree; compile the network again")
    sources = {name: text(name) for name in manifest["files"] if name.endswith(".v")}
    edited = sources.keys() - _own_files(folder)
    # So that a tool's message names the user's own file and line.
    verilog = "".join(
        f'`line 1 "{name}" 0\n{source}\n' if edited else source for name, source in sources.items()
    )
    memories = {name: text(name) for name in manifest["files"] if name.endswith(".hex")}
    labels = [str(each) for each in manifest["nodes"]]
    stored = Stored(folder, module, verilog, memories, labels, bool(edited))
    return Compiled(Design(_block_of(spec), spec, stored), spec, interface)
