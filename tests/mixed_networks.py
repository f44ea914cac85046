"""Random networks whose layers follow different rules, and what their frameworks would give.

The neurons are written out here after the frameworks' sources, and share no code with the compiler.
"""

import numpy as np
from nir_graphs import chain, linear, node

SNNTORCH = ("subtract", "zero", "subtract-now")
SINABS = ("many", "once", "zero", "floor")


def leaky(drives, beta, kind):
    """snnTorch's Leaky with a threshold of 1: its spikes, and the `mem` that it returns."""
    mem, spikes, mems = 0 * drives[:, 0], [], []
    for drive in drives.swapaxes(0, 1):
        was_over = 1.0 * (mem > 1)
        if kind.startswith("zero"):
            mem = beta * mem * (1 - was_over) + drive
        else:
            mem = beta * mem + drive - was_over * (kind != "none")
        spikes.append(1.0 * (mem > 1))
        if kind.endswith("now"):
            mem = mem - (spikes[-1] - was_over) * (mem if kind == "zero-now" else 1)
        mems.append(mem)
    return np.stack(spikes, 1), np.stack(mems, 1)


def sinabs_lif(drives, beta, kind):
    """With a threshold of 1; `kind` is what differs from the defaults."""
    v, spikes, mems = 0 * drives[:, 0], [], []
    for drive in drives.swapaxes(0, 1):
        v = beta * v + drive * (1 if kind == "unscaled" else 1 - beta)
        spikes.append(np.floor(v.clip(0, 1 if kind == "once" else None)))
        v = v * (spikes[-1] == 0) if kind == "zero" else v - spikes[-1]
        mems.append(v := np.maximum(v, -1) if kind == "floor" else v)
    return np.stack(spikes, 1), np.stack(mems, 1)


def mixed(kinds, framework="snntorch", seed=0, samples=40, steps=20, width=16, outputs=8):
    """A chain, whose neurons are n1, n3 and so on; its check data; and each layer's arrays."""
    rng = np.random.default_rng(seed)
    x = rng.random((samples, steps, 12)) < rng.uniform(0.1, 0.6, (samples, 1, 12))
    nodes, inner, values = [], {}, 1.0 * x
    for n, kind in enumerate(kinds):
        size, beta = outputs if n == len(kinds) - 1 else width, rng.uniform(0.7, 0.95)
        weight = rng.normal(0.3 / values.shape[2] ** 0.5, 1, (size, values.shape[2]))
        weight = weight * 0.6 / (values @ weight.T).std()  # so that no layer falls silent
        if framework == "snntorch":
            cell = node("LIF", tau=1e-4 / (1 - beta), r=1 / (1 - beta), v_threshold=1.0)
        else:
            cell = node("LIF", tau=-1 / np.log(beta), r=1.0, v_threshold=1.0)
            weight = weight * (1.5 if kind == "unscaled" else 1.5 / (1 - beta))
        nodes += [linear(weight), cell]
        neurons = leaky if framework == "snntorch" else sinabs_lif
        values, mems = neurons(values @ nodes[-2]["weight"].T, beta, kind)
        inner |= {f"spikes_n{2 * n + 1}": values, f"potentials_n{2 * n + 1}": mems}
    return chain([12], *nodes), {"x": x, "counts": values.sum(axis=1)}, inner
