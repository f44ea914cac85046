"""Random networks with data, of shapes that no cost module was fitted to."""

from typing import NamedTuple

import numpy as np

from snnrtl.compiler.cost.workload import workloads
from snnrtl.compiler.plan.planner import plan_hardware
from snnrtl.flows.bulk.run import run
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import generate_verilog, memory_files
from snnrtl.flows.design import Design
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import TARGETS
from snnrtl.models.network import layer_output
from snnrtl.spec.network import LAYER_TYPES, NetworkSpec, build_layer


class Drawn(NamedTuple):
    plainest: NetworkSpec
    x: np.ndarray

    def planned(self, goal):
        return plan_hardware(self.plainest, workloads(self.plainest, self.x), goal)

    def simulated_cycles(self, plan, simulator="icarus"):
        """Of a step."""
        cycles = run(Design(BLOCKS["network"], plan.network), {"x": self.x}, simulator).cycles
        return cycles / (self.x.shape[0] * self.x.shape[1])


def synthesised(plan):
    design = Design(BLOCKS["network"], plan.network)
    target = TARGETS[plan.estimate.family]
    return Mapped(generate_verilog(design), "network", target, memory_files(design)).area


class _Chain:
    """Each layer of neurons gets the threshold at which it fires as often as asked."""

    def __init__(self, rng, x):
        self.rng, self.x, self.values, self.layers = rng, x, x, []

    def add(self, kind, **function):
        self.layers.append(layer := self._built(kind, function))
        self.values = layer_output(layer, self.values).values

    def _built(self, kind, function):
        hardware, before = LAYER_TYPES[kind].plainest(function), self.layers[-1:]
        return build_layer(kind, function | hardware, [layer.output for layer in before])

    def weighted(self, kind, count, **function):
        bits = int(self.rng.choice([5, 6, 8]))
        top = (1 << bits - 1) - 1
        weights = self.rng.normal(0, top / 3, count).round().clip(-top, top).astype(int)
        self.add(kind, weights=weights, weight_bits=bits, **function)

    def neurons(self, rate, leaks):
        spread = int(self.values.std()) + 1
        own = {"neurons": self.values.shape[2], "bias": [0], "reset": "value"}
        own |= {"state_bits": self.layers[-1].output.bits + 4, "decay_bits": 8}
        own |= {"decay": [230 if leaks else 256]}
        tried = [own | {"threshold": [1 + spread * n // 4]} for n in (1, 2, 4, 6, 9, 13, 20, 30)]

        def miss(function):
            fired = layer_output(self._built("neuron_layer", function), self.values).values
            return abs(fired.mean() - rate)

        self.add("neuron_layer", **min(tried, key=miss))

    def dense(self, outputs, rate, leaks):
        inputs = self.values.shape[2]
        self.weighted("dense_layer", inputs * outputs, inputs=inputs, outputs=outputs)
        self.neurons(rate, leaks)

    def drawn(self):
        return Drawn(NetworkSpec(layers=self.layers), self.x)


def _spikes(rng, size, rate, samples, steps):
    """Some samples and some places are busier than others."""
    busy = rng.uniform(0.6, 1.4, (samples, 1, 1)) * (1 + np.sin(np.linspace(-1.5, 4.5, size)) / 2)
    return (rng.random((samples, steps, size)) < rate * busy).astype(int)


def mlp(seed, rate=0.15, width=64, samples=4, steps=12):
    rng = np.random.default_rng(seed)
    sizes = [int(each) for each in rng.integers(width // 8, width // 2, 3) * 4]
    chain = _Chain(rng, _spikes(rng, 2 * sizes[0], rate, samples, steps))
    for outputs in (*sizes[1:], 6):
        chain.dense(outputs, rate, leaks=True)
    return chain.drawn()


def conv_net(seed, rate=0.15, side=12, leaks=True, samples=4, steps=6):
    rng = np.random.default_rng(seed)
    chain, channels = _Chain(rng, _spikes(rng, 2 * side**2, rate, samples, steps)), 2
    for kernels in int(rng.choice([4, 6, 8])), int(rng.choice([8, 12])):
        shape = {"height": side, "width": side}
        taps = {"channels": channels, "kernels": kernels, "kernel": 3, "padding": 1}
        chain.weighted("conv_layer", 9 * channels * kernels, **shape, **taps)
        chain.neurons(rate, leaks)
        chain.add("pool_layer", **shape, channels=kernels, mode=str(rng.choice(["max", "sum"])))
        side, channels = side // 2, kernels
    chain.dense(7, rate, leaks)
    return chain.drawn()
