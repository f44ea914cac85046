"""A design as files: its Verilog, its memory files and constraints, and a FuseSoC core."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from snnrtl.flows.catalog import find_block
from snnrtl.flows.conversion.constraints import constraint_files, top_modules
from snnrtl.flows.conversion.convert import SIGNATURE, generate_verilog, memory_files, verilog_files
from snnrtl.flows.design import Design
from snnrtl.flows.system.files import check_lasting, not_ours, replace_texts, text_digest
from snnrtl.flows.system.rendering import render

_CORE_SIGNATURE = SIGNATURE.replace("//", "#")
_SEAL = "# SHA-256 of the module, and of the lines above: "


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


def _receipt(name: str, contents: bytes) -> str:
    """A line of a block's core, for a file that users are meant to edit."""
    return f"# SHA-256 of {name}: {text_digest(contents)}\n"


def _seal(verilog: bytes, core: bytes) -> str:
    """The last line of a block's core. It shows whether either file was changed."""
    return f"{_SEAL}{text_digest(verilog)} {text_digest(core)}\n"


def _digest_by_recipe(verilog: bytes, module: str) -> list[str]:
    """Of what the command in a module's header writes, if it has one that works."""
    header = verilog.decode(errors="replace").replace("\r\n", "\n").partition("\n//\n")[0]
    with suppress(ValueError):
        block, *options = shlex.split(header.partition("// snnrtl verilog ")[2].replace("\n//", ""))
        settings = dict(option.split("=") for option in options[1::2])
        again = generate_verilog(find_block(block).design(settings=settings), module)
        return [text_digest(again.encode())]
    return []


def _check_untouched(folder: Path, texts: Mapping[str, str], module: str) -> None:
    """A file may be replaced by its own text, or if its core or its header vouches for it."""
    core, verilog, body, digests = folder / f"{module}.core", f"{module}.v", b"", list[str]()
    for name in texts:
        check_lasting(folder / name)
    if core.exists():
        body, _, seal = core.read_bytes().partition(_SEAL.encode())
        digests = seal.decode("latin-1").split()
        if digests[1:] != [text_digest(body)]:
            raise not_ours(core, "name")
    for name, text in texts.items():
        if (path := folder / name) != core and path.is_file():
            found = path.read_bytes()
            known = [text_digest(text.encode()), *digests[: name == verilog]]
            if name == verilog and not core.exists():
                known += _digest_by_recipe(found, module)
            if text_digest(found) not in known and _receipt(name, found).encode() not in body:
                raise not_ours(path, "folder" if name.endswith(".hex") else "name")


def write_verilog(design: Design, folder: Path, name: str | None = None) -> Path:
    verilog, module = generate_verilog(design, name), name or design.block.name
    constraints = constraint_files(design, module)
    texts = memory_files(design) | {f"{module}.v": verilog} | constraints
    [(core_name, core)] = core_file(design, module, texts).items()
    core += "".join(_receipt(each, text.encode()) for each, text in constraints.items())
    texts[core_name] = core + _seal(verilog.encode(), core.encode())
    _check_untouched(folder, texts, module)
    replace_texts(folder, texts)
    return folder / f"{module}.v"
