"""`snnrtl run`: a user's arrays through a block, or through a compiled folder."""

from collections.abc import Mapping
from pathlib import Path

from snnrtl.errors import InputError
from snnrtl.flows.bulk.run import Run, run
from snnrtl.flows.design import Design
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.running import run_network
from snnrtl.flows.network.samples import InputOptions
from snnrtl.flows.selection import is_folder, select_block, select_network
from snnrtl.tb.common.arrays import Arrays


def select_for_run(
    name: str | Path, config: str | None, settings: Mapping[str, object], how: InputOptions
) -> Compiled | Design:
    if is_folder(name):
        return select_network(name, config, settings)
    for given in (field for field, value in how._asdict().items() if value is not None):
        option = f"--{given.replace('_', '-')}"
        raise InputError(f"{option} is for a compiled folder; a block's page gives its arrays")
    return select_block(name, config, settings)


def run_selected(
    chosen: Compiled | Design, arrays: Arrays, on: str, waves: bool, how: InputOptions
) -> Run:
    if isinstance(chosen, Compiled):
        return run_network(chosen, arrays, on, waves, how)
    return run(chosen, arrays, on, waves)
