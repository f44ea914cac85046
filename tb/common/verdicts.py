"""What a bench inside the simulator and the flow outside it agree on."""

from typing import NamedTuple

REQUEST_VARIABLE = "SNNRTL_BENCH"
TALLY_FILE = "tally.jsonl"
HEARTBEAT = "snnrtl: alive"
PERIOD_NS = 10
PATIENCE_CYCLES = 2000


class Tally(NamedTuple):
    """Written by a test that ran to its end."""

    test: str
    transactions: int
    beats: int
    cycles: int
