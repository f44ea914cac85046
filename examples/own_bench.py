"""snnrtl's drivers, scoreboard and models in your own cocotb test, with cocotb's own runner.

Run it as a program. It needs `iverilog` on PATH.
"""

import sys
from pathlib import Path
from random import Random
from typing import Any

import cocotb
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from snnrtl.spec.integrator import IntegratorSpec
from snnrtl.tb.common.bench import Transaction
from snnrtl.tb.common.environment import Environment
from snnrtl.tb.integrator import Bench


@cocotb.test()
async def ramps(dut: Any) -> None:
    env = Environment(dut, Bench(IntegratorSpec()), Random(1))
    await env.reset()
    env.set_pace(source="steady", sink="jittery")
    await env.send([Transaction([{"weights": range(-8, 8)}], port="s_axis_weights")])
    await env.send(Transaction([{"counts": range(n, n + 16)}]) for n in range(240))
    await env.finish()


if __name__ == "__main__":
    runner, top = get_runner("icarus"), "dot_product"
    source = Path(__file__).parent / "own_rtl" / f"{top}.sv"
    folder = Path("build", "own_bench")
    runner.build(
        sources=[source], hdl_toplevel=top, build_dir=folder, timescale=("1ns", "1ps"), always=True
    )
    # The runner itself exits with 0 after a failed test.
    tests, failures = get_results(runner.test(Path(__file__).stem, top))
    sys.exit(0 if tests and not failures else 1)
