"""NIR files for tests, and a slow second opinion on what they compute, in NIR's own order."""

from itertools import pairwise, product
from pathlib import Path

import h5py
import numpy as np


def node(kind, **fields):
    return {"type": kind, **fields}


def graph(nodes, edges):
    return node("NIRGraph", nodes=nodes, edges=edges)


def chain(shape, *nodes, more=(), edges=(), output=None):
    """The nodes are called n0, n1 and so on. `output` is the shape that the last one declares."""
    named = {f"n{n}": each for n, each in enumerate(nodes)}
    sink = node("Output") if output is None else node("Output", shape=output)
    every = {"input": node("Input", shape=shape), **named, "output": sink}
    return graph(every | dict(more), [*pairwise(every), *edges])


def write(top, path="net.nir"):
    def put(group, fields):
        for name, value in fields.items():
            if isinstance(value, dict):
                put(group.create_group(name), value)
            elif name == "edges":
                group[name] = np.array(value, h5py.string_dtype())
            else:
                group[name] = value

    with h5py.File(path, "w") as file:
        put(file, {"version": "1.0", "node": top})
    return Path(path)


def linear(weight):
    return node("Linear", weight=np.array(weight, np.float32))


def neurons(threshold=1.0):
    return node("IF", r=1.0, v_threshold=threshold)


def small_mlp(seed=0, inputs=6, outputs=3):
    rng = np.random.default_rng(seed)
    lif = node("LIF", tau=1e-3, r=10.0, v_leak=0.0, v_threshold=1.0)
    return chain([inputs], linear(rng.uniform(-0.3, 0.7, (outputs, inputs))), lif)


def _slide(x, kernel, stride, padding, dilation=(1, 1)):
    """For each output position, its window: (channels, rows, columns)."""
    x = np.pad(x, [(0, 0), *padding])
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    starts = [range(0, x.shape[1 + n] - reach[n] + 1, stride[n]) for n in range(2)]
    found = [
        x[:, top : top + reach[0] : dilation[0], left : left + reach[1] : dilation[1]]
        for top, left in product(*starts)
    ]
    return found, tuple(map(len, starts))


