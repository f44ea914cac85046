"""A user's samples through a compiled network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snnrtl.compiler.interface import Interface
from snnrtl.errors import CheckError
from snnrtl.flows.bulk.run import Run, run
from snnrtl.flows.network.comparison import Comparison, Judge, accuracy
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.samples import as_stream, read_labels, read_samples
from snnrtl.flows.network.saturation import remedy, unsaturated
from snnrtl.models.mesh_network import unicast_flits
from snnrtl.models.network import in_parts
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.grid import FLIT_BITS
from snnrtl.tb.common.arrays import Array, Arrays


@dataclass(frozen=True, kw_only=True)
class NetworkRun(Run):
    checked: bool | None  # false if it was compiled with `unchecked`
    agreement: Comparison | None  # with the framework's `counts`, where the input has them


def as_outputs(stream: Array, interface: Interface) -> dict[str, Array]:
    steps = in_framework_terms(stream, interface)
    each_step = {"spikes" if interface.output_scale is None else "potentials": steps}
    return {"counts": steps.sum(axis=1), **(each_step if interface.mode == "step" else {})}


def in_framework_terms(stream: Array, interface: Interface) -> Array:
    """In NIR's order, and in the framework's unit."""
    if interface.output_scale is not None:
        lists = interface.output_scale, interface.output_offset
        scale, offset = (np.resize(each, stream.shape[2]) for each in lists)
        stream = stream * scale + offset
    return interface.output_layout.from_stream(stream)


def run_network(
    compiled: Compiled, arrays: Arrays, on: str, waves: bool = False, layout: str | None = None
) -> NetworkRun:
    design, spec, interface = compiled
    stream = as_stream(read_samples(arrays, interface, layout).x, interface)
    labels = read_labels(arrays, len(stream), spec.output.size)
    try:
        result = run(design, {"x": stream}, on, waves)
    except CheckError as error:
        raise _with_first_layer(compiled, stream, on, error) from None
    if result.saturations:
        _check_saturation(compiled, stream, result.outputs["y"])
    outputs = as_outputs(result.outputs["y"], interface)
    steps = stream.shape[0] * stream.shape[1]
    own: dict[str, Any] = {
        "outputs": outputs,
        "cycles_per_result": result.cycles and result.cycles / steps,
        "unicast_bits": _unicast_bits(spec, stream) if result.link_flits else None,
        "accuracy": accuracy(outputs["counts"], labels),
    }
    agreement = _agreement(arrays, outputs["counts"], labels, interface)
    return NetworkRun(**vars(result) | own, checked=interface.checked, agreement=agreement)


def _check_saturation(compiled: Compiled, stream: Array, outputs: Array) -> None:
    _, spec, interface = compiled
    wide = unsaturated(spec.layers, stream, keeps_states=interface.chose_state_bits)
    changed = np.ones(len(stream), bool) if wide is None else (wide != outputs).any(axis=(1, 2))
    if changed.any():
        verb = "may change" if wide is None else "changes"
        raise CheckError(
            f"a saturation {verb} the outputs of {changed.sum()} of {len(stream)} samples, first "
            f"of sample {changed.argmax()}: {remedy(spec.layers, stream[changed], interface)}"
        )


def _agreement(
    arrays: Arrays, ours: Array, labels: Array | None, interface: Interface
) -> Comparison | None:
    """Counts of another shape are not this network's."""
    theirs = np.asarray(arrays.get("counts", ()))
    is_alike = theirs.size == ours.size and len(ours) in (1, *theirs.shape[:1])
    if not is_alike or theirs.dtype.kind not in "biuf" or not np.isfinite(theirs).all():
        return None
    theirs = theirs.reshape(ours.shape).astype(float)
    judge = Judge.of(theirs, labels, interface.output_scale is None)
    if interface.mode == "count" and not judge.are_spikes and not judge.are_classes:
        return None  # it gives one potential, and not their sum
    return judge.compare("framework against this run", theirs[:, None], ours[:, None])


def _unicast_bits(spec: NetworkSpec, stream: Array) -> int:
    assert isinstance(spec, MeshNetworkSpec)
    widest = max(stream.shape[2], *(layer.output.size for layer in spec.layers))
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
