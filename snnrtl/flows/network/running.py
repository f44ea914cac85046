"""A user's samples through a compiled network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from snnrtl.compiler.interface import Interface, placed
from snnrtl.errors import CheckError
from snnrtl.flows.bulk.run import Run, run
from snnrtl.flows.network.comparison import Comparison, Panel, accuracy
from snnrtl.flows.network.evidence import run_integers
from snnrtl.flows.network.figures import Figures, figures_of
from snnrtl.flows.network.folder import Compiled
from snnrtl.flows.network.operations import OperationCounter
from snnrtl.flows.network.samples import AS_SAVED, InputOptions, port_streams, read_labels
from snnrtl.flows.network.saturation import harm_of_saturation
from snnrtl.models.mesh_network import unicast_flits
from snnrtl.models.network import in_parts
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import FLAGS, SATURATED, NetworkSpec
from snnrtl.spec.shared.grid import FLIT_BITS
from snnrtl.tb.common.arrays import Array, Arrays


@dataclass(frozen=True, kw_only=True)
class NetworkRun(Run, Figures):
    checked: bool | None  # false if it was compiled with `unchecked`
    agreement: Comparison | None  # with the framework's `counts`, where the input has them


def as_outputs(stream: Array, interface: Interface) -> dict[str, Array]:
    """Several outputs come one after another, and each by its name too."""
    steps = interface.in_framework_terms(stream)
    shares = {"": (steps, all(each.are_spikes for each in interface.outputs))}
    if len(interface.outputs) > 1:
        shares |= {
            f"_{o.name}": (steps[..., own], o.are_spikes) for o, own in placed(interface.outputs)
        }
    arrays = {}
    for suffix, (values, are_spikes) in shares.items():
        values = values.astype(np.int64, copy=False) if are_spikes else values
        arrays[f"counts{suffix}"] = values.sum(axis=1)
        if interface.mode == "step":
            arrays[f"{'spikes' if are_spikes else 'potentials'}{suffix}"] = values
    return arrays


def _as_the_model_gives(stream: Array, interface: Interface) -> dict[str, Array]:
    assert interface.host
    return {"output": interface.host.from_steps(interface.in_framework_terms(stream))}


def run_network(
    compiled: Compiled, arrays: Arrays, on: str, waves: bool = False, how: InputOptions = AS_SAVED
) -> NetworkRun:
    _, spec, interface = compiled
    samples, streams = port_streams(arrays, interface, how)
    labels = read_labels(arrays, samples, interface)
    counter, runs, steps = OperationCounter(spec), list[Run](), 0
    for stream in streams:
        try:
            runs.append(_run_part(compiled, stream, on, waves, counter))
        except CheckError as error:
            if done := sum(each.transactions for each in runs):
                raise CheckError(f"counting from recording {done}: {error}") from None
            raise
        steps += stream.shape[0] * stream.shape[1] * interface.repeats
    result = _joined(runs)
    outputs = as_outputs(result.outputs["y"], interface)
    own: dict[str, Any] = {
        "outputs": _as_the_model_gives(result.outputs["y"], interface)
        if interface.host
        else outputs,
        "cycles_per_result": result.cycles and result.cycles / steps,
        "accuracy": _accuracy(outputs["counts"], labels, interface),
    }
    own |= figures_of(counter.mean(samples)).with_readings([r.meters for r in runs]).as_record()
    agreement = _agreement(arrays, outputs["counts"], labels, interface)
    return NetworkRun(**vars(result) | own, checked=interface.checked, agreement=agreement)


def _run_part(
    compiled: Compiled, stream: Array, on: str, waves: bool, counter: OperationCounter
) -> Run:
    design, spec, interface = compiled
    if on == "model" and not waves:
        result = _on_model(compiled, stream, counter)
    else:
        try:
            result = run(design, {"x": stream}, on, waves)
        except CheckError as error:
            raise _with_first_layer(compiled, stream, on, error) from None
        run_integers(spec, stream, watch=counter)
    if result.saturations:
        _check_saturation(compiled, stream, result.outputs["y"])
    if result.link_flits:
        return replace(result, unicast_bits=_unicast_bits(spec, stream, interface.repeats))
    return result


def _joined(runs: Sequence[Run]) -> Run:
    """Of runs that followed each other."""
    last = runs[-1]
    sums: dict[str, Any] = {
        name: sum(getattr(each, name) for each in runs)
        for name in ("transactions", "cycles", "unicast_bits", "saturations")
        if getattr(last, name) is not None
    }
    return replace(
        last,
        outputs={"y": np.concatenate([each.outputs["y"] for each in runs])},
        link_flits={link: sum(each.link_flits[link] for each in runs) for link in last.link_flits},
        status={flag: any(each.status[flag] for each in runs) for flag in last.status},
        **sums,
    )


def _on_model(compiled: Compiled, stream: Array, counter: OperationCounter) -> Run:
    """The integer graph alone. The samples were checked, so only a saturation raises a flag."""
    outputs, activity = run_integers(compiled.spec, stream, watch=counter)
    saturations = sum(each.saturations for each in activity)
    flags = () if compiled.design.is_format_1 else FLAGS
    status = {name: name == SATURATED and saturations > 0 for name in flags}
    return Run({"y": outputs}, len(stream), saturations=saturations, status=status)


def _check_saturation(compiled: Compiled, stream: Array, outputs: Array) -> None:
    _, spec, interface = compiled
    if harm := harm_of_saturation(spec, interface, stream, outputs, interface.chose_state_bits):
        raise CheckError(
            f"a saturation {harm.verb} the outputs of {harm.changed.sum()} of {len(stream)} "
            f"samples, first of sample {harm.changed.argmax()}: {harm.remedy}"
        )


def _accuracy(counts: Array, labels: Array | None, interface: Interface) -> float | None:
    """Of the output that meets the labels best."""
    if labels is None:
        return None
    return max(accuracy(counts[:, own], labels) or 0 for _, own in placed(interface.outputs))


def _agreement(
    arrays: Arrays, ours: Array, labels: Array | None, interface: Interface
) -> Comparison | None:
    """Counts of another shape are not this network's."""
    theirs = np.asarray(arrays.get("counts", ()))
    parts = [np.asarray(arrays.get(f"counts_{each.name}", ())) for each in interface.outputs]
    if all(part.shape[:1] == (len(ours),) for part in parts):
        theirs = np.hstack([part.reshape(len(ours), -1) for part in parts])
    is_alike = theirs.size == ours.size and len(ours) in (1, *theirs.shape[:1])
    if not is_alike or theirs.dtype.kind not in "biuf" or not np.isfinite(theirs).all():
        return None
    theirs = theirs.reshape(ours.shape).astype(float)
    judge = Panel(interface.outputs, theirs, labels)
    if interface.mode == "count" and not all(j.are_spikes or j.are_classes for j in judge.judges):
        return None  # it gives one potential, and not their sum
    return judge.compare("framework against this run", theirs[:, None], ours[:, None])


def _unicast_bits(spec: NetworkSpec, stream: Array, repeats: int) -> int:
    assert isinstance(spec, MeshNetworkSpec)
    widest = max(stream.shape[2], *(layer.output.size for layer in spec.layers))
    parts = in_parts(len(stream), stream.shape[1] * repeats * widest)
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
