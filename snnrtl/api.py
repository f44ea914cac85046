"""The commands as Python functions. Parameters are keywords, named as `snnrtl list BLOCK` does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snnrtl.errors import CheckError, InputError
from snnrtl.flows import convert
from snnrtl.flows import run as running
from snnrtl.flows import simulate as simulating
from snnrtl.flows.catalog import find_block
from snnrtl.flows.synthesis.synthesise import Synthesis, as_record, synthesise
from snnrtl.flows.synthesis.targets import find_target


def verilog(block: str, *, name: str | None = None, **parameters: object) -> str:
    """The block's Verilog, as one module called `name`; by default, after the block."""
    return convert.generate_verilog(find_block(block).design(settings=parameters), name)


def run(
    block: str, arrays: Mapping[str, Any], *, on: str = "icarus", **parameters: object
) -> running.Run:
    """Put arrays through the block. On a simulator, any difference from the model raises."""
    if not isinstance(arrays, Mapping):
        raise InputError(f"arrays is a {type(arrays).__name__}; give a dict of arrays by name")
    return running.run(find_block(block).design(settings=parameters), arrays, on)


def simulate(
    block: str,
    *,
    seed: int = 1,
    simulator: str = "icarus",
    build: str | Path = "build",
    **parameters: object,
) -> simulating.Outcome:
    """Run the block's whole bench with these parameters. A failure raises."""
    design = find_block(block).design(settings=parameters)
    outcome = simulating.simulate(
        simulating.Simulation(design, seed, simulator=simulator, build=Path(build))
    )
    if outcome.failure:
        raise CheckError(outcome.report("snnrtl"))
    return outcome


def synth(
    block: str,
    *,
    target: str = "xc7",
    bare: bool = False,
    seeds: int = 3,
    check: bool = True,
    simulator: str = "icarus",
    build: str | Path = "build",
    **parameters: object,
) -> dict[str, Any]:
    """Area and Fmax, by the keys of `snnrtl synth --json`. A netlist that fails raises."""
    family = find_target(target)
    design = find_block(block).design_for(target, settings=parameters)
    job = Synthesis(design, family, bare, seeds, check, simulator, Path(build))
    return as_record(job, synthesise(job))
