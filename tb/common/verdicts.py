"""What a bench inside the simulator and the flow outside it agree on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

REQUEST_FILE = "request.json"
TRACE_FILE = "trace.json"
TALLY_FILE = "tally.jsonl"
HEARTBEAT = "snnrtl: alive"
PERIOD_NS = 10
PATIENCE_CYCLES = 2000


class Request(NamedTuple):
    bench: str
    settings: Mapping[str, str]
    seeds: Sequence[int] = ()
    tests: Sequence[str] = ()
    foreign: bool = False  # a user's RTL, which need not have our timing
    patience: int = PATIENCE_CYCLES
    coverage: bool = False
    labels: Sequence[str] = ()


def cocotb_name(test: str, seed: int, request: Request) -> str:
    return test if len(request.seeds) == 1 else f"{test}_seed{seed}"


class Tally(NamedTuple):
    """Written by a test that ran to its end."""

    test: str
    seed: int
    transactions: int
    beats: int
    cycles: int
    seconds: float
    remark: str | None
    samples: Sequence[Sequence[str]]  # each the bins that one transaction hit
