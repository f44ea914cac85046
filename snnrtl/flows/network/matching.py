"""Finds the rules under which the float network gives the framework's own outputs."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import FloatLayer, apply_rules
from snnrtl.compiler.frontend.frameworks import Hints, Rules
from snnrtl.compiler.frontend.normalise import Stage
from snnrtl.compiler.interpret import interpret
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.network.check_data import EVIDENCE
from snnrtl.models.network import in_parts
from snnrtl.progress import progress_bar
from snnrtl.tb.common.arrays import Array, Arrays

# The framework adds in 32-bit floats, in an order of its own. A potential this close to the
# threshold may fall on either side; it excuses a sample, but only a few of them.
CLOSE_CALL = 1e-5
MOST_EXCUSED = 0.1
POTENTIAL_TOLERANCE = 1e-3  # of that output's largest
_NOISE = 1e-6  # of the largest output of all
_FIRST_LOOK_VALUES = 1 << 21


class FloatRun(NamedTuple):
    """In NIR's order."""

    outputs: Array  # (samples, steps, outputs)
    hidden: Array  # of the first neurons, for the samples that the framework gave
    margins: Array
    largest: Array  # output of each layer


@np.errstate(over="ignore", invalid="ignore")  # a state that grows matches nothing
def run_floats(layers: Sequence[FloatLayer], stream: Array, hidden_samples: int = 0) -> FloatRun:
    widest = max(stream.shape[2], *(layer.stage.output.layout.size for layer in layers))
    outputs, hidden, margins, largest = [], [], [], np.zeros(len(layers))
    parts = list(in_parts(len(stream), stream.shape[1] * widest))
    for part in progress_bar(len(parts), "batches", parts):
        margins.append(np.full(len(stream[part]), np.inf))
        for n, output in enumerate(interpret(layers, stream[part])):
            layer, largest[n] = layers[n], max(largest[n], output.values.max())
            margins[-1] = np.minimum(margins[-1], output.margins)
            in_order = layer.stage.output.layout.from_stream
            if layer is layers[0]:
                hidden.append(in_order(output.values[: max(0, hidden_samples - part.start)]))
            if layer is layers[-1]:
                outputs.append(in_order(output.values))
    return FloatRun(
        np.concatenate(outputs), np.concatenate(hidden), np.concatenate(margins), largest
    )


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
    steps = dict.fromkeys(("spikes", "potentials"), run.outputs)
    return {"counts": run.outputs.sum(axis=1), **steps, "hidden": run.hidden}


def _try(rules: Rules, layers: list[FloatLayer], stream: Array, evidence: Arrays) -> Trial:
    theirs = {name: values[: len(stream)] for name, values in evidence.items()}
    run, differs = run_floats(layers, stream, len(theirs.get("hidden", ()))), {}
    for name, values in theirs.items():
        are_spikes = layers[0 if name == "hidden" else -1].cells.fire != "never"
        # A sum of potentials may cancel, and its rounding errors do not.
        sizes = np.abs(run.outputs).sum(axis=1) if name == "counts" else np.abs(values).max(axis=1)
        own = sizes.max(axis=0) + _NOISE * sizes.max()
        allowed = 0 if are_spikes else POTENTIAL_TOLERANCE * own
        differs[name] = ~(np.abs(_ours(run)[name] - values) <= allowed)
    return Trial(rules, layers, run, differs)


def _distinct(hints: Hints, stages: Sequence[Stage]) -> list[tuple[Rules, list[FloatLayer]]]:
    """Of the rule sets that make this network the same, the first default; or else the first."""
    found, refusals, defaults = (
        dict[bytes, tuple[Rules, list[FloatLayer]]](),
        [],
        set(hints.defaults()),
    )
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
        first, _ = found.setdefault(digest.digest(), (rules, layers))
        if rules in defaults and first not in defaults:
            found[digest.digest()] = rules, layers
    if not found:
        raise refusals[0] if refusals else InputError("the options rule out every rule set")
    return list(found.values())


def find_rules(
    hints: Hints, stages: Sequence[Stage], stream: Array, evidence: Arrays
) -> list[Trial]:
    """All that match best."""
    widest = max(stage.output.layout.size for stage in stages)
    some = min(8, max(1, _FIRST_LOOK_VALUES // (stream.shape[1] * widest)))
    looks = [_try(*each, stream[:some], evidence) for each in _distinct(hints, stages)]
    hopeful = [look for look in looks if not look.unexcused.any()]
    trials = [
        _try(look.rules, look.layers, stream, evidence) if some < len(stream) else look
        for look in hopeful or [min(looks, key=lambda look: look.distance)]
    ]
    best = min(trials, key=lambda trial: (not trial.matches, trial.distance))
    if not best.matches:
        raise CheckError(_mismatch(best, evidence, hints))
    return [trial for trial in trials if trial.matches and trial.distance == best.distance]


def _mismatch(nearest: Trial, evidence: Arrays, hints: Hints) -> str:
    if not nearest.unexcused.any():
        return (
            f"`{nearest.rules.options}` differs from the framework on {nearest.wrong.sum()} of "
            f"{len(nearest.wrong)} samples. In each a potential comes within rounding of its "
            "threshold, so the framework's own rounding may decide, as with weights on a decimal "
            "grid. Move the thresholds off that grid, or compile with --unchecked and no --check"
        )
    sample = int(nearest.unexcused.argmax())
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
        f"fresh state for each sample, and that all its layers follow the same rules; or {remedy}"
    )
