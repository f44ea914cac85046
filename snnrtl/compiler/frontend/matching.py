"""Finds the rules under which the float network gives the framework's own outputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.frameworks import Rules
from snnrtl.compiler.frontend.hints import Hints
from snnrtl.compiler.frontend.recordings import Recording
from snnrtl.compiler.frontend.search import search
from snnrtl.compiler.frontend.ties import Ties
from snnrtl.compiler.frontend.trials import Trial, Trials
from snnrtl.compiler.frontend.wiring import SPIKING
from snnrtl.compiler.graph import FloatGraph
from snnrtl.errors import CheckError
from snnrtl.models.execution import Samples

_FIRST_LOOK = 8  # samples


class Match(NamedTuple):
    rules: Rules
    outputs: Samples  # of the float network, step by step, one after another
    wrong: Samples  # for each sample: it differs, and a close call excuses that
    remarks: list[str]
    work: int  # values computed on the way


def find_rules(
    hints: Hints,
    graph: FloatGraph,
    stream: Samples,
    evidence: Sequence[Recording],
    ends: tuple[float, float],
) -> Match:
    """One rule set for all layers if any matches; only then rules that differ between them."""
    trials = Trials(hints, graph, stream, evidence)
    samples, uniform = trials.first_samples(_FIRST_LOOK), list(trials.choices.uniform)
    looks = trials.run(uniform, samples)
    hopeful = [look for look in looks if not look.unexcused.any()]
    tried = [
        trials.on_all(look.choice)
        for look in hopeful or [min(looks, key=lambda look: look.distance)]
    ]
    best = min(tried, key=lambda trial: (not trial.matches, trial.distance))
    ties = Ties(trials, samples, ends)
    if best.matches:
        equal = [trial for trial in tried if trial.matches and trial.distance == best.distance]
        best, remarks = ties.settle_uniform(equal)
    else:
        mixed, family = search(trials, best) if len(best.choice) > 1 else (best, None)
        if not (mixed.matches and family):
            raise CheckError(_mismatch(min(best, mixed, key=lambda each: each.distance), trials))
        best, remarks = ties.settle_mixed(mixed, family)
    outputs = np.concatenate([best.steps[n] for n in trials.output_nodes], axis=2)
    return Match(trials.choices.rules(best.choice), outputs, best.wrong, remarks, trials.work)


def _mismatch(nearest: Trial, trials: Trials) -> str:
    options, wrong = trials.choices.rules(nearest.choice).options, nearest.wrong
    if not nearest.unexcused.any():
        return (
            f"`{options}` differs from the framework on {wrong.sum()} of {len(wrong)} samples. "
            "In each a potential comes within rounding of its threshold, so the framework's own "
            "rounding may decide, as with weights on a decimal grid. Move the thresholds off that "
            "grid, or compile with --unchecked and no --check"
        )
    sample = int(nearest.unexcused.argmax())
    recording = trials.recordings[int((nearest.differences[:, sample] > 0).argmax())]
    steps = nearest.steps[trials.node_of(recording)][: len(recording.values)]
    ours = recording.alike(steps)
    differs = ~(np.abs(ours - recording.values) <= recording.allowed(steps))
    place = (sample, *np.argwhere(differs[sample] | ~differs[sample].any())[0].tolist())
    axes = ("sample", "output") if recording.is_summed else ("sample", "step", "neuron")
    where = ", ".join(f"{axis} {index}" for axis, index in zip(axes, place, strict=True))
    hints = trials.choices.hints
    remedy = (
        "drop --from and --reset to try all" if hints.framework else "give --dt if it is unusual"
    )
    return (
        f"no rule set gives the framework's outputs. The nearest, `{options}`, differs on "
        f"{wrong.sum()} of {len(wrong)} samples, first in {recording.name} at {where}: the "
        f"framework has {recording.values[place]:g}, and these rules give {ours[place]:g}.\n"
        "Check that the outputs are this network's, from a fresh state for each sample; or "
        f"{remedy}{_inner_evidence(trials, recording)}"
    )


def _inner_evidence(trials: Trials, unmet: Recording) -> str:
    """What to save, so that the search can go on, or show which layer is the cause."""
    recorded = {each.node for each in trials.recordings if each.node < unmet.node}
    unseen = [
        trials.graph.nodes[n].origin
        for n in trials.choices.nodes
        if max(recorded, default=-1) < n < unmet.node
        and trials.graph.nodes[n].origin.kind in SPIKING
    ]
    if not unseen:
        return ""
    name = ascii(f"spikes_{unseen[0].name}"[:90])
    return (
        f". If the layers' rules differ, also save each layer's spikes, such as {name} with the "
        "shape (samples, steps, neurons): the rules are then found one layer at a time"
    )
