"""Compiles a `Case`, and compares the result with the framework on samples that it has not seen."""

from typing import NamedTuple

import numpy as np
import torch

import snnrtl


class Verdict(NamedTuple):
    unchanged: float | None  # the percentage of predictions; None for values or random spikes
    framework: float  # its accuracy in percent, or its root-mean-square error
    ours: float


def compile_case(case, folder, **options):
    if case.task == "classes":
        options |= {"labels": case.y, "score": case.score}
    if case.neurons:
        options["neurons"] = case.neurons
    return snnrtl.compile(case.model, folder, example=case.x, call=case.call, **options)


def output_of(folder, x, on="model"):
    return torch.as_tensor(np.array(snnrtl.run(folder, {"x": x}, on=on).outputs["output"]))


def first_samples(case, count):
    """Of the fresh ones."""
    return case.fresh_x.narrow(case.fresh_x.shape.index(len(case.fresh_y)), 0, count)


@torch.no_grad()
def judge(case, folder):
    torch.manual_seed(0)
    both = case.call(case.fresh_x), output_of(folder, case.fresh_x)
    assert both[0].shape == both[1].shape
    if case.task == "values":
        return Verdict(
            None, *((each - case.fresh_y).square().mean().sqrt().item() for each in both)
        )
    theirs, ours = (case.score(each.float()).argmax(1) for each in both)
    unchanged = None if case.is_random else _percent(theirs == ours)
    return Verdict(unchanged, _percent(theirs == case.fresh_y), _percent(ours == case.fresh_y))


def _percent(hits):
    return 100 * hits.sum().item() / len(hits)
