"""Float layers become integer ones, with a scale for each neuron.

No multiplier undoes a scale: the neuron's threshold and bias are in the same unit as its weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.fixed_point import HEADROOM, FixedPoint, Precision, Sums, shortest
from snnrtl.compiler.frontend.dynamics import FloatLayer
from snnrtl.compiler.frontend.nodes import Floats, Node
from snnrtl.compiler.operations import Conv, Dense, Pool
from snnrtl.compiler.reach import built_up
from snnrtl.compiler.rounding import are_whole, best_scales, exact_scales, full_scales, rounded
from snnrtl.compiler.simplify import Synapses, simplify
from snnrtl.errors import InputError
from snnrtl.spec.network import following
from snnrtl.spec.shared.kernels import MOST_WEIGHTS
from snnrtl.spec.shared.layer import MOST_VALUE_BITS, LayerSpec, weighted_range
from snnrtl.spec.shared.raster import Raster
from snnrtl.spec.values import signed_range, span

_SHARED_SPREAD = 4  # a readout's rows share a scale, if none loses over two bits by it
# How far a neuron's constants may outweigh all its inputs before its weights give up bits.
_SLACK, _READOUT_SLACK = 4, 1 << 12


class IntegerLayer(NamedTuple):
    spec: LayerSpec
    node: Node
    is_exact: bool  # nothing in it was rounded


class Quantised(NamedTuple):
    layers: list[IntegerLayer]
    output_scale: tuple[float, ...] | None  # of potentials, repeating; None for spikes


def quantise(layers: Sequence[FloatLayer], precision: Precision) -> Quantised:
    chain = _Chain(precision)
    units = [chain.add_stage(layer) for layer in layers]
    scales = tuple(shortest(units[-1], layers[-1].stage.output.layout.channels).tolist())
    return Quantised(chain.layers, scales if layers[-1].cells.fire == "never" else None)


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
        weighted, units, is_exact, feedback = synapses.weighted, synapses.gain, True, None
        weights: Floats = np.ones((1, 1))
        if weighted:
            others = [] if synapses.feedback is None else [synapses.feedback]
            scales, units, is_exact = self._scales(layer, synapses, [weighted.rows, *others])
            weights, *others = (
                rounded(rows, scales, signed_range(bits)) for rows in (weighted.rows, *others)
            )
            feedback = others[0].astype(int) if others else None
        size = layer.stage.input.layout.size
        for operation in synapses.operations:
            kind, settings = self._settings(operation, weights, size)
            self._add(kind, settings, operation.node, is_exact or operation is not weighted)
            size = self.layers[-1].spec.output.size

        inputs = self._offered
        extra: dict[str, Any] = {"neurons": size}
        if feedback is not None:
            most = layer.cells.max_count if layer.cells.fire == "multi" else 1
            back = weighted_range(feedback.tolist(), most)
            inputs = span(inputs[0] + back[0], inputs[-1] + back[-1])
            extra |= {"weights": feedback.ravel().tolist(), "weight_bits": bits, "parallel": 1}
        largest = np.abs(weights).max(axis=1)
        faintest = largest.min(where=largest > 0, initial=1 << bits)
        sums = Sums(inputs, units, synapses.bias, is_exact, faintest)
        neurons = FixedPoint(layer, sums, self.precision)
        kind = "neuron_layer" if feedback is None else "recurrent_layer"
        self._add(kind, dict(neurons.settings()) | extra, layer.node, neurons.is_exact)
        return units / 2.0**neurons.fraction_bits

    def _scales(
        self, layer: FloatLayer, synapses: Synapses, parts: list[Floats]
    ) -> tuple[Floats, Floats, bool]:
        """The scale of each row, the unit of each neuron, and whether no weight is rounded."""
        rows, values = np.hstack(parts), signed_range(self.precision.weight_bits)
        least, gain = self._least_scales(layer, synapses, rows), synapses.gain
        exact = exact_scales(rows, values)
        if exact is not None and (are_whole(rows, values) or (exact >= least)[exact > 0].all()):
            is_idle = ~rows.any(axis=1) & ((exact == 0) | (layer.cells.fire == "never"))
            scales = np.where(is_idle, least, exact)
            return scales, gain * np.resize(scales, len(gain)), True
        gains = gain.reshape(-1, len(rows))
        sizes = np.maximum(full_scales(rows, values), least) * gains[0]
        is_alike = sizes.max() <= _SHARED_SPREAD * sizes.min() and (gains == gains[0]).all()
        if layer.cells.fire == "never" and is_alike:
            [unit, *_] = best_scales(rows * gains[0, :, None], values, True, sizes)
            return unit / gains[0], np.full(len(gain), unit), False
        scales = best_scales(rows, values, False, least)
        return scales, gain * np.resize(scales, len(gain)), False

    def _least_scales(self, layer: FloatLayer, synapses: Synapses, rows: Floats) -> Floats:
        """A neuron whose weights hardly matter must not widen the state of all.

        Each row is measured against its own constants, so its size beside the others is nothing.
        """

        def of_rows(each_neuron: Floats) -> Floats:
            most: Floats = each_neuron.reshape(-1, len(rows)).max(axis=0)
            return most

        cells, given, values = layer.cells, self.precision, signed_range(self.precision.weight_bits)
        lasting = built_up(np.minimum(cells.decay, 1), given.horizon)
        steady = np.abs([synapses.bias, cells.rest]).max(axis=0) * lasting
        levels = of_rows(np.maximum(np.abs(cells.threshold), steady) / synapses.gain)
        if cells.synapse_decay is not None:
            lasting = lasting * built_up(np.minimum(cells.synapse_decay, 1), given.horizon)
        slack = _READOUT_SLACK if cells.fire == "never" else _SLACK
        reach = slack * np.abs(rows).sum(axis=1) * self._offered[-1] * of_rows(lasting)
        full, is_used = full_scales(rows, values), rows.any(axis=1)
        idle = 2.0 ** np.floor(np.log2(np.where(levels, levels, 1) / values[-1]))
        least = np.divide(full * levels, reach, out=idle, where=is_used)
        # And the state must hold the threshold; but no row gets coarser than the coarsest is.
        thresholds = of_rows(np.abs(cells.threshold) / synapses.gain)
        room = 2.0 ** ((given.state_bits or MOST_VALUE_BITS) - 1) / HEADROOM
        fewest = min(thresholds[is_used] / full[is_used], default=0)
        scales: Floats = np.maximum(least, thresholds / max(room, fewest))
        return scales

    @property
    def _offered(self) -> range:
        last = self.layers[-1].spec.output.values if self.layers else None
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
