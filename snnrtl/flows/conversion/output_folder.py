"""A design as files: its Verilog, its memory files and constraints, and a FuseSoC core."""

import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from snnrtl.flows.catalog import find_block
from snnrtl.flows.conversion.constraints import constraint_files, top_modules
from snnrtl.flows.conversion.convert import SIGNATURE, generate_verilog, memory_files, verilog_files
from snnrtl.flows.design import Design
from snnrtl.flows.system.ownership import (
    check_replaceable,
    receipt,
    receipts,
    replace_own,
    unchanged,
)
from snnrtl.flows.system.rendering import render

_CORE_SIGNATURE = SIGNATURE.replace("//", "#")
_LAST_LINE = "# SHA-256 of the module, and of the lines above: "
_RECEIPT = re.compile(r"# SHA-256 of (\S+): (\w+)")
_OTHER = "name or folder"


def design_files(design: Design, module: str) -> dict[str, str]:
    """Those of a compiled folder, where each module has a file of its own."""
    texts = verilog_files(design, module) | memory_files(design) | constraint_files(design, module)
    return texts | core_file(design, module, texts)


def core_file(design: Design, module: str, names: Iterable[str]) -> dict[str, str]:
    """By its name."""
    files, tops = list(names), list(top_modules(design, module))
    is_model_apart = module not in tops and f"{tops[0]}.v" in files
    sources = [name for name in files if name.endswith(".v")]
    text = render(
        "fusesoc.core",
        signature=_CORE_SIGNATURE,
        module=module,
        version=version("snnrtl"),
        summary=design.block.summary,
        sources=[name for name in sources if not (is_model_apart and name == f"{module}.v")],
        memories=[name for name in files if name.endswith(".hex")],
        tops=tops,
        constrained=[top for top in tops if f"{top}.xdc" in files],
    )
    return {f"{module}.core": text}


def _with_receipts(core: str, verilog: str, constraints: Mapping[str, str]) -> str:
    """A block's core ends with receipts, which show whether it or its files were changed."""
    core += "".join(
        f"# SHA-256 of {name}: {each}\n" for name, each in receipts(constraints).items()
    )
    return f"{core}{_LAST_LINE}{receipt(verilog)} {receipt(core)}\n"


def _receipts_in(core: Path) -> dict[str, str]:
    """There are none in a core that was changed."""
    body, _, last = (contents := core.read_bytes()).partition(_LAST_LINE.encode())
    digests = last.decode("latin-1").split()
    if digests[1:] != [receipt(body)]:
        return {}
    listed = dict(_RECEIPT.findall(body.decode("latin-1")))
    return listed | {f"{core.stem}.v": digests[0], core.name: receipt(contents)}


def _receipt_by_recipe(verilog: Path) -> dict[str, str]:
    """That of what the command in a module's header writes, if it has one that works."""
    header = verilog.read_text("utf-8", "replace").partition("\n//\n")[0]
    with suppress(ValueError):
        block, *options = shlex.split(header.partition("// snnrtl verilog ")[2].replace("\n//", ""))
        settings = dict(option.split("=") for option in options[1::2])
        again = generate_verilog(find_block(block).design(settings=settings), verilog.stem)
        return {verilog.name: receipt(again)}
    return {}


def write_verilog(design: Design, folder: Path, name: str | None = None) -> Path:
    """Files of an earlier design stay: other modules in the folder may read its memory files."""
    text, module = generate_verilog(design, name), name or design.block.name
    core, verilog = folder / f"{module}.core", folder / f"{module}.v"
    constraints = constraint_files(design, module)
    texts = memory_files(design) | {verilog.name: text} | constraints
    texts[core.name] = _with_receipts(
        core_file(design, module, texts)[core.name], text, constraints
    )
    if core.is_file():
        kept = _receipts_in(core)
        check_replaceable(folder, [core.name], kept, _OTHER)
    else:
        kept = _receipt_by_recipe(verilog) if verilog.is_file() else {}
    replace_own(folder, texts, unchanged(folder, kept) & set(texts), _OTHER)
    return verilog
