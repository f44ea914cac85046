"""The design that a command or a call names: a block with parameters, or a compiled folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from snnrtl.errors import InputError
from snnrtl.flows.catalog import BLOCKS, find_block
from snnrtl.flows.design import DEFAULT_CONFIG, Design

if TYPE_CHECKING:
    from snnrtl.flows.network.folder import Compiled


def is_folder(name: str | Path | None) -> bool:
    """A block's name comes first; `./network` is a folder."""
    if name is None or name in BLOCKS:
        return False
    return isinstance(name, Path) or "/" in name or (name != "" and Path(name).exists())


def select_network(
    name: str | Path, config: str | None, settings: Mapping[str, object]
) -> "Compiled":
    if settings or config:
        raise InputError(
            "parameters and --config are for blocks; a folder is changed by compiling again"
        )
    from snnrtl.flows.network.folder import read_folder  # numpy would slow every command

    return read_folder(Path(name))


def select_block(
    name: str | Path, config: str | None, settings: Mapping[str, object], target: str | None = None
) -> Design:
    """With a `target`, it is packed for that FPGA family if it can be."""
    block, config = find_block(str(name)), config or DEFAULT_CONFIG
    return block.design_for(target, config, settings) if target else block.design(config, settings)


def select_design(
    name: str | Path, config: str | None, settings: Mapping[str, object], target: str | None = None
) -> Design:
    if is_folder(name):
        return select_network(name, config, settings).design
    return select_block(name, config, settings, target)
