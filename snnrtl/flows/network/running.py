"""A user's samples through a compiled network."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from snnrtl.compiler.interface import Interface
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.bulk.run import Run, run
from snnrtl.flows.design import Design
from snnrtl.flows.network.evidence import accuracy
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.samples import as_stream, read_labels, read_samples
from snnrtl.flows.selection import is_folder, select_block, select_network
from snnrtl.models.mesh_network import unicast_flits
from snnrtl.models.network import in_parts
from snnrtl.spec.grid import FLIT_BITS
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array, Arrays


def as_outputs(stream: Array, interface: Interface) -> dict[str, Array]:
    """In NIR's order, and in the framework's unit."""
    is_spikes = interface.output_scale is None
    if interface.output_scale is not None:
        offset = np.resize(interface.output_offset, stream.shape[2])
        stream = stream * interface.output_scale + offset
    steps = interface.output_layout.from_stream(stream)
    each_step = {"spikes" if is_spikes else "potentials": steps}
    return {"counts": steps.sum(axis=1), **(each_step if interface.mode == "step" else {})}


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


def run_network(
    compiled: Compiled, arrays: Arrays, on: str, waves: bool = False, layout: str | None = None
) -> Run:
    design, spec, interface = compiled
    stream = as_stream(read_samples(arrays, interface, layout), interface)
    labels = read_labels(arrays, len(stream), spec.given.size)
    try:
        result = run(design, {"x": stream}, on, waves)
    except CheckError as error:
        raise _with_first_layer(compiled, stream, on, error) from None
    outputs = as_outputs(result.outputs["y"], interface)
    steps = stream.shape[0] * stream.shape[1]
    return replace(
        result,
        outputs=outputs,
        cycles_per_result=result.cycles and result.cycles / steps,
        unicast_bits=_unicast_bits(spec, stream) if result.link_flits else None,
        accuracy=accuracy(outputs["counts"], labels),
    )


def _unicast_bits(spec: NetworkSpec, stream: Array) -> int:
    assert isinstance(spec, MeshNetworkSpec)
    widest = max(stream.shape[2], *(layer.given.size for layer in spec.layers))
    parts = in_parts(len(stream), stream.shape[1] * widest)
    return FLIT_BITS * sum(unicast_flits(spec, stream[part]).total() for part in parts)


def _with_first_layer(compiled: Compiled, stream: Array, on: str, error: CheckError) -> CheckError:
    """Verilator records only the output. That sample again, with every layer, finds the cause."""
    if on != "verilator" or error.transaction is None or not compiled.spec.inner_ports:
        return error
    try:
        run(compiled.design, {"x": stream[error.transaction :][:1]}, on, inside=True)
    except CheckError as inner:
        return CheckError(f"{error}\nThat sample alone, with each layer checked, {inner}")
    return error
