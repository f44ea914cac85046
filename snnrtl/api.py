"""The commands as Python functions. Parameters are keywords, named as `snnrtl list BLOCK` does."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from snnrtl.errors import CheckError, InputError, files_as_input
from snnrtl.flows.benches import simulate as simulating
from snnrtl.flows.bulk import run as running
from snnrtl.flows.conversion import convert
from snnrtl.flows.network.events import as_arrays
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.samples import InputOptions
from snnrtl.flows.running import run_selected, select_for_run
from snnrtl.flows.selection import is_folder, select_block, select_design
from snnrtl.flows.synthesis.devices import find_device
from snnrtl.flows.synthesis.synthesise import Synthesis, as_record, one_chip, synthesise
from snnrtl.flows.synthesis.targets import find_target
from snnrtl.tb.common.arrays import Array, from_tensor


@files_as_input()
def verilog(
    block: str, *, name: str | None = None, config: str | None = None, **parameters: object
) -> str:
    """The block's Verilog, as one module called `name`; by default, after the block."""
    return convert.generate_verilog(select_block(block, config, parameters), name)


@files_as_input()
def memory_files(block: str, *, config: str | None = None, **parameters: object) -> dict[str, str]:
    """The files that the block's Verilog reads, by name. Only layers have any."""
    return convert.memory_files(select_block(block, config, parameters))


@files_as_input()
def compile(network: Any, output: str | Path, **options: Any) -> dict[str, Any]:
    """Compile a NIR file or a PyTorch model, and return the keys of `snnrtl compile --json`.

    `--from` is `framework`. A model also takes `example`, `call`, `labels`, `score` and `neurons`,
    and what is chosen for it is printed.
    """
    from snnrtl.flows.network.capturing import Model, import_model
    from snnrtl.flows.network.compiling import compile_network  # only this needs h5py and nir
    from snnrtl.flows.network.importing import import_nir

    is_file = isinstance(network, str | PathLike)
    model = (
        None
        if is_file
        else Model(network, *(options.pop(name, None) for name in Model._fields[1:]))
    )
    known = [item.name for item in fields(Options)]
    for name in (name for name in options if name not in known):
        raise InputError(f"unknown option {name!r}; allowed: {', '.join(known)}")
    if isinstance(options.get("check"), str):
        options["check"] = Path(options["check"])
    if "check" in options:
        options["check"] = as_arrays(options["check"])
    if model:
        done = compile_network(
            partial(import_model, model), Path(output), Options(**options), print
        )
    else:
        done = compile_network(partial(import_nir, Path(network)), Path(output), Options(**options))
    return done.as_record()


@files_as_input()
def run(
    block: str | Path,
    arrays: Mapping[str, Any] | Sequence[Array] | Array,
    *,
    config: str | None = None,
    on: str = "icarus",
    layout: str | None = None,
    time_step: float | None = None,
    **parameters: object,
) -> running.Run:
    """Put arrays through a block or a compiled folder. A difference from the model raises.

    A folder also takes recordings of events, with their `time_step` and maybe their `steps`.
    """
    steps: Any = parameters.pop("steps", None) if is_folder(block) else None  # or else a block's
    how = InputOptions(layout, time_step, steps)
    if not isinstance(arrays := as_arrays(arrays), Mapping):
        raise InputError(f"arrays is a {type(arrays).__name__}; give a dict of arrays by name")
    arrays = {name: from_tensor(value) for name, value in arrays.items()}
    return run_selected(select_for_run(block, config, parameters, how), arrays, on, False, how)


@files_as_input()
def simulate(
    block: str | Path,
    *,
    config: str | None = None,
    seed: int = 1,
    simulator: str = "icarus",
    build: str | Path = "build",
    **parameters: object,
) -> simulating.Outcome:
    """Run the block's whole bench with these parameters. A failure raises."""
    design = select_design(block, config, parameters)
    outcome = simulating.simulate(
        simulating.Simulation(design, seed, simulator=simulator, build=Path(build))
    )
    if outcome.failure:
        raise CheckError(outcome.report("snnrtl"))
    return outcome


@files_as_input()
def synth(
    block: str | Path,
    *,
    config: str | None = None,
    target: str | None = None,
    device: str | None = None,
    bare: bool = False,
    chip: int | None = None,
    seeds: int = 3,
    check: bool = True,
    simulator: str | None = None,
    build: str | Path = "build",
    **parameters: object,
) -> dict[str, Any]:
    """Area and Fmax, by the keys of `snnrtl synth --json`. A netlist that fails raises."""
    part = None if device is None else find_device(device)
    family = find_target(target, part)
    design = select_design(block, config, parameters, family.name)
    job = Synthesis(
        one_chip(design, chip), family, bare, seeds, check, simulator, Path(build), part
    )
    return as_record(job, synthesise(job))
