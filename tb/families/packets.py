"""Targets and packets as beats and as arrays."""

from collections.abc import Sequence
from random import Random

import numpy as np

from snnrtl.spec.ports import Beat
from snnrtl.spec.shared.packet import Packet, PacketSpec, Target
from snnrtl.tb.common.arrays import Array, Arrays, check_values, request_numbers, take
from snnrtl.tb.common.stimulus import draw

INVALID = -1


def target_beats(targets: Sequence[Target], ends_request: bool = True) -> list[Beat]:
    end = len(targets) - 1 if ends_request else None
    return [{**target._asdict(), "last": int(n == end)} for n, target in enumerate(targets)]


def packet_beat(spec: PacketSpec, packet: Packet, last: bool, noise: Random | None = None) -> Beat:
    """Invalid segments hold zero, or noise."""
    beat = {"chip": packet.chip, "core": packet.core}
    for n in range(spec.targets_per_packet):
        axon = packet.axons[n] if n < len(packet.axons) else None
        if spec.has_valid_bit(n):
            beat[f"valid{n}"] = int(axon is not None)
        if axon is None:
            axon = noise.getrandbits(spec.axon_bits) if noise else 0
        beat[f"axon{n}"] = axon
    return beat | {"last": int(last)}


def packet_beats(spec: PacketSpec, request: Sequence[Packet]) -> list[Beat]:
    return [packet_beat(spec, packet, n == len(request) - 1) for n, packet in enumerate(request)]


def read_packet(spec: PacketSpec, beat: Beat) -> Packet:
    segments = range(spec.targets_per_packet)
    axons = tuple(beat[f"axon{n}"] if beat.get(f"valid{n}", 1) else None for n in segments)
    return Packet(beat["chip"], beat["core"], axons)


def draw_target(rng: Random, spec: PacketSpec) -> Target:
    return Target(*(draw(rng, values, 1)[0] for values in spec.target_ranges))


def draw_packet(rng: Random, spec: PacketSpec, valid: Sequence[int]) -> Packet:
    chip, core, _ = draw_target(rng, spec)
    axons = tuple(
        rng.getrandbits(spec.axon_bits) if is_valid or not spec.has_valid_bit(n) else None
        for n, is_valid in enumerate(valid)
    )
    return Packet(chip, core, axons)


def draw_format(rng: Random) -> dict[str, object]:
    return {
        "targets_per_packet": rng.randint(1, 12),
        "chip_bits": rng.randint(0, 6),
        "core_bits": rng.randint(1, 10),
        "axon_bits": rng.randint(1, 12),
        "format": rng.choice(("full", "compact")),
    }


def clear_invalid_segments(spec: PacketSpec, beat: Beat) -> Beat:
    return packet_beat(spec, read_packet(spec, beat), beat["last"]) if "axon0" in beat else beat


def packet_fields(spec: PacketSpec, arrays: Arrays) -> dict[str, Array]:
    """Of a user's `packets`, which are as `packet_array` gives them."""
    table = take(arrays, "packets", ("P", 2 + spec.targets_per_packet), None)
    for column, name in enumerate(Target._fields):
        check_values(f"the {name} of packets", table[:, column], spec.target_ranges[column])
    fields = {"chip": table[:, 0], "core": table[:, 1]}
    for n, axons in enumerate(table[:, 2:].T):
        check_values(f"axon {n} of packets", axons, range(INVALID, 1 << spec.axon_bits))
        if spec.has_valid_bit(n):
            fields[f"valid{n}"] = axons != INVALID
        fields[f"axon{n}"] = np.maximum(axons, 0)
    return fields


def packet_array(spec: PacketSpec, columns: Arrays) -> Array:
    """A row for each packet: chip, core, and T axons, -1 where invalid."""
    axons = [
        np.where(columns.get(f"valid{n}", 1), columns[f"axon{n}"], INVALID)
        for n in range(spec.targets_per_packet)
    ]
    return np.column_stack([columns["chip"], columns["core"], *axons])


def event_array(columns: Arrays) -> Array:
    """A row for each event: request, chip, core, axon."""
    requests = request_numbers(columns["last"])
    return np.column_stack([requests, *(columns[name] for name in Target._fields)])
