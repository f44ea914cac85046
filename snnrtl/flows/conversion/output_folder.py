"""What `snnrtl verilog` writes: the module, its memory files, and a FuseSoC core."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from snnrtl.errors import InputError
from snnrtl.flows.conversion.board import chip_module
from snnrtl.flows.conversion.convert import SIGNATURE, chips_of, generate_verilog, memory_files
from snnrtl.flows.design import Design
from snnrtl.flows.reports.rendering import render
from snnrtl.flows.system.files import check_writable, replacing

_CORE_SIGNATURE = SIGNATURE.replace("//", "#")


def core_file(design: Design, module: str, names: Iterable[str]) -> dict[str, str]:
    """By its name. Of a board, the tops are the chips."""
    files = list(names)
    chips = [chip_module(module, n) for n in range(len(chips_of(design)))]
    is_model_apart = any(f"{chip}.v" in files for chip in chips)
    sources = [name for name in files if name.endswith(".v")]
    text = render(
        "fusesoc.core",
        signature=_CORE_SIGNATURE,
        module=module,
        version=version("snnrtl"),
        summary=design.block.summary,
        sources=[name for name in sources if not (is_model_apart and name == f"{module}.v")],
        memories=[name for name in files if name.endswith(".hex")],
        tops=chips or [module],
    )
    return {f"{module}.core": text}


def write_verilog(design: Design, folder: Path, name: str | None = None) -> Path:
    verilog, module = generate_verilog(design, name), name or design.block.name
    texts = memory_files(design) | {f"{module}.v": verilog}
    texts |= core_file(design, module, texts)
    for suffix, opening in ((".v", SIGNATURE), (".core", f"CAPI=2:\n{_CORE_SIGNATURE}")):
        check_writable(path := folder / f"{module}{suffix}")
        if path.is_file() and not path.read_text("latin-1").startswith(opening):
            raise InputError(f"{path} was not written by snnrtl; move it, or choose another name")
    for each, text in texts.items():
        with replacing(folder / each) as file:
            file.write(text.encode())
    return folder / f"{module}.v"
