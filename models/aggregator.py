"""Packet aggregation: the targets of one request that lie on one core share packets."""

from collections.abc import Iterable

from snnrtl.spec.aggregator import AggregatorSpec
from snnrtl.spec.shared.packet import Packet
from snnrtl.spec.values import span, whole


def aggregate(
    spec: AggregatorSpec, targets: Iterable[tuple[int, int, int]], limit: int | None = None
) -> list[Packet]:
    """The packets for one request of (chip, core, axon) targets, in the order that they open.

    A target joins its core's latest packet if that has room and is among the last `capacity`
    packets opened. Otherwise it opens a new one. `limit` lowers `targets_per_packet`.
    """
    most = spec.targets_per_packet
    if limit is not None:
        most = whole("limit", limit, span(1, most))
    opened: list[tuple[int, int, list[int]]] = []
    latest: dict[tuple[int, int], int] = {}
    for target in targets:
        chip, core, axon = spec.checked_target(target)
        place = latest.get((chip, core))
        if place is None or len(opened) - place > spec.capacity or len(opened[place][2]) == most:
            place = latest[chip, core] = len(opened)
            opened.append((chip, core, []))
        opened[place][2].append(axon)
    return [Packet(chip, core, tuple(axons)) for chip, core, axons in opened]
