"""Finds the rules under which the float network gives the framework's own outputs."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import apply_rules, timed_nodes
from snnrtl.compiler.frontend.frameworks import Hints, Rules
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.interpret import FloatRun, run_floats
from snnrtl.compiler.operations import Delay
from snnrtl.errors import CheckError, InputError
from snnrtl.models.execution import Samples

# The framework adds in 32-bit floats, in an order of its own. A potential this close to the
# threshold may fall on either side; it excuses a sample, but only a few of them.
CLOSE_CALL = 1e-5
MOST_EXCUSED = 0.1
POTENTIAL_TOLERANCE = 1e-3  # of that output's largest
_NOISE = 1e-6  # of the largest output of all
_FIRST_LOOK_VALUES = 1 << 21


class Recording(NamedTuple):
    """What the framework gave at one node, for the first samples or for all, in NIR's order."""

    name: str  # of the user's array
    node: int
    values: Samples  # (samples, steps, values); or (samples, values), summed over the steps

    @property
    def is_summed(self) -> bool:
        return self.values.ndim == 2

    def ours(self, run: FloatRun) -> Samples:
        steps = run.watched[self.node][: len(self.values)]
        return steps.sum(axis=1) if self.is_summed else steps


class Trial(NamedTuple):
    rules: Rules
    graph: FloatGraph
    run: FloatRun
    differs: list[Samples]  # for each recording, where

    @property
    def wrong(self) -> Samples:
        """For each sample."""
        wrong = np.zeros(len(self.run.margins), bool)
        for places in self.differs:
            wrong[: len(places)] |= places.any(axis=tuple(range(1, places.ndim)))
        return wrong

    @property
    def distance(self) -> int:
        return sum(int(places.sum()) for places in self.differs)

    @property
    def unexcused(self) -> Samples:
        return self.wrong & (self.run.margins > CLOSE_CALL)

    @property
    def matches(self) -> bool:
        return not self.unexcused.any() and self.wrong.mean() <= MOST_EXCUSED


def _try(rules: Rules, graph: FloatGraph, stream: Samples, evidence: Sequence[Recording]) -> Trial:
    watch = dict.fromkeys(graph.outputs.values(), len(stream))
    watch |= {each.node: max(len(each.values), watch.get(each.node, 0)) for each in evidence}
    run, differs = run_floats(graph, stream, watch), []
    for recording in evidence:
        theirs, allowed = recording.values[: len(stream)], 0
        if not graph.gives_spikes(recording.node):
            # A sum of potentials may cancel, and its rounding errors do not.
            steps = np.abs(run.watched[recording.node] if recording.is_summed else theirs)
            sizes = steps.sum(axis=1) if recording.is_summed else steps.max(axis=1)
            allowed = POTENTIAL_TOLERANCE * (sizes.max(axis=0) + _NOISE * sizes.max())
        differs.append(~(np.abs(recording.ours(run) - theirs) <= allowed))
    return Trial(rules, graph, run, differs)


def _distinct(hints: Hints, graph: FloatGraph) -> list[tuple[Rules, FloatGraph]]:
    """Of the rule sets that make this network the same, the first default; or else the first."""
    found, refusals = dict[bytes, tuple[Rules, FloatGraph]](), []
    defaults, timed = set(hints.defaults()), timed_nodes(graph)
    has_if = any(graph.nodes[n].origin.kind in ("I", "IF") for n in timed)
    for rules in hints.candidates():
        if has_if and rules.framework == "snntorch" and not hints.framework:
            continue  # it writes none
        try:
            ruled = apply_rules(graph, rules)
        except InputError as error:
            refusals.append(error)
            continue
        digest = hashlib.sha256()
        for node in (ruled.nodes[n] for n in timed):
            for field in (
                [node.operation.steps] if isinstance(node.operation, Delay) else node.cells or ()
            ):
                digest.update(np.asarray(field if field is not None else ()).tobytes())
        first, _ = found.setdefault(digest.digest(), (rules, ruled))
        if rules in defaults and first not in defaults:
            found[digest.digest()] = rules, ruled
    if not found:
        raise refusals[0] if refusals else InputError("the options rule out every rule set")
    return list(found.values())


def find_rules(
    hints: Hints, graph: FloatGraph, stream: Samples, evidence: Sequence[Recording]
) -> list[Trial]:
    """All that match best."""
    some = min(8, max(1, _FIRST_LOOK_VALUES // (stream.shape[1] * graph.widest)))
    looks = [_try(*each, stream[:some], evidence) for each in _distinct(hints, graph)]
    hopeful = [look for look in looks if not look.unexcused.any()]
    trials = [
        _try(look.rules, look.graph, stream, evidence) if some < len(stream) else look
        for look in hopeful or [min(looks, key=lambda look: look.distance)]
    ]
    best = min(trials, key=lambda trial: (not trial.matches, trial.distance))
    if not best.matches:
        raise CheckError(_mismatch(best, evidence, hints))
    return [trial for trial in trials if trial.matches and trial.distance == best.distance]


def _mismatch(nearest: Trial, evidence: Sequence[Recording], hints: Hints) -> str:
    if not nearest.unexcused.any():
        return (
            f"`{nearest.rules.options}` differs from the framework on {nearest.wrong.sum()} of "
            f"{len(nearest.wrong)} samples. In each a potential comes within rounding of its "
            "threshold, so the framework's own rounding may decide, as with weights on a decimal "
            "grid. Move the thresholds off that grid, or compile with --unchecked and no --check"
        )
    sample = int(nearest.unexcused.argmax())
    recording, places = min(
        (
            each
            for each in zip(evidence, nearest.differs, strict=True)
            if each[1][sample:][:1].any()
        ),
        key=lambda each: (each[0].node, each[0].is_summed),
    )
    place = (sample, *np.argwhere(places[sample])[0].tolist())
    axes = ("sample", "output") if recording.is_summed else ("sample", "step", "neuron")
    where = ", ".join(f"{axis} {index}" for axis, index in zip(axes, place, strict=True))
    remedy = (
        "drop --from and --reset to try all" if hints.framework else "give --dt if it is unusual"
    )
    return (
        f"no rule set gives the framework's outputs. The nearest, `{nearest.rules.options}`, "
        f"differs on {nearest.wrong.sum()} of {len(nearest.wrong)} samples, first in "
        f"{recording.name} at {where}: the framework has {recording.values[place]:g}, and these "
        f"rules give {recording.ours(nearest.run)[place]:g}.\nCheck that the outputs are this "
        "network's, from a fresh state for each sample, and that all its layers follow the same "
        f"rules; or {remedy}"
    )
