"""Collects integer layers, and adds those that bring an edge to the format that its taker needs."""

from collections.abc import Mapping, Sequence
from math import ceil, log2, prod

import numpy as np

from snnrtl.compiler.fixed_point import HEADROOM, Precision, widest_state
from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.graph import FloatNode
from snnrtl.compiler.integer_graph import Edge, IntegerLayer, plainest_layer
from snnrtl.compiler.layout import repeats, shortest
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.reach import built_up
from snnrtl.compiler.rounding import fewest_fraction_bits
from snnrtl.errors import InputError
from snnrtl.spec.neuron_layer import MOST_DECAY_BITS
from snnrtl.spec.shared.constants import MOST_PRODUCT_BITS
from snnrtl.spec.shared.layer import MOST_VALUE_BITS
from snnrtl.spec.values import bits_for, signed_bits, signed_range, span

# Of currents and potentials on their way to a weighted layer.
MOST_PASSED_BITS = 26
_SUM_BITS = 44  # that their weighted sum may take
_FINER_BITS = 6  # they are resolved this much finer than a weight
_HEADROOM_BITS = 6  # over the largest that the data shows
_UNBOUNDED_BITS = 30  # a wider edge leaves no room for a gain and a sum
_HIDING = 8  # times a value's peak: an offset that costs it too many bits
_UNSIGNED = ("dense_layer", "conv_layer")


def whole_list(values: Floats, channels: int) -> tuple[int, ...]:
    return tuple(map(int, shortest(np.rint(values), channels)))


