"""For each named configuration of a network, one sample whose answer was worked out on paper.

A decay of 14/16 rounds to the nearest. Unless its settings say otherwise, a neuron fires above its
threshold, which comes off in the next step. The weights are those of the test pattern.
"""

from collections.abc import Sequence
from typing import NamedTuple

from snnrtl.spec.network import Layers, NetworkSpec
from snnrtl.spec.shared.graph import ByInput
from snnrtl.tb.common.stimulus import alone
from snnrtl.tb.families.layers import Step


class Worked(NamedTuple):
    layers: Sequence[str]  # each a kind, and its settings
    steps: Sequence[Step]
    answer: Sequence[Step]
    sources: ByInput | None = None

    def is_for(self, spec: NetworkSpec) -> bool:
        words = (layer.split() for layer in self.layers)
        own = [(kind, dict(word.split("=") for word in settings)) for kind, *settings in words]
        is_alike = self.sources == spec.sources and len(own) == len(spec.layers)
        return is_alike and Layers().accept("layers", own, self.sources or ()) == spec.layers


_THIRDS = [[int(n % 3 == step) for n in range(36)] for step in (0, 0, 1)]
WORKED = (
    # Sums:       22, 0, -10, -10;   -9, 18, -9, 7;    zeros.
    # Potentials: 29, 5, 17, 3;      11, 27, 21, 23;   17, 9, 33, 13.
    Worked(
        [
            "dense_layer inputs=8 outputs=4 weight_bits=5",
            "neuron_layer neurons=4 threshold=12,20 bias=7,5,27,13",
        ],
        [[0, 0, 1, 0, 0, 1, 0, 0], [0, 0, 0, 0, 1, 0, 1, 0], [0] * 8],
        [[1, 0, 1, 0], [0, 1, 1, 1], [1, 0, 1, 0]],
    ),
    # The pixel gives channel 0 a 5 and channel 1 a 7 and a 4, all in the pool's first window.
    # That window counts 0, 2 and then 1, 2, so the sums are 10, -16, 0 and then 2, -16, -3.
    # Potentials: 16, -10, 6; and with -4, 2, 2 fed back: 9, -17, 10.
    Worked(
        [
            "conv_layer height=4 width=4 channels=1 kernel=2 padding=1x0 weight_bits=4",
            "neuron_layer neurons=30 threshold=5,3 state_bits=6",
            "pool_layer height=5 width=3 channels=2 stride=2x1",
            "dense_layer inputs=8 input_lanes=4 outputs=3 weight_bits=4",
            "recurrent_layer neurons=3 threshold=9 bias=6 weight_bits=3",
        ],
        [alone(16, 1, 1)] * 2,
        [[1, 0, 0], [0, 0, 1]],
    ),
    # Currents:   5, -5, 3, 2;   8, -7, 2, 1.
    # Potentials: 5, -5, 3, 2;   10, -11, 2, 3. The 10 would fire three times.
    Worked(
        [
            "neuron_layer neurons=4 lanes=2 min_input=-5 max_input=5 state_bits=5 synapse_decay=8 "
            "threshold=3 fire=multi reset=soft max_count=2"
        ],
        [[5, -5, 3, 2], [5, -5, 0, 0]],
        [[1, 0, 1, 0], [2, 0, 0, 1]],
    ),
    # A potential of 1 fires, decays to 1 and loses its threshold, so each spike passes as it is.
    Worked(
        ["neuron_layer neurons=36 min_input=0 max_input=1 threshold=1 fire=at"], _THIRDS, _THIRDS
    ),
    # Sums:       12, -10, 14, 4;   4, 8, 0, 12.
    # Potentials: 15, -7, 17, 7;    10, 5, 3, 16. The 17 would fire four times, and is emptied.
    Worked(
        [
            "dense_layer inputs=3 input_lanes=3 outputs=4 weight_bits=4 max_input=2",
            "neuron_layer neurons=4 threshold=4,6 bias=3 fire=multi reset=soft max_count=3",
        ],
        [[0, 2, 1], [0, 0, 2]],
        [[3, 0, 3, 1], [2, 0, 0, 2]],
    ),
    # The convolution gives 1, -1, 3, 2, 1, 0, 0, 2, so the sums are 5, -2, 9, 7, 2, 0, 0, 7.
    # Those are the first potentials, and the second are 9, -4, 11, 7, 4, 0, 0, 7.
    # The pool counts each step's spikes, and those of the step before: 3, 0 and then 4, 3.
    Worked(
        [
            "repeat_layer size=8 steps=2",
            "conv_layer height=4 width=2 channels=1 kernels=1 kernel=3x1 padding=1x0 "
            "weights=1,2,-1",
            "scale_layer size=8 factors=3",
            "join_layer shifts=1,0",
            "neuron_layer neurons=8 threshold=6",
            "delay_layer size=8 delays=1",
            "join_layer mode=concat pixels=8 lanes=2",
            "global_pool_layer pixels=8 channels=2 lanes=2",
            "readout_layer size=2 stop=2",
        ],
        [[1, 0, 1, 1, 0, 0, 0, 1]],
        [[7, 3]],
        ((-1,), (0,), (0,), (1, 2), (3,), (4,), (4, 5), (6,), (7,)),
    ),
    # The last neuron fires when both others do, so in the first step; it takes 4 and 1 from their
    # next input. Their potentials: 3, 3;   0, 3;   3, 1. The third input is only passed on.
    Worked(
        [
            "slice_layer size=3 outputs=2 max_input=3",
            "feedback_layer size=1 max_input=3",
            "dense_layer inputs=1 input_lanes=1 outputs=2 weights=-4,-1",
            "join_layer",
            "neuron_layer neurons=2 threshold=2",
            "dense_layer inputs=2 input_lanes=2 outputs=1 weights=1,1",
            "neuron_layer neurons=1 threshold=1 decay=0 reset=none",
            "slice_layer size=3 start=2 outputs=1",
            "join_layer mode=concat",
        ],
        [[3, 3, 2], [3, 3, 0], [3, 0, 1]],
        [[1, 1, 2], [0, 1, 0], [1, 0, 1]],
        ((-1,), (6,), (1,), (0, 2), (3,), (4,), (5,), (-1,), (4, 7)),
    ),
    # Sums and potentials: 2, 0, -2, 3, -2, 3, 0, 3. So the pool counts 0, 3, which doubles to 0, 6.
    # Nothing leaks or fires in the empty step. Then the first neuron reaches 4, which gives 2, 0.
    Worked(
        [
            "event_conv_layer height=2 width=3 channels=1 kernel=1x2 weights=2,-2,0,3",
            "event_neuron_layer neurons=8 lanes=2 threshold=2 reset=soft decay=16 state_bits=5",
            "event_pool_layer height=2 width=2 channels=2 lanes=2",
            "scale_layer size=2 factors=2",
            "event_dense_layer inputs=2 outputs=2 weights=1,-1,2,1",
        ],
        [[1, 0, 1, 0, 1, 1], [0] * 6, alone(6, 0, 1)],
        [[-6, 6], [0, 0], [2, 4]],
    ),
    # Channel 1 has 300 in the first pixel and 2 in the last; channel 12 has 7 in the second.
    Worked(
        ["event_pool_layer height=2 width=2 channels=13 max_input=300"],
        [[{1: 300, 25: 7, 40: 2}.get(n, 0) for n in range(52)]],
        [[0, 302, *[0] * 10, 7]],
    ),
)
