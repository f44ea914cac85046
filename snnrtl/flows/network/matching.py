"""Finds the rules under which the float network gives the framework's own outputs."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.dynamics import FloatLayer, apply_rules
from snnrtl.compiler.frameworks import Hints, Rules
from snnrtl.compiler.interpret import interpret
from snnrtl.compiler.normalise import Stage
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.system.progress import progress_bar
from snnrtl.models.network import in_parts
from snnrtl.tb.common.arrays import Array, Arrays, take

# The framework adds in 32-bit floats, in an order of its own. A potential this close to the
# threshold may fall on either side; it excuses a sample, but only a few of them.
CLOSE_CALL = 1e-5
MOST_EXCUSED = 0.1
POTENTIAL_TOLERANCE = 1e-3  # of the largest
EVIDENCE = ("counts", "spikes", "hidden")
_FIRST_LOOK_VALUES = 1 << 21


class FloatRun(NamedTuple):
    """In NIR's order."""

    outputs: Array  # (samples, steps, outputs)
    hidden: Array  # of the first neurons, for the samples that the framework gave
    margins: Array


def run_floats(layers: Sequence[FloatLayer], stream: Array, hidden_samples: int = 0) -> FloatRun:
    widest = max(stream.shape[2], *(layer.stage.given.layout.size for layer in layers))
    outputs, hidden, margins = [], [], []
    parts = list(in_parts(len(stream), stream.shape[1] * widest))
    for part in progress_bar(len(parts), "batches", parts):
        margins.append(np.full(len(stream[part]), np.inf))
        for layer, output in zip(layers, interpret(layers, stream[part]), strict=True):
            margins[-1] = np.minimum(margins[-1], output.margins)
            in_order = layer.stage.given.layout.from_stream
            if layer is layers[0]:
                hidden.append(in_order(output.values[: max(0, hidden_samples - part.start)]))
            if layer is layers[-1]:
                outputs.append(in_order(output.values))
    return FloatRun(*map(np.concatenate, (outputs, hidden, margins)))


