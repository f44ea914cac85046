"""`snnrtl run`: a user's arrays through a block, or through a compiled folder."""

from collections.abc import Mapping
from pathlib import Path

from snnrtl.errors import InputError
from snnrtl.flows.bulk.run import Run, run
from snnrtl.flows.design import Design
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.running import run_network
from snnrtl.flows.selection import is_folder, select_block, select_network
from snnrtl.tb.common.arrays import Arrays


def select_for_run(
    name: str | Path, config: str | None, settings: Mapping[str, object], layout: str | None
) -> Compiled | Design:
    if is_folder(name):
        return select_network(name, config, settings)
    if layout is not None:
        raise InputError("--layout is for a compiled folder; a block's page gives its arrays")
    return select_block(name, config, settings)


def run_selected(
    chosen: Compiled | Design, arrays: Arrays, on: str, waves: bool, layout: str | None
) -> Run:
    if isinstance(chosen, Compiled):
        return run_network(chosen, arrays, on, waves, layout)
    return run(chosen, arrays, on, waves)
