"""Float layers become integer ones, with a scale for each neuron.

No multiplier undoes a scale: the neuron's threshold and bias are in the same unit as its weights.
"""

from collections.abc import Iterator, Sequence
from math import ceil, log2
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.dynamics import Cells, FloatLayer
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import Conv, Dense, Pool
from snnrtl.compiler.rounding import are_whole, best_scales, rounded
from snnrtl.compiler.simplify import Synapses, simplify
from snnrtl.errors import InputError
from snnrtl.spec.kernels import MOST_WEIGHTS
from snnrtl.spec.layer import LARGEST_VALUE, MOST_VALUE_BITS, LayerSpec, weighted_range
from snnrtl.spec.network import following
from snnrtl.spec.neuron_layer import MOST_DECAY_BITS, MOST_PRODUCT_BITS, SUBTRACTING
from snnrtl.spec.raster import Raster
from snnrtl.spec.values import signed_bits, signed_range, span

HORIZON = 1024  # steps of the worst input that a state with no leak can take
_MOST_FRACTION_BITS = 16
_HEADROOM = 4  # thresholds that a state of the user's width should hold
_HELD = ("threshold", "reset_value", "floor")
_ROUNDING_ERROR = 1e-12


class Precision(NamedTuple):
    weight_bits: int = 8
    state_bits: int | None = None
    max_input: int = 1


class IntegerLayer(NamedTuple):
    spec: LayerSpec
    node: Node
    is_exact: bool = False  # its weights were whole numbers already


class Quantised(NamedTuple):
    layers: list[IntegerLayer]
    output_scale: float | None  # of potentials; None for spikes


def quantise(layers: Sequence[FloatLayer], precision: Precision) -> Quantised:
    chain = _Chain(precision)
    units = [chain.add_stage(layer) for layer in layers]
    is_readout = layers[-1].cells.fire == "never"
    return Quantised(chain.layers, float(units[-1][0]) if is_readout else None)


def _shortest(values: Floats, channels: int) -> tuple[int, ...]:
    """One for all neurons, one for each channel, or one each."""
    periods = (n for n in (1, channels, len(values)) if (values.reshape(-1, n) == values[:n]).all())
    return tuple(map(int, values[: next(periods)]))


def _raster_settings(raster: Raster, channels: int) -> dict[str, Any]:
    (height, width), kernel, stride, padding = zip(*raster, strict=True)
    shape = {"height": height, "width": width, "channels": channels}
    return shape | {"kernel": kernel, "stride": stride, "padding": padding}


