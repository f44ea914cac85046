from collections.abc import Iterable, Iterator, Sequence
from random import Random

from snnrtl.models.fan_out_table import request
from snnrtl.spec.fan_out_table import NO_TARGET, TABLE_IN, FanOutTableSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Deadline, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.stimulus import bit_patterns, draw_spikes, some_lanes
from snnrtl.tb.families.images import in_rows
from snnrtl.tb.families.packets import event_array, target_beats

CYCLES_TO_FIRST_TARGET = 3
LONE_NEURONS = 40


def _draw_table(rng: Random, bits: int, present: Iterable[int]) -> list[int]:
    """Any negative number is no target."""
    return [rng.getrandbits(bits) if each else ~rng.getrandbits(bits) for each in present]


class Bench(BlockBench[FanOutTableSpec]):
    spec_type = FanOutTableSpec
    holds = 2

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        targets = request(self.spec, beats[0]["neuron"], settings.get("targets"))
        return {DATA_OUT: target_beats(targets)}

    def cycles(self, transaction: Transaction) -> int:
        return self.spec.fan_out if transaction.port == DATA_IN else self.spec.neurons + 2

    def _load(self, table: Sequence[int]) -> Stimulus:
        if not self.spec.table:
            rows = in_rows(table, self.spec.fan_out)
            yield Transaction([{"targets": tuple(row)} for row in rows], TABLE_IN)

    def _firing(self, neurons: Iterable[int]) -> Stimulus:
        return (Transaction([{"neuron": neuron}]) for neuron in neurons)

    @property
    def _numbers(self) -> range:
        return self.spec.ports[DATA_IN].fields[0].values

    def examples(self, rng: Random) -> Stimulus:
        """Each neuron gives the cores that its row names."""
        spec, cores = self.spec, 1 << self.spec.core_bits
        table = spec.table or [n % cores for n in range(spec.neurons * spec.fan_out)]
        yield from self._load(table)
        with_a_target = table.index(max(table)) // spec.fan_out
        for n in dict.fromkeys((*some_lanes(rng, spec.neurons), with_a_target)):
            row = table[n * spec.fan_out :][: spec.fan_out]
            answer = [{"core": word % cores} for word in row if word >= 0]
            yield Transaction([{"neuron": n}], answer=answer)

    def corners(self, rng: Random) -> Stimulus:
        spec, ones = self.spec, self.spec.row.values[-1]
        for row in ([ones] * spec.fan_out, [*[NO_TARGET] * (spec.fan_out - 1), 0]):
            yield from self._load(row * spec.neurons)
            yield from self._firing(some_lanes(rng, len(self._numbers)))

    def patterns(self, rng: Random) -> Stimulus:
        spec = self.spec
        for masks in in_rows(list(bit_patterns(spec.fan_out)), spec.neurons):
            present = [bit for mask in masks for bit in mask] * spec.neurons
            yield from self._load(self._table(rng, present[: spec.neurons * spec.fan_out]))
            yield from self._firing(range(len(masks)))
        yield from self._firing(self._numbers[-1:])

    def _table(self, rng: Random, present: Iterable[int]) -> list[int]:
        return _draw_table(rng, self.spec.target_bits, present)

    def random(self, rng: Random) -> Iterator[Transaction]:
        spec = self.spec
        while True:
            yield from self._load(self._table(rng, draw_spikes(rng, spec.neurons * spec.fan_out)))
            yield from self._firing(rng.choices(self._numbers, k=rng.choice((1, 8, 40))))

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        spec = self.spec
        table = spec.table or self._table(rng, [1] * spec.neurons * spec.fan_out)
        load = list(self._load(table))
        rows = [sum(word >= 0 for word in row) for row in in_rows(table, spec.fan_out)]
        for neuron in rng.choices([n for n, targets in enumerate(rows) if targets], k=LONE_NEURONS):
            yield Deadline(
                [*load, *self._firing([neuron])], CYCLES_TO_FIRST_TARGET + rows[neuron] - 1
            )
            load = []

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            point(
                CORNER,
                "corners",
                partly_full=lambda seen: 0 < len(seen.results) < spec.fan_out,
                full=lambda seen: len(seen.results) == spec.fan_out,
            ),
            point(
                "neuron",
                "patterns",
                without_targets=lambda seen: (
                    seen.given("neuron") < spec.neurons and not seen.results
                ),
                past_the_table=lambda seen: seen.given("neuron") >= spec.neurons,
            ),
            parameter_point("fixed", spec.table is not None, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        neurons, fan_out = rng.randint(1, 20), rng.randint(1, 6)
        bits = {"chip_bits": rng.randint(0, 8), "core_bits": rng.randint(1, 14)}
        bits["axon_bits"] = rng.randint(1, 8)
        table = _draw_table(rng, sum(bits.values()), [1, *draw_spikes(rng, neurons * fan_out - 1)])
        return {**bits, "neurons": neurons, "fan_out": fan_out, "table": rng.choice((None, table))}

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec, loads = self.spec, []
        fired = Batch({"neuron": take(arrays, "neurons", ("N",), range(spec.neurons))})
        if not spec.table:
            table = take(arrays, "table", (spec.neurons, spec.fan_out), spec.row.values)
            loads.append(Batch({"targets": table}, spec.neurons, TABLE_IN))
        return [*loads, fired]

    def to_arrays(self, columns: Columns) -> Arrays:
        return {"targets": event_array(columns[DATA_OUT])}
