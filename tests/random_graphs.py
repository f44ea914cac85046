"""Random NIR graphs of every kind of node, and an interpreter that shares no code with ours.

They follow plain NIR's rules at a time step of 1.
"""

from collections import defaultdict

import numpy as np
from nir_graphs import applied, graph, node

RULES = {"framework": "nir", "dt": 1.0}
STATEFUL = ("IF", "LIF", "I", "LI", "Threshold", "Delay")


def interpreted(nodes, edges, late, sample):
    """Each Output's (steps, values) for one sample. `nodes` are in the order of their work."""
    feeding, states, lines, before = defaultdict(list), {}, defaultdict(list), {}
    for source, sink in edges:
        feeding[sink].append(source)
    outputs = defaultdict(list)
    for step in range(len(next(iter(sample.values())))):
        now = {}
        for name, fields in nodes.items():
            kind = fields["type"]
            if kind == "Input":
                now[name] = sample[name][step].astype(float)
                continue
            if name in late:  # a linear node on a way back, whose bias acts from the start
                terms = [before.get(feeding[name][0], np.zeros(late[name]))]
            else:
                terms = [now[each] for each in feeding[name]]
            shape = max((term.shape for term in terms), key=len)
            x = sum(term.reshape(shape) for term in terms)
            if kind == "Output":
                outputs[name].append(x.ravel())
            elif kind == "Threshold":
                x = 1.0 * (x > fields["threshold"])
            elif kind == "Delay":
                lines[name].append(x)
                past = (step - np.broadcast_to(fields["delay"], shape)).astype(int)
                x = np.take_along_axis(np.array(lines[name]), past.clip(0)[None], 0)[0] * (
                    past >= 0
                )
            elif kind in STATEFUL:
                leak = 1 / fields["tau"] if "tau" in fields else 0
                x = states[name] = states.get(name, 0) * (1 - leak) + x * fields["r"] * (leak or 1)
                if "v_threshold" in fields:
                    x = 1.0 * (x > fields["v_threshold"])
                    states[name] = states[name] * (1 - x)
            else:
                x = applied(fields, x)
            now[name] = x
        before = now
    return {name: np.array(steps) for name, steps in outputs.items()}