class _Chain:
    def __init__(self, precision: Precision) -> None:
        self.precision, self.layers = precision, list[IntegerLayer]()

    def add_stage(self, layer: FloatLayer) -> Floats:
        """Returns what one step of each neuron's integer state is worth."""
        synapses, bits = simplify(layer), self.precision.weight_bits
        weighted, values = synapses.weighted, signed_range(bits)
        scales, is_exact, feedback = np.ones(1), True, None
        weights: Floats = np.zeros((0, 0))
        if weighted:
            others = [] if synapses.feedback is None else [synapses.feedback]
            rows = np.hstack([weighted.rows, *others])
            scales = np.ones(len(rows))
            is_exact = are_whole(rows, values)
            if not is_exact:
                least = self._least_scales(layer.cells.threshold / synapses.gain, len(rows))
                scales = best_scales(rows, values, layer.cells.fire == "never", least)
            weights = rounded(weighted.rows, scales, values)
            feedback = rounded(others[0], scales, values).astype(int) if others else None
        size = layer.stage.taken.layout.size
        for operation in synapses.operations:
            kind, settings = self._settings(operation, weights, size)
            self._add(kind, settings, operation.node, is_exact and operation is weighted)
            size = self.layers[-1].spec.given.size

        inputs = self._offered
        extra: dict[str, Any] = {"neurons": size}
        if feedback is not None:
            most = layer.cells.max_count if layer.cells.fire == "multi" else 1
            back = weighted_range(feedback.tolist(), most)
            inputs = span(inputs[0] + back[0], inputs[-1] + back[-1])
            extra |= {"weights": feedback.ravel().tolist(), "weight_bits": bits, "parallel": 1}
        units = synapses.gain * np.resize(scales, size)
        neurons = _Neurons(layer, synapses, units, inputs, self.precision)
        kind = "neuron_layer" if feedback is None else "recurrent_layer"
        self._add(kind, dict(neurons.settings()) | extra, layer.node, False)
        return units / 2.0**neurons.fraction_bits

    def _least_scales(self, thresholds: Floats, rows: int) -> Floats:
        """At which the state holds each row's thresholds."""
        most: Floats = np.abs(thresholds).reshape(-1, rows).max(axis=0)
        return most * _HEADROOM / 2.0 ** ((self.precision.state_bits or MOST_VALUE_BITS) - 1)

    @property
    def _offered(self) -> range:
        last = self.layers[-1].spec.given.values if self.layers else None
        return last or span(0, self.precision.max_input)

    def _settings(
        self, operation: Dense | Conv | Pool, weights: Floats, size: int
    ) -> tuple[str, dict[str, Any]]:
        """Parallelism is the least; `schedule` raises it."""
        own = {"weights": weights.astype(int).ravel().tolist()}
        own_bits = {"weight_bits": self.precision.weight_bits}
        if isinstance(operation, Dense):
            sizes = {"inputs": size, "outputs": len(weights), "input_lanes": 1, "parallel": 1}
            return "dense_layer", {**own, **own_bits, **sizes}
        raster = operation.raster
        shape = _raster_settings(raster, size // (raster.rows.size * raster.columns.size))
        if isinstance(operation, Pool):
            return "pool_layer", shape
        shape |= {"kernels": len(weights), "groups": operation.groups}
        shape["parallel"] = 1 if weights.size > MOST_WEIGHTS else None
        return "conv_layer", {**own, **own_bits, **shape}

    def _add(self, kind: str, settings: dict[str, Any], node: Node, is_exact: bool) -> None:
        before = self.layers[-1].spec if self.layers else None
        if not before:
            settings["max_input"] = self.precision.max_input
            settings |= {"min_input": 0} if kind == "neuron_layer" else {}
        try:
            self.layers.append(IntegerLayer(following(before, kind, settings), node, is_exact))
        except InputError as error:
            raise node.refusal(f"does not fit a {kind}: {error}") from None


class _Neurons:
    """Precision follows the weights': more bits there give more in the state and the decay."""

    def __init__(
        self, layer: FloatLayer, synapses: Synapses, units: Floats, inputs: range, given: Precision
    ) -> None:
        self.layer, self.inputs, self.given = layer, inputs, given
        cells: Cells = layer.cells
        self.levels = {
            "threshold": cells.threshold / units,
            "bias": synapses.bias / units,
            "rest": cells.rest / units,
            "reset_value": cells.reset_value / units,
        }
        if cells.floor is not None:
            self.levels["floor"] = cells.floor / units
        self.decays = {"decay": cells.decay}
        if cells.synapse_decay is not None:
            self.decays["synapse_decay"] = cells.synapse_decay
        leaks = np.abs(1 - np.concatenate(list(self.decays.values())))
        leaks = leaks[(leaks != 0) & (leaks != 1)]
        # A slow leak takes little off in a step, and rounding must not swallow it.
        slowness = min(8, max(0, ceil(-log2(leaks.min())) - 4)) if leaks.size else 0
        self.decay_bits = min(given.weight_bits + 4 + slowness, MOST_DECAY_BITS) * bool(leaks.size)
        self.fraction_bits = self._fraction_bits(given.weight_bits // 2 + slowness, leaks.size > 0)

    def _fraction_bits(self, for_leak: int, leaks: bool) -> int:
        thresholds = np.abs(self.levels["threshold"])
        if not leaks and not any((values % 1).any() for values in self.levels.values()):
            return 0
        lowest = thresholds.min(where=thresholds > 0, initial=np.inf)
        for_threshold = ceil(self.given.weight_bits + 4 - log2(lowest)) if thresholds.any() else 8
        bits = min(max(for_leak * leaks, for_threshold, 0), _MOST_FRACTION_BITS)
        if thresholds.any():
            widest = self.given.state_bits or self._most_state_bits
            bits = min(bits, widest - 1 - ceil(log2(_HEADROOM * thresholds.max())))
        elif self.given.state_bits:
            decays = {name: v * 2.0**self.decay_bits for name, v in self.decays.items()}
            worst = self._worst_state(self.levels | decays, 0)
            bits = min(bits, self.given.state_bits - signed_bits(span(-2, worst)))
        return max(0, bits)

    @property
    def _most_state_bits(self) -> int:
        return min(MOST_VALUE_BITS, MOST_PRODUCT_BITS - self.decay_bits)

    def settings(self) -> Iterator[tuple[str, object]]:
        cells, node = self.layer.cells, self.layer.node
        lists = {name: np.rint(v * 2.0**self.decay_bits) for name, v in self.decays.items()}
        lists |= {name: np.rint(v * 2.0**self.fraction_bits) for name, v in self.levels.items()}
        # Rounded so that a whole potential fires just when it would against the true threshold.
        exact = self.levels["threshold"] * 2.0**self.fraction_bits
        is_whole = np.abs(exact - lists["threshold"]) <= _ROUNDING_ERROR * np.abs(exact)
        safe = {"above": np.floor, "at": np.ceil}.get(cells.fire, np.rint)(exact)
        safe = np.where(is_whole, lists["threshold"], safe)
        is_an_amount = cells.fire == "multi" or cells.reset in SUBTRACTING
        lists["threshold"] = np.maximum(safe, 1) if is_an_amount else safe
        for name, values in lists.items():
            if np.abs(values).max() > LARGEST_VALUE // 2:
                raise node.refusal(
                    f"has a {name} of {np.abs(values).max():.3g} steps of its weights; allowed: "
                    f"at most 2^{MOST_VALUE_BITS - 2}. Check --from and --dt"
                )
            yield name, _shortest(values, self.layer.stage.given.layout.channels)
        held = max(np.abs(lists[name]).max() for name in lists if name in _HELD)
        needed = signed_bits(span(-1, int(held) * (1 + (cells.reset == "subtract"))))
        if (self.given.state_bits or needed) < needed:
            raise node.refusal(
                f"needs {needed} bits for its threshold; raise --state-bits, or lower --weight-bits"
            )
        for_a_sum = signed_bits(self.inputs)
        if cells.fire == "never" and (self.given.state_bits or for_a_sum) < for_a_sum:
            raise node.refusal(
                f"needs {for_a_sum} bits for one step's input; raise --state-bits, or lower "
                "--weight-bits"
            )
        worst = signed_bits(span(-2, self._worst_state(lists, self.fraction_bits)))
        yield "state_bits", self.given.state_bits or max(needed, min(worst, self._most_state_bits))
        yield from (("fraction_bits", self.fraction_bits), ("decay_bits", self.decay_bits))
        yield from ((name, getattr(cells, name)) for name in ("fire", "reset", "max_count"))

    def _worst_state(self, lists: dict[str, Floats], fraction_bits: int) -> int:
        def built_up(name: str) -> float:
            leak = 1 - float(lists[name].max()) / 2**self.decay_bits
            return 1 / max(leak, 1 / HORIZON)

        most = {name: float(np.abs(values).max()) for name, values in lists.items()}
        drive = (max(-self.inputs[0], self.inputs[-1]) << fraction_bits) + most["bias"] + 1
        if "synapse_decay" in lists:
            drive *= built_up("synapse_decay")
        drive += most["rest"] + most["reset_value"]
        cells = self.layer.cells
        if cells.fire == "multi" and ("floor" in most or not most["decay"]):
            return ceil(drive + most["threshold"] + most.get("floor", 0))
        return ceil((drive + most["threshold"]) * built_up("decay"))
