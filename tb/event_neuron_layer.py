from collections.abc import Iterable
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.event_neuron_layer import CYCLES_BETWEEN_STEPS, EventNeuronLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.tb import neuron_layer
from snnrtl.tb.common.bench import Deadline, Stimulus
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import draw, ends
from snnrtl.tb.families.layers import Step, values_in
from snnrtl.tb.neuron_layer import LONG_RUN, NeuronBench

MOST_PAUSE = 30  # steps
LONG_FADE, MOST_FADING_WORDS = 40, 256
STAGES_BY_ROOM = 3


class Bench(NeuronBench[EventNeuronLayerSpec]):
    spec_type = EventNeuronLayerSpec
    waves: ClassVar = {"visits": ("results_tuser", "results_tvalid", "results_tlast")}

    @property
    def _silence(self) -> Step:
        return [0] * self.spec.neurons

    def corners(self, rng: Random) -> Stimulus:
        """Without input, neurons go on firing for a while."""
        yield from super().corners(rng)
        full = [self.spec.max_input] * self.spec.neurons
        yield self.sample([full] * 3 + [self._silence] * LONG_RUN)

    def patterns(self, rng: Random) -> Stimulus:
        """A neuron that was left out too early meets its threshold wrongly after the pause."""
        yield from super().patterns(rng)
        for pause in (2, 4, MOST_PAUSE):
            yield from self.near_thresholds(rng, 2, pause)

    def deadlines(self, rng: Random) -> Iterable[Deadline]:
        """With nothing restless, an empty step visits one word, however many there are."""
        spec = self.spec
        if not spec.sweeps:
            yield self._fading_deadline(0, LONG_RUN)
        if spec.keeps_room:
            yield self._repeating_deadline(rng)
        is_plain = spec.gives_spikes and not (spec.synapse_decay or spec.adaptation_step)
        fades = len(set(spec.decay)) == 1 and spec.decay[0] <= 1 << spec.decay_bits
        is_quick = spec.input.beats <= MOST_FADING_WORDS and not spec.most_repeats
        if spec.queues_restless and is_plain and fades and is_quick and spec.reset != "subtract":
            yield from (self._fading_deadline(end, LONG_FADE) for end in ends(spec.input_range))

    def _fading_deadline(self, value: int, steps: int) -> Deadline:
        """After one step of input, a word is visited only after a spike, or if it changes."""
        spec, neurons = self.spec, Neurons(self.spec)
        sample = [[value] * spec.neurons, *[self._silence] * steps]
        cycles, has_fired = 0, np.full(spec.neurons, value != 0)
        for step in sample:
            before = neurons.state["potential"]
            fires = neurons.step(np.array(step)) != 0
            is_due = has_fired | (neurons.state["potential"] != before)
            cycles += int(is_due.reshape(-1, spec.lanes).any(axis=1).sum())
            cycles, has_fired = cycles + spec.most_stages + CYCLES_BETWEEN_STEPS, fires
        return Deadline([self.sample(sample)], cycles)

    def _repeating_deadline(self, rng: Random) -> Deadline:
        """A word takes a cycle, and one for each spike of its busiest neuron, or past the cap."""
        spec = self.spec
        steps = [draw(rng, spec.input_range, spec.neurons) for _ in range(3)]
        counts = self.model(np.array([steps]))[DATA_OUT].reshape(-1, spec.lanes).max(axis=1)
        capped = np.count_nonzero(counts == spec.max_count)
        sample = self.sample(steps)
        cycles = len(sample.beats) + counts.sum() + capped + len(steps) * STAGES_BY_ROOM
        return Deadline([sample], int(cycles) + 2)

    def plan(self) -> list[Point]:
        spec = self.spec

        def answers_silence(seen: Seen) -> bool:
            """The sample's last step is empty, and gives something all the same."""
            *earlier, last = seen.results
            lasts = [n for n, beat in enumerate(earlier) if beat["number"] == spec.input.beats - 1]
            given = values_in([*earlier[max(lasts, default=-1) + 1 :], last])
            return any(given) and not any(self.steps_of(seen.beats)[-1])

        visits = "all" if spec.sweeps else "restless" if spec.queues_restless else "touched"
        return [
            *super().plan(),
            point("no_input", "corners", output=answers_silence),
            parameter_point("keeps_room", spec.keeps_room, False, True),
            parameter_point("visits", visits, "touched", "restless", "all"),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        """Most can come to rest."""
        drawn = neuron_layer.Bench.draw_settings(rng)
        return drawn | ({"bias": (0,), "rest": (0,)} if rng.random() < 0.8 else {})
