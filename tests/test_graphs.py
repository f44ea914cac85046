"""Networks that are no chain, from the NIR file to the Verilog."""

import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from networks import checked, unchecked
from random_graphs import RULES, RandomGraph

import snnrtl


def as_arrays(samples):
    return {f"x_{name}": x for name, x in samples.items()}


def ours(samples, names, on="model", folder="net"):
    """Each output, step by step."""
    arrays = snnrtl.run(Path(folder), as_arrays(samples), on=on, layout="samples-first").outputs
    ends = {name: f"_{name}" * (len(names) > 1) for name in names}
    return {n: arrays.get(f"spikes{e}", arrays.get(f"potentials{e}")) for n, e in ends.items()}


def evidence(network, samples):
    counts = {f"counts_{name}": y.sum(axis=1) for name, y in network.outputs(samples).items()}
    return as_arrays(samples) | counts


def whole_trial(seed, on="icarus"):
    network = RandomGraph(seed)
    samples = network.samples(3, 9)
    wanted = network.outputs(samples)
    shutil.rmtree("net", ignore_errors=True)
    try:
        done = unchecked(network.graph, **RULES)
    except snnrtl.InputError as error:
        assert "cannot fire" in str(error), seed
        return []
    got = ours(samples, wanted, on)
    assert all(np.array_equal(got[name], wanted[name]) for name in wanted), seed
    return [layer["block"] for layer in done["layers"]]


@pytest.mark.hunt
def test_a_graph_of_whole_numbers_gives_the_very_outputs(property_seeds):
    kinds = Counter(kind for seed in property_seeds(12) for kind in whole_trial(seed))
    print(kinds)
    assert len(kinds) == 11


def real_trial(seed):
    network = RandomGraph(seed, is_whole=False)
    shutil.rmtree("net", ignore_errors=True)
    try:
        done = checked(
            network.graph, evidence(network, network.samples(32, 8)), **RULES, reset="zero"
        )
    except snnrtl.SnnrtlError as error:
        return (re.search("cannot fire|all zero", str(error)) or pytest.fail(f"{seed}: {error}"))[0]
    assert done["comparisons"][0]["same_counts"] >= 30, seed
    return "compiled"


@pytest.mark.hunt
def test_a_graph_of_real_numbers_passes_its_check(property_seeds):
    endings = Counter(map(real_trial, property_seeds(8)))
    assert endings["compiled"] >= endings.total() / 2