def _convolved(fields, x):
    weight, groups, dilation = fields["weight"], fields["groups"], fields["dilation"]
    if isinstance(fields["padding"], str):
        totals = [(k - 1) * d for k, d in zip(weight.shape[2:], dilation, strict=True)]
        padding = [(total // 2, total - total // 2) for total in totals]
    else:
        padding = [(each, each) for each in fields["padding"]]
    windows, shape = _slide(x, weight.shape[2:], fields["stride"], padding, dilation)
    share, per_group = weight.shape[1], len(weight) // groups
    sums = [
        [(window[n // per_group * share :][:share] * kernel).sum() + bias for window in windows]
        for n, (kernel, bias) in enumerate(zip(weight, fields["bias"], strict=True))
    ]
    return np.reshape(sums, (len(weight), *shape))


def applied(fields, x):
    """One linear node, on one step."""
    match fields["type"]:
        case "Flatten":
            return x.ravel()
        case "Scale":
            return x * fields["scale"]
        case "Linear" | "Affine":
            return fields["weight"] @ x + fields.get("bias", 0)
        case "Conv2d":
            return _convolved(fields, x)
        case "Conv1d":
            rows = {key: (1, fields[key]) for key in ("stride", "dilation")}
            rows |= {"weight": fields["weight"][:, :, None], "padding": (0, fields["padding"])}
            return _convolved(fields | rows, x[:, None])[:, 0]
    padding = [(each, each) for each in fields["padding"]]
    if fields["type"] == "MaxPool2d":
        x, padding = np.pad(x, [(0, 0), *padding], constant_values=-np.inf), [(0, 0)] * 2
    windows, shape = _slide(x, fields["kernel_size"], fields["stride"], padding)
    pool = {"SumPool2d": np.sum, "AvgPool2d": np.mean, "MaxPool2d": np.max}[fields["type"]]
    return np.transpose([pool(window, axis=(1, 2)) for window in windows]).reshape(len(x), *shape)


class RandomNetwork:
    """Whole weights and IF neurons, so that the hardware must give these very spikes."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.shape = [(5,), (2, 7), (1, 5, 6), (2, 6, 4)][seed % 4]
        self.nodes, self.loops, self._x = [], {}, np.zeros(self.shape)
        for _ in range(rng.integers(1, 3)):
            self._stage()

    def _add(self, fields):
        result = applied(fields, self._x)
        if result.size:
            self.nodes.append(fields)
            self._x = result

    def _whole(self, *shape):
        return self.rng.integers(-3, 6, shape).astype(float)

    def _pair(self, low, high):
        return self.rng.integers(low, high + 1, 2)

    def _maybe_pool(self):
        if self._x.ndim == 3 and self.rng.random() < 0.4:
            kind, kernel = self.rng.choice(["SumPool2d", "AvgPool2d"]), self._pair(1, 2)
            sliding = {"stride": self._pair(1, 2), "padding": self._pair(0, 1) % kernel}
            self._add(node(str(kind), kernel_size=kernel, **sliding))

    def _stage(self):
        rng, channels = self.rng, len(self._x)
        self._maybe_pool()
        groups = channels if rng.random() < 0.4 else 1
        kernels = groups * int(rng.integers(1, 3))
        common = {"groups": groups, "bias": self._whole(kernels)}
        if self._x.ndim == 3 and rng.random() < 0.8:
            is_same = rng.random() < 0.3
            sliding = {
                "stride": np.ones(2, int) if is_same else self._pair(1, 2),
                "padding": "same" if is_same else self._pair(0, 2),
                "dilation": self._pair(1, 2),
            }
            weight = self._whole(kernels, channels // groups, *self._pair(1, 3))
            self._add(node("Conv2d", weight=weight, **sliding, **common))
            self._maybe_pool()
        elif self._x.ndim == 2:
            weight = self._whole(kernels, channels // groups, 3)
            self._add(node("Conv1d", weight=weight, stride=2, padding=1, dilation=1, **common))
        else:
            self._add(node("Flatten"))
            size = rng.integers(1, 7)
            self._add(
                node("Affine", weight=self._whole(size, self._x.size), bias=self._whole(size))
            )
        if rng.random() < 0.2:
            self._add(node("Scale", scale=rng.choice([-1.0, 1, 2], self._x.shape)))
        if self._x.ndim == 1 and rng.random() < 0.5:
            size = len(self._x)
            loop = node("Affine", weight=self._whole(size, size), bias=self._whole(size))
            self.loops[len(self.nodes)] = loop
        self.nodes.append(neurons(rng.integers(2, 12, self._x.shape).astype(float)))

    @property
    def graph(self):
        loops = {f"loop{n}": loop for n, loop in self.loops.items()}
        edges = [
            edge for n in self.loops for edge in ((f"n{n}", f"loop{n}"), (f"loop{n}", f"n{n}"))
        ]
        return chain(self.shape, *self.nodes, more=loops, edges=edges)

    def spikes(self, sample, rules):
        """(steps, outputs)"""
        potentials, before, outputs = {}, {}, []
        for x in sample.astype(float):
            for n, fields in enumerate(self.nodes):
                if fields["type"] != "IF":
                    x = applied(fields, x)
                    continue
                threshold, last = fields["v_threshold"], before.get(n, 0 * x)
                v = (
                    potentials.get(n, 0)
                    + x
                    + (applied(self.loops[n], last) if n in self.loops else 0)
                )
                if rules == "sinabs":
                    x = np.maximum(v, 0) // threshold
                    v = np.maximum(v - x * threshold, -1)
                elif rules == "snntorch":
                    v = v - last * threshold
                    x = 1.0 * (v > threshold)
                else:
                    x = 1.0 * (v >= threshold)
                    v = v * (1 - x)
                potentials[n], before[n] = v, x
            outputs.append(x.ravel())
        return np.array(outputs)
