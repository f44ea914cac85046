"""The models against the worked examples, and against what must hold of any right answer."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snnrtl import InputError
from snnrtl.models.aggregator import aggregate
from snnrtl.models.deaggregator import deaggregate
from snnrtl.models.encoder import encode
from snnrtl.models.integrator import integrate
from snnrtl.models.line_buffer import windows
from snnrtl.models.lut_conv import convolve
from snnrtl.models.pipeline import fan_out
from snnrtl.models.pool import pool
from snnrtl.spec.aggregator import AggregatorSpec
from snnrtl.spec.encoder import EncoderSpec
from snnrtl.spec.integrator import IntegratorSpec
from snnrtl.spec.line_buffer import LineBufferSpec
from snnrtl.spec.lut_conv import LutConvSpec
from snnrtl.spec.pipeline import PipelineSpec
from snnrtl.spec.pool import PoolSpec
from snnrtl.spec.shared.packet import Packet

TARGETS = st.tuples(st.integers(0, 2), st.integers(0, 7), st.integers(0, 3))


def test_the_count_code():
    spec = EncoderSpec()
    assert f"{encode(spec, [1] * 20 + [0] * 235).spikes:08b}" == "00010100"
    assert encode(spec, [1] * 255) == (0b11111111, False)
    assert encode(spec, [1] * 256) == (255, True)
    assert [EncoderSpec(max_count=m).count_bits for m in (1, 255, 256, 300, 1023)] == [
        1,
        8,
        9,
        9,
        10,
    ]


def test_pool_ties_go_to_the_lowest_input():
    assert pool(PoolSpec(), (3, 9, 9, 1)) == (9, 1)
    assert pool(PoolSpec(mode="sum", signed=True), (-128, 9, 9, 1)).value == -109


def test_the_comparator_fires_on_equality():
    spec = LutConvSpec(weights=(5, -1), threshold=4)
    assert [convolve(spec, s) for s in ((1, 1), (0, 1))] == [(4, True), (-1, False)]


def test_narrow_numpy_types_do_not_wrap():
    counts, weights = np.full(16, 255, np.uint8), np.full(16, -128, np.int8)
    assert integrate(IntegratorSpec(), counts, weights) == -16 * 255 * 128


def test_windows_with_stride_and_padding():
    raster = LineBufferSpec(height=2, width=3, kernel=2, stride=2, padding=1).raster
    assert list(windows(raster, ["abc", "def"], ".")) == list(
        map(list, ["...a", "..bc", ".d..", "ef.."])
    )


def test_fan_out_gives_each_tap_of_each_window_its_own_axon():
    spec = PipelineSpec()
    assert list(fan_out(spec, 2, 0, 0)) == [(2, 0, 4), (2, 0, 12), (2, 0, 46), (2, 0, 54)]
    targets = [target for y in range(13) for x in range(13) for target in fan_out(spec, 0, y, x)]
    assert len(set(targets)) == len(targets) == 37 * 37
    assert max(Counter(target.core for target in targets).values()) == 225


@given(st.lists(TARGETS, max_size=16), st.integers(1, 9))
def test_within_capacity_the_packets_are_the_fewest(targets, most):
    packets = aggregate(AggregatorSpec(targets_per_packet=most), targets)
    per_core = Counter(target[:2] for target in targets)
    assert len(packets) == sum(-(-k // most) for k in per_core.values())


@given(st.lists(TARGETS, max_size=80), st.integers(1, 8), st.integers(1, 6))
def test_every_target_arrives_once_however_long_the_request(targets, limit, capacity):
    spec = AggregatorSpec(capacity=capacity)
    packets = aggregate(spec, targets, limit)
    assert all(1 <= len(packet.axons) <= limit for packet in packets)
    assert Counter(t for packet in packets for t in deaggregate(spec, packet)) == Counter(targets)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: integrate(IntegratorSpec(inputs=2), (1, 256), (1, 1)), r"counts\[1\] is 256"),
        (lambda: integrate(IntegratorSpec(inputs=2), (1, 1), (1, 0.5)), r"weights\[1\] is 0.5"),
        (lambda: integrate(IntegratorSpec(inputs=2), (1,), (1, 1)), "has 1 values; it needs 2"),
        (lambda: integrate(IntegratorSpec(inputs=1), 5, (1,)), "counts is 5"),
        (lambda: encode(EncoderSpec(), (0, 2)), r"train\[1\] is 2"),
        (lambda: convolve(LutConvSpec(), [float("nan")] * 9), "is nan"),
        (lambda: aggregate(AggregatorSpec(), [(0, 0, 256)]), "axon is 256"),
        (lambda: aggregate(AggregatorSpec(), [(0, 0, 0)], limit=9), "limit is 9"),
        (lambda: aggregate(AggregatorSpec(), [(0, 1)]), r"a target is \(0, 1\)"),
        (lambda: deaggregate(AggregatorSpec(), Packet(0, 0, (1,) * 9)), "segments is 9"),
    ],
)
def test_models_refuse_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
