"""A compiled network's folder: writing it so that nothing is lost, and reading it back."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from snnrtl.compiler.host_side import HostSide
from snnrtl.compiler.input_code import InputCode
from snnrtl.compiler.interface import Interface, Tensor
from snnrtl.compiler.layout import Layout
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
from snnrtl.flows.network.stored_plan import network_files, read_network
from snnrtl.flows.system.files import Files, check_lasting
from snnrtl.flows.system.names import LAYERS, NETWORK_FILES
from snnrtl.flows.system.ownership import (
    PLAIN_NAME,
    check_replaceable,
    receipt,
    receipts,
    replace_own,
    unchanged,
)
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec

FORMAT = 2
MANIFEST = "manifest.json"
_WAY_OUT = "restore it, or compile the network into a new folder"
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class Compiled(NamedTuple):
    design: Design
    spec: NetworkSpec
    interface: Interface


def _block_of(spec: NetworkSpec) -> Block:
    return BLOCKS["mesh_network" if isinstance(spec, MeshNetworkSpec) else "network"]


def stored_design(spec: NetworkSpec, folder: Path, module: str) -> Design:
    """As it will be read from `folder`."""
    plain = Design(_block_of(spec), spec)
    stored = Stored(folder, module, generate_verilog(plain, module), memory_files(plain))
    return Design(plain.block, spec, stored)


def folder_files(compiled: Compiled, pages: Mapping[str, str]) -> Files:
    """Every file, the manifest last."""
    design, spec, interface = compiled
    assert design.stored
    files: dict[str, str | bytes] = {
        **design_files(design, design.module),
        **network_files(spec),
        **pages,
    }
    tensors = {
        side: [each._asdict() for each in getattr(interface, side)]
        for side in ("inputs", "outputs")
    }
    manifest: dict[str, object] = {
        "format": FORMAT,
        "written_by": f"snnrtl {version('snnrtl')}",
        "module": design.module,
        "interface": interface._asdict()
        | tensors
        | {"code": interface.code._asdict(), "host": interface.host and interface.host.as_record()},
        "files": receipts(files),
    }
    return files | {MANIFEST: json.dumps(manifest | {"digest": _digest(manifest)}, indent=1) + "\n"}


def _digest(manifest: Mapping[str, object]) -> str:
    """It shows any damage, even one that leaves a valid manifest."""
    rest = {key: value for key, value in manifest.items() if key != "digest"}
    return receipt(json.dumps(rest, sort_keys=True))


def _own_files(folder: Path) -> set[str]:
    """Those of an earlier compile that nobody has changed since."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        digests = dict(manifest["files"]) if manifest["written_by"].startswith("snnrtl") else None
    except (OSError, *_DAMAGE):
        digests = None
    return set() if digests is None else {MANIFEST, *unchanged(folder, digests)}


def check_free(folder: Path, module: str, pages: Sequence[str]) -> None:
    """That the network's main files and these pages can be written."""
    check_lasting(folder / MANIFEST)
    own = _own_files(folder)
    if own and (other := json.loads((folder / MANIFEST).read_bytes()).get("module")) != module:
        raise InputError(
            f"{folder} holds the network {other!r:.80}, which {module!r} would remove; give each "
            "network a folder of its own"
        )
    check_replaceable(
        folder, [MANIFEST, *NETWORK_FILES, f"{module}.v", f"{module}.core", *pages], own
    )


def write_folder(folder: Path, module: str, files: Files) -> None:
    check_free(folder, module, [])
    replace_own(folder, files, _own_files(folder))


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


def _interface(stored: Any) -> Interface:
    def tensor(shape: Any, layout: Any, **rest: Any) -> Tensor:
        return Tensor(shape=tuple(shape), layout=Layout(*layout), **rest)

    lists = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    lists |= {
        side: tuple(tensor(**each) for each in stored[side]) for side in ("inputs", "outputs")
    }
    host = stored.get("host")
    own = {"code": InputCode(**stored["code"]), "host": host and HostSide.from_record(host)}
    interface = Interface(**(stored | lists | own))
    interface.check()
    return interface


def _compiled(folder: Path, manifest: Any) -> Compiled:
    def path(name: str) -> Path:
        if not PLAIN_NAME.fullmatch(name) or not (folder / name).is_file():
            raise InputError(f"{name!r:.80} is missing; restore it, or compile the network again")
        return folder / name

    def text(name: str) -> str:
        return path(name).read_text("utf-8-sig", "replace")

    def as_written(name: str) -> bytes:
        if path(name).name not in own:
            raise InputError(f"{name} was changed, and no longer describes the Verilog; {_WAY_OUT}")
        return path(name).read_bytes()

    check_module_name(module := manifest["module"])
    own = _own_files(folder)
    if manifest["format"] == 1:
        spec, stored_interface = from_format_1(manifest, as_written(LAYERS))
    else:
        spec = read_network({name: as_written(name) for name in NETWORK_FILES})
        stored_interface = manifest["interface"]
    interface = _interface(stored_interface)
    ends = spec.input.size, spec.output.size, spec.input.values[-1]
    if (interface.input_size, interface.output_size, interface.port_code.top) != ends:
        raise InputError(f"{MANIFEST} and {LAYERS} do not agree; {_WAY_OUT}")
    sources = {name: text(name) for name in manifest["files"] if name.endswith(".v")}
    edited = sources.keys() - own
    # So that a tool's message names the user's own file and line.
    verilog = "".join(
        f'`line 1 "{name}" 0\n{source}\n' if edited else source for name, source in sources.items()
    )
    memories = {name: text(name) for name in manifest["files"] if name.endswith(".hex")}
    labels = [str(each) for each in manifest.get("nodes", ())]
    stored = Stored(folder, module, verilog, memories, labels, bool(edited), manifest["format"])
    return Compiled(Design(_block_of(spec), spec, stored), spec, interface)