def read_evidence(arrays: Arrays, x: Array, stages: Sequence[Stage], swapped: bool) -> Arrays:
    """The framework's outputs. `hidden` is the first neurons' raster, for the first samples."""
    samples, steps = x.shape[:2]
    found = {}
    for name in (name for name in EVIDENCE if name in arrays):
        given = take(arrays, name, ("any",) * np.ndim(arrays[name]), None)
        size = stages[0 if name == "hidden" else -1].given.layout.size
        shape = (samples, size) if name == "counts" else (samples, steps, size)
        if name != "counts" and given.ndim > 2 and given.shape[:2] == (steps, samples) and swapped:
            given = given.swapaxes(0, 1)
        if name == "hidden":
            shape = (min(samples, max(1, given.size // (steps * size))), steps, size)
        leading = given.shape[: len(shape) - 1] in (shape[:-1], shape[1:])
        if given.size != np.prod(shape) or not (leading or len(x) == 1):
            raise InputError(f"{name} has shape {given.shape}; for this x it needs {shape}")
        if not np.isfinite(given).all():
            raise InputError(f"{name} holds NaN or infinity; save the framework's outputs again")
        found[name] = given.reshape(shape).astype(np.float64)
    return found


class Trial(NamedTuple):
    rules: Rules
    layers: list[FloatLayer]
    run: FloatRun
    differs: dict[str, Array]  # for each array of the evidence, where

    @property
    def wrong(self) -> Array:
        """For each sample."""
        wrong = np.zeros(len(self.run.outputs), bool)
        for places in self.differs.values():
            wrong[: len(places)] |= places.any(axis=tuple(range(1, places.ndim)))
        return wrong

    @property
    def distance(self) -> int:
        return sum(int(places.sum()) for places in self.differs.values())

    @property
    def unexcused(self) -> Array:
        return self.wrong & (self.run.margins > CLOSE_CALL)

    @property
    def matches(self) -> bool:
        return not self.unexcused.any() and self.wrong.mean() <= MOST_EXCUSED


def _ours(run: FloatRun) -> Arrays:
    return {"counts": run.outputs.sum(axis=1), "spikes": run.outputs, "hidden": run.hidden}


def _try(rules: Rules, layers: list[FloatLayer], stream: Array, evidence: Arrays) -> Trial:
    theirs = {name: values[: len(stream)] for name, values in evidence.items()}
    run, differs = run_floats(layers, stream, len(theirs.get("hidden", ()))), {}
    for name, values in theirs.items():
        are_spikes = layers[0 if name == "hidden" else -1].cells.fire != "never"
        allowed = 0 if are_spikes else POTENTIAL_TOLERANCE * np.abs(values).max()
        differs[name] = ~(np.abs(_ours(run)[name] - values) <= allowed)
    return Trial(rules, layers, run, differs)


def _distinct(hints: Hints, stages: Sequence[Stage]) -> Iterator[tuple[Rules, list[FloatLayer]]]:
    """Of the rule sets that make this network the same, the first."""
    seen, refusals = set(), []
    has_if = any(stage.neurons and stage.neurons.kind in ("I", "IF") for stage in stages)
    for rules in hints.candidates():
        if has_if and rules.framework == "snntorch" and not hints.framework:
            continue  # it writes none
        try:
            layers = apply_rules(stages, rules)
        except InputError as error:
            refusals.append(error)
            continue
        digest = hashlib.sha256()
        for field in (field for layer in layers for field in layer.cells):
            digest.update(np.asarray(field if field is not None else ()).tobytes())
        if digest.digest() not in seen:
            seen.add(digest.digest())
            yield rules, layers
    if not seen:
        raise refusals[0] if refusals else InputError("the options rule out every rule set")


def find_rules(hints: Hints, stages: Sequence[Stage], stream: Array, evidence: Arrays) -> Trial:
    if not any(values.any() for values in evidence.values()):
        raise InputError(
            "the framework's outputs are all zero, which wrong rules match too; check with inputs "
            "that make the network fire"
        )
    widest = max(stage.given.layout.size for stage in stages)
    some = min(8, max(1, _FIRST_LOOK_VALUES // (stream.shape[1] * widest)))
    looks = [_try(*each, stream[:some], evidence) for each in _distinct(hints, stages)]
    nearest = min(look.distance for look in looks)
    trials = [
        _try(look.rules, look.layers, stream, evidence) if some < len(stream) else look
        for look in looks
        if look.distance == nearest
    ]
    trials.sort(key=lambda trial: trial.distance)
    best = trials[0]
    if not best.matches:
        raise CheckError(_mismatch(best, evidence, hints))
    for other in trials[1:]:
        if other.distance == best.distance and (other.run.outputs != best.run.outputs).any():
            raise InputError(
                f"the outputs match both `{best.rules.options}` and `{other.rules.options}`, whose "
                "spikes differ. Add `spikes` to the check data, or give --reset and --floor"
            )
    return best


def _mismatch(nearest: Trial, evidence: Arrays, hints: Hints) -> str:
    sample = int((nearest.unexcused if nearest.unexcused.any() else nearest.wrong).argmax())
    name = next(
        name for name in EVIDENCE[::-1] if nearest.differs.get(name, np.zeros(0))[sample:][:1].any()
    )
    place = (sample, *np.argwhere(nearest.differs[name][sample])[0].tolist())
    axes = ("sample", "output") if name == "counts" else ("sample", "step", "neuron")
    where = ", ".join(f"{axis} {index}" for axis, index in zip(axes, place, strict=True))
    remedy = (
        "drop --from and --reset to try all" if hints.framework else "give --dt if it is unusual"
    )
    return (
        f"no rule set gives the framework's outputs. The nearest, `{nearest.rules.options}`, "
        f"differs on {nearest.wrong.sum()} of {len(nearest.wrong)} samples, first in {name} at "
        f"{where}: the framework has {evidence[name][place]:g}, and these rules give "
        f"{_ours(nearest.run)[name][place]:g}.\nCheck that the outputs are this network's, from a "
        f"fresh state for each sample; or {remedy}"
    )