class RandomGraph:
    """With whole numbers and no leak, the hardware must give these very outputs."""

    def __init__(self, seed, is_whole=True, has_steps=True):
        self.rng = rng = np.random.default_rng(seed)
        self.is_whole, self.has_steps = is_whole, has_steps
        self.nodes, self.edges, self.late, self.shapes = {}, [], {}, {}
        shape = [(5,), (2, 4, 4), (4,), (1, 4, 5)][seed % 4]
        self.inputs = ["input", "second"][: 1 + (rng.random() < 0.3)]
        for name in self.inputs:
            self.nodes[name], self.shapes[name] = node("Input", shape=shape), shape
        trunk = [self._neurons(*(self._weighted(name) for name in self.inputs))]
        for _ in range(rng.integers(1, 4)):
            trunk.append(self._block(trunk[-1]))
        ends = {"output": self._readout(trunk[-1])}
        if rng.random() < 0.3:
            ends["side"] = self._readout(trunk[0])
        for name, end in ends.items():
            self.nodes[name] = node("Output")
            self.edges.append((end, name))
        self.graph = graph(self.nodes, self.edges)

    def samples(self, count, steps):
        rates = self.rng.uniform(0.2, 0.8, (count, 1, 1))
        shapes = {name: (count, steps, *self.shapes[name]) for name in self.inputs}
        return {
            name: (self.rng.random((count, steps, np.prod(shape[2:]))) < rates).reshape(shape)
            for name, shape in shapes.items()
        }

    def outputs(self, samples):
        count = len(samples["input"])
        each = [{name: x[n] for name, x in samples.items()} for n in range(count)]
        runs = [interpreted(self.nodes, self.edges, self.late, sample) for sample in each]
        return {name: np.array([run[name] for run in runs]) for name in runs[0]}

    def _add(self, fields, *sources):
        name = f"n{len(self.nodes)}"
        shape = max((self.shapes[each] for each in sources), key=len)
        is_kept = fields["type"] in STATEFUL
        self.shapes[name] = shape if is_kept else applied(fields, np.zeros(shape)).shape
        self.nodes[name] = fields
        self.edges += [(each, name) for each in sources]
        return name

    def _numbers(self, *shape):
        if self.is_whole:
            return self.rng.integers(-3, 5, shape).astype(float)
        return self.rng.normal(0.5, 2, shape)

    def _weights(self, shape, keeps_shape=False):
        size = shape[0] if keeps_shape else 3
        if len(shape) == 1:
            return node("Affine", weight=self._numbers(size, shape[0]), bias=self._numbers(size))
        side = int(self.rng.choice([1, 3]))
        sliding = {"stride": (1, 1), "padding": (side // 2,) * 2, "dilation": (1, 1), "groups": 1}
        weight = self._numbers(size, shape[0], side, side)
        return node("Conv2d", weight=weight, bias=self._numbers(size), **sliding)

    def _weighted(self, *sources):
        return self._add(self._weights(self.shapes[sources[0]]), *sources)

    def _by_channel(self, shape, low, high):
        values = self.rng.integers(low, high, (shape[0], *[1] * (len(shape) - 1)))
        return np.broadcast_to(values, shape).astype(float)

    def _neurons(self, *sources):
        threshold = self._by_channel(self.shapes[sources[0]], 2, 9)
        if self.has_steps and self.rng.random() < 0.15:
            return self._add(node("Threshold", threshold=threshold - 2), *sources)
        if self.is_whole:
            return self._add(node("IF", r=1.0, v_threshold=threshold), *sources)
        return self._add(node("LIF", tau=4.0, r=4.0, v_threshold=threshold), *sources)

    def _integrators(self, source):
        fields = node("I", r=1.0) if self.is_whole else node("LI", tau=3.0, r=1.0)
        return self._add(fields, source)

    def _pool(self, kind, source):
        kernel = np.minimum(2, self.shapes[source][1:])
        padding = self.rng.integers(0, 2, 2) % kernel
        return self._add(node(kind, kernel_size=kernel, stride=(2, 1), padding=padding), source)

    def _block(self, spikes):
        """From spikes to spikes, of three channels."""
        rng, shape = self.rng, self.shapes[spikes]
        kinds = ["skip", "spikes", "currents", "shared", *["max", "max"] * (len(shape) > 1)]
        kind = rng.choice(kinds + ["delay", "hidden", "loop", "loop"] * self.has_steps)
        if kind == "skip":
            gain = self._add(node("Scale", scale=self._by_channel(shape, -1, 4)), spikes)
            skip = gain if rng.random() < 0.5 else spikes
            return self._neurons(self._weighted(self._neurons(self._weighted(spikes))), skip)
        if kind == "spikes":
            return self._neurons(self._weighted(spikes, self._neurons(self._weighted(spikes))))
        if kind == "currents":
            inner = self._neurons(self._weighted(spikes))
            return self._neurons(self._weighted(inner), self._weighted(spikes))
        if kind == "shared":
            current = self._weighted(spikes)
            return self._neurons(self._weighted(self._neurons(current)), current)
        if kind == "hidden":
            return self._neurons(self._weighted(self._integrators(self._weighted(spikes))))
        if kind == "loop":
            return self._loop(spikes)
        delay = node("Delay", delay=self._by_channel(shape, 0, 4) + (rng.random() < 0.5))
        passing = (
            (lambda x: self._add(delay, x))
            if kind == "delay"
            else (lambda x: self._pool("MaxPool2d", x))
        )
        if rng.random() < 0.5:
            return self._neurons(passing(self._weighted(spikes)))
        return self._neurons(self._weighted(passing(spikes)))

    def _loop(self, spikes):
        rng, forward = self.rng, self._weighted(spikes)
        back = self._add(self._weights(self.shapes[forward]), forward)
        self.edges.pop()
        layers = [self._neurons(forward, back)]
        for _ in range(rng.integers(0, 3)):
            layers.append(self._neurons(self._weighted(layers[-1])))
        tail = layers[-1]
        if rng.random() < 0.3:
            tail = self._integrators(self._weighted(tail))
        self.edges.append((tail, back))
        self.late[back] = self.shapes[tail]
        return layers[rng.integers(len(layers))]

    def _readout(self, spikes):
        rng, shape = self.rng, self.shapes[spikes]
        if len(shape) > 1 and rng.random() < 0.7:
            whole = {"kernel_size": shape[1:], "stride": shape[1:], "padding": (0, 0)}
            spikes = self._add(node(str(rng.choice(["SumPool2d", "MaxPool2d"])), **whole), spikes)
        current = self._weighted(self._add(node("Flatten"), spikes))
        return rng.choice([self._neurons, self._neurons, self._integrators, lambda x: x])(current)
