"""Where fields lie on the wires. RTL and benches share this, so literal bits pin it down."""

from random import Random

import numpy as np
import pytest
from support import ALL_CONFIGS, design

from snnrtl.tb.common.stimulus import draw
from snnrtl.tb.common.words import pack_words, unpack_words, whole_bytes

SMALL_PACKETS = {"chip_bits": 2, "core_bits": 3, "axon_bits": 4, "targets_per_packet": 2}
PACKET = {"chip": 2, "core": 5, "valid0": 1, "axon0": 9, "valid1": 0, "axon1": 3, "last": 1}


@pytest.mark.parametrize(
    ("block", "settings", "port", "beat", "word"),
    [
        ("integrator", {"inputs": 2, "signed": True}, "s_axis", {"counts": (20, -1)}, 0xFF14),
        ("lut_conv", {}, "m_axis", {"sum": -2, "fired": 1}, 0x1FFE),
        ("aggregator", SMALL_PACKETS, "m_axis", PACKET, 0b1_0011_0_1001_1_10_101),
        (
            "aggregator",
            SMALL_PACKETS | {"format": "compact"},
            "m_axis",
            {name: value for name, value in PACKET.items() if name != "valid0"},
            0b1_0011_0_1001_10_101,
        ),
    ],
)
def test_literal_words(block, settings, port, beat, word):
    layout = design(block, **settings).spec.ports[port]
    assert layout.pack(beat) == word
    assert layout.unpack(word) == beat


@pytest.mark.parametrize(("block", "config"), ALL_CONFIGS)
def test_arrays_pack_as_single_beats_do(block, config):
    rng = Random(1)
    for port in design(block, config).spec.ports.values():
        columns = {
            field.name: np.reshape(
                draw(rng, field.values, 20 * (field.lanes or 1)),
                (20, field.lanes) if field.lanes else 20,
            )
            for field in port.fields
        }
        words = pack_words(port, columns, whole_bytes(port.width))
        for n, word in enumerate(words):
            beat = {name: column[n].tolist() for name, column in columns.items()}
            assert int.from_bytes(word.tobytes()) == port.pack(beat)
        np.testing.assert_equal(unpack_words(port, words), columns)


@pytest.mark.parametrize(("block", "config"), ALL_CONFIGS)
def test_settings_give_back_the_same_spec(block, config):
    spec = design(block, config).spec
    assert type(spec).from_settings(spec.settings()) == spec