class Assembly:
    def __init__(self, precision: Precision) -> None:
        self.precision = precision  # of the node in hand
        self._repeated: dict[int, int] = {}
        self.layers: list[IntegerLayer] = []
        self._bounded: dict[tuple[int, int], Edge] = {}
        self._unsigned: dict[tuple[int, int, int], Edge] = {}

    @property
    def weight_bits(self) -> int:
        return self.precision.weight_bits

    def add(
        self,
        origin: Node,
        role: str,
        kind: str,
        function: Mapping[str, object],
        sources: Sequence[Edge],
        is_exact: bool = True,
    ) -> Edge:
        """It takes its sources' ranges. A `role` tells it from the node's main layer, by name."""
        lows, highs = ([edge.values[end] for edge in sources] for end in (0, -1))
        ranges: dict[str, object] = {"max_input": highs[0]}
        ranges |= {} if kind in _UNSIGNED else {"min_input": lows[0]}
        if len(sources) > 1:
            ranges = {"sizes": [e.size for e in sources], "min_inputs": lows, "max_inputs": highs}
        try:
            spec = plainest_layer(kind, {**function, **ranges})
        except InputError as error:
            raise origin.refusal(f"does not fit a {kind}: {error}") from None
        repeats = min(edge.repeats for edge in sources)
        if repeats == 1 or (spec.keeps_state and kind != "repeat_layer") or kind == "readout_layer":
            sources, repeats = [self.in_every_step(origin, edge) for edge in sources], 1
        name, numbers = f"{origin.name}_{role}" if role else origin.name, [e.layer for e in sources]
        own = spec.values(hardware=False)
        self.layers.append(IntegerLayer(name, kind, own, tuple(numbers), origin, is_exact))
        ones = np.ones(spec.output.size)
        is_exact = is_exact and all(edge.is_exact for edge in sources)
        values = span(spec.output.values[0], max(1, spec.output.values[-1]))  # as all layers take
        return Edge(len(self.layers) - 1, values, ones, 0 * ones, is_exact, repeats)

    def in_every_step(self, origin: Node, edge: Edge) -> Edge:
        """What is constant was computed once, and is repeated only here."""
        if edge.repeats > 1 and edge.layer not in self._repeated:
            function = {"size": edge.size, "steps": edge.repeats}
            self._repeated[edge.layer] = self.add(
                origin, "held", "repeat_layer", function, [edge]
            ).layer
        return (
            edge._replace(layer=self._repeated[edge.layer], repeats=1) if edge.repeats > 1 else edge
        )

    def close_loop(self, feedback: Edge, source: Edge) -> None:
        self.layers[feedback.layer] = self.layers[feedback.layer]._replace(sources=(source.layer,))

    def scaled(self, node: FloatNode, edge: Edge, factors: Floats) -> Edge:
        """Its whole numbers times the factors, to the nearest whole number."""
        if np.allclose(factors, 1, rtol=1e-12, atol=0):
            return edge
        # The factors are so fine that their own error stays below the result's rounding, or else
        # well below that of a weight.
        smallest = np.abs(factors).min(where=factors != 0, initial=1)
        fine = min(bits_for(edge.values) - 1, ceil(self.weight_bits + 4 - log2(smallest)))
        room = min(MOST_PRODUCT_BITS - 1 - signed_bits(edge.values), MOST_VALUE_BITS - 2)
        room -= ceil(log2(np.abs(factors).max() or 1))
        shift, are_whole = fewest_fraction_bits(factors, max(0, min(fine, room)))
        listed = whole_list(factors * 2.0**shift, node.form.layout.channels)
        function = {"size": edge.size, "factors": listed, "shift": shift}
        return self.add(
            node.origin, "gain", "scale_layer", function, [edge], are_whole and not shift
        )

    def in_unit(self, node: FloatNode, edge: Edge, unit: Floats, bits: int | None = None) -> Edge:
        """With no offset, and saturating at `bits`."""
        bias, edge = edge.offset / unit, self.scaled(node, edge, edge.unit / unit)
        if bias.any() or (bits and signed_bits(edge.values) > bits):
            terms = whole_list(bias, node.form.layout.channels)
            sums = span(edge.values[0] + min(terms), edge.values[-1] + max(terms))
            function = {"neurons": edge.size, "fire": "never", "reset": "none", "bias": terms}
            function |= {"decay": (0,), "decay_bits": 0, "threshold": (0,)}
            function |= {"state_bits": max(2, bits or signed_bits(sums))}
            _, is_whole = fewest_fraction_bits(bias, 0)
            edge = self.add(node.origin, "level", "neuron_layer", function, [edge], is_whole)
        return edge._replace(unit=unit, offset=0 * unit)

    def true_at_zero(self, node: FloatNode, edge: Edge) -> Edge:
        """For a layer that makes up zeros."""
        edge = self.bounded(node, edge) if edge.offset.any() else edge
        bits, _ = fewest_fraction_bits(edge.offset / edge.unit, self.weight_bits)
        return self.in_unit(node, edge, edge.unit / 2.0**bits)

    def comparable(self, node: FloatNode, edge: Edge) -> Edge:
        """All values of a channel have one unit and one offset."""
        channels = node.form.layout.channels
        if repeats(edge.unit, channels) and repeats(edge.offset, channels):
            return edge
        edge = self.bounded(node, edge)
        unit = np.resize(edge.unit.reshape(-1, channels).min(axis=0), edge.size)
        ratios = np.concatenate([edge.unit / unit, edge.offset / unit])
        return self.in_unit(
            node, edge, unit / 2.0 ** fewest_fraction_bits(ratios, self.weight_bits)[0]
        )

    def unsigned(self, node: FloatNode, edge: Edge, fan_in: int) -> Edge:
        """As weighted layers take it."""
        most = min(MOST_PASSED_BITS, _SUM_BITS - self.weight_bits - fan_in.bit_length())
        if edge.is_plain or (edge.values[0] == 0 and bits_for(edge.values) <= most):
            return edge
        if (key := (id(node), edge.layer, most)) not in self._unsigned:
            self._unsigned[key] = self._narrowed(node, edge, most)
        return self._unsigned[key]

    def bounded(self, node: FloatNode, edge: Edge) -> Edge:
        """Narrow enough to be scaled and added."""
        if node.peak is None or bits_for(edge.values) <= _UNBOUNDED_BITS:
            return edge
        if (key := (id(node), edge.layer)) not in self._bounded:
            edge = self._centred(node, edge)
            unit = edge.unit * 2.0 ** self._idle_bits(node, edge, MOST_PASSED_BITS)
            narrow = self.in_unit(node, edge._replace(offset=0 * unit), unit, MOST_PASSED_BITS)
            self._bounded[key] = narrow._replace(offset=edge.offset)
        return self._bounded[key]

    def for_states(self, node: FloatNode, total: Edge, cells: Cells) -> Edge:
        """A sum of rounded currents loses its lowest bits, so that a state can add it up."""
        decays = [each for each in (cells.decay, cells.synapse_decay) if each is not None]
        steps = prod(built_up(np.minimum(each, 1), self.precision.horizon).max() for each in decays)
        growth = max(4, ceil(log2(steps)))  # a decay has about this many more bits than a weight
        assert node.peak is not None
        levels = np.abs(cells.threshold) if cells.gives_spikes else node.peak
        usual = ceil(log2(max(1, (levels / total.unit).max()))) + 1
        if most := self.precision.state_bits:
            needed = usual + ceil(log2(HEADROOM))
            needed = needed if cells.gives_spikes else max(needed, signed_bits(total.values) + 1)
        else:
            leaks = any((each % 1).any() for each in decays)
            most = widest_state(min(self.weight_bits + growth, MOST_DECAY_BITS) * leaks)
            needed = usual + _HEADROOM_BITS + growth * cells.gives_spikes
            needed = min(needed, signed_bits(total.values) + growth)
        unit = total.unit * 2.0 ** max(0, needed - most)
        return self.scaled(node, total, total.unit / unit)._replace(unit=unit, offset=total.offset)

    def _centred(self, node: FloatNode, edge: Edge) -> Edge:
        """A weighted sum of unsigned numbers holds a large constant, which would hide the rest."""
        assert node.peak is not None
        if (np.abs(edge.offset) <= _HIDING * node.peak).all():
            return edge
        whole = np.rint(edge.offset / edge.unit) * edge.unit
        centred = self.in_unit(node, edge._replace(offset=whole), edge.unit)
        return centred._replace(offset=edge.offset - whole)

    def _idle_bits(self, node: FloatNode, edge: Edge, most: int) -> int:
        """The worst case is far from the usual one, so the data says which low bits may go."""
        assert node.peak is not None
        sizes, bits = node.peak / edge.unit + np.abs(edge.offset / edge.unit), bits_for(edge.values)
        seen = np.log2(sizes[sizes > 0]) if sizes.any() else np.array([bits - _HEADROOM_BITS])
        if edge.is_exact and bits <= most:
            return 0
        shift = max(0, int(seen.min()) - self.weight_bits - _FINER_BITS)
        return max(shift, min(bits, ceil(seen.max()) + 1 + _HEADROOM_BITS) - most)

    def _narrowed(self, node: FloatNode, edge: Edge, most: int) -> Edge:
        edge = self._centred(node, edge)
        shift = self._idle_bits(node, edge, most)
        unit, offset = edge.unit * 2.0**shift, edge.offset
        if bits_for(edge.values) - shift > most:
            edge, shift = self.in_unit(node, edge._replace(offset=0 * unit), unit, most), 0
        zero = -(edge.values[0] + (1 << shift >> 1) >> shift)
        function = {"size": edge.size, "factors": (1,), "shift": shift, "offset": zero}
        edge = self.add(node.origin, "unsigned", "scale_layer", function, [edge], not shift)
        return edge._replace(unit=unit, offset=offset - zero * unit)

    def format_for(self, node: FloatNode) -> Edge:
        """Of currents or potentials that are fed back, before the layer that gives them exists."""
        assert node.peak is not None
        peaks = node.peak.reshape(-1, node.form.layout.channels).max(axis=0)
        peaks = np.where(peaks > 0, peaks, peaks.max() or 1)
        fine = min(self.weight_bits + _FINER_BITS, MOST_PASSED_BITS - _HEADROOM_BITS - 2)
        unit = np.resize(2.0 ** (np.floor(np.log2(peaks)) - fine), node.size)
        return Edge(len(self.layers), signed_range(fine + 2 + _HEADROOM_BITS), unit, 0 * unit)
