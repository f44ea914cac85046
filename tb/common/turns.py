"""Checks that a router's inputs take turns at each output."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from snnrtl.tb.common.predictor import BenchFailure, Expectation

_CYCLES_THROUGH_A_QUEUE = 3


@dataclass
class _Input:
    ways: deque[str] = field(default_factory=deque)  # the output of each flit that it owes
    since: int = 0  # the cycle in which its oldest flit became that
    passed_by: set[str] = field(default_factory=set)


class Turns:
    def __init__(self) -> None:
        self._inputs: dict[str, _Input] = defaultdict(_Input)

    def reset(self) -> None:
        self._inputs.clear()

    def entered(self, port: str, flits: Sequence[Expectation], cycle: int) -> None:
        own = self._inputs[port]
        own.since = own.since if own.ways else cycle
        own.ways.extend(flit.port for flit in flits)

    def left(self, flit: Expectation, cycle: int) -> None:
        """While one input waits for an output, no other may have it twice."""
        port, own = flit.cause.port, self._inputs[flit.cause.port]
        own.ways.popleft()
        own.since, own.passed_by = cycle, set()
        for name, other in self._inputs.items() if flit.place == 0 else ():
            has_waited = cycle - other.since >= _CYCLES_THROUGH_A_QUEUE
            if has_waited and other.ways and other.ways[0] == flit.port:
                if port in other.passed_by:
                    raise BenchFailure(f"{flit.port} served {port} twice while {name} waited")
                other.passed_by.add(port)
