"""Runs in the simulator before cocotb does, to shorten a start that outlasts most benches.

Only the blocks' own benches start this way. They use nothing of what is left out here.
"""

import gc
import sys
from importlib import import_module
from types import ModuleType

from _pytest.outcomes import fail, skip, xfail

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _stand_in(name: str, **members: object) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


def prepare() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # cocotb loads all of pytest for the exceptions of these three, and to rewrite no assertion.
    _stand_in("pytest", raises=fail, skip=skip, xfail=xfail)
    _stand_in("_pytest.assertion", install_importhook=None)
    _stand_in("_pytest.config", Config=None)
    # cocotb-bus loads a network library for the dumps of its own comparison, which ours replaces.
    _stand_in("scapy.utils", hexdiff=None, hexdump=None)
    import_module("snnrtl.tb.common.environment")
    gc.freeze()
