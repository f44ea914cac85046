"""Runs in the simulator before cocotb does, to shorten a start that outlasts most benches."""

import gc
import sys
from importlib import import_module
from types import ModuleType

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def prepare() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # cocotb-bus loads a network library for the hex dumps of its own comparison, which ours
    # replaces. A call would fail the test.
    sys.modules["scapy.utils"] = unused = ModuleType("scapy.utils")
    vars(unused).update(hexdiff=None, hexdump=None)
    import_module("snnrtl.tb.common.environment")
    gc.freeze()
