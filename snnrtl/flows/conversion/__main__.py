"""The converter's own process: only a fresh one gives the same bytes every time."""

import gc

from snnrtl.flows.conversion import myhdl_speedups

myhdl_speedups.apply()  # before any generator is defined

from snnrtl.flows.conversion.elaborate import main  # noqa: E402

main()
gc.freeze()  # or Python would sweep the whole design once more as it ends
