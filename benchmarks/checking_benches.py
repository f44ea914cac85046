"""The two cocotb benches that `checking.py` times, on the same counts and weights."""

import os
import time
from pathlib import Path
from random import Random
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge
from cocotb_bus.drivers import BusDriver
from cocotb_bus.monitors import BusMonitor
from cocotb_bus.scoreboard import Scoreboard

from snnrtl.spec.integrator import IntegratorSpec
from snnrtl.tb.common.bench import Transaction
from snnrtl.tb.common.environment import Environment
from snnrtl.tb.families.loads import load
from snnrtl.tb.integrator import Bench

ARRAYS = np.load(os.environ["INPUT"])
COUNTS, WEIGHTS = ARRAYS["counts"].tolist(), ARRAYS["weights"].tolist()


class StockDriver(BusDriver):
    _signals = ("tvalid", "tready", "tdata")

    async def _driver_send(self, transaction: list[int], sync: bool = True) -> None:
        self.bus.tdata.value = sum((value & 255) << 8 * n for n, value in enumerate(transaction))
        self.bus.tvalid.value = 1
        await RisingEdge(self.clock)
        while not self.bus.tready.value:
            await RisingEdge(self.clock)
        self.bus.tvalid.value = 0


class StockMonitor(BusMonitor):
    _signals = ("tvalid", "tready", "tdata")

    async def _monitor_recv(self) -> None:
        while True:
            await RisingEdge(self.clock)
            if self.bus.tvalid.value and self.bus.tready.value:
                self._recv(self.bus.tdata.value.to_signed())


@cocotb.test()
async def stock(dut: Any) -> None:
    """cocotb-bus as it comes. It checks no stream rule, and does not watch the inputs."""
    start = time.perf_counter()
    Clock(dut.clk, 10, "ns", impl="py").start(start_high=False)
    dut.rst.value = dut.m_axis_tready.value = 1
    dut.s_axis_tvalid.value = dut.s_axis_weights_tvalid.value = 0
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    expected: list[int] = []
    monitor, driver = StockMonitor(dut, "m_axis", dut.clk), StockDriver(dut, "s_axis", dut.clk)
    Scoreboard(dut).add_interface(monitor, expected)
    await StockDriver(dut, "s_axis_weights", dut.clk).send(WEIGHTS)
    for counts in COUNTS:
        expected.append(sum(c * w for c, w in zip(counts, WEIGHTS, strict=True)))
        await driver.send(counts)
    while expected:
        await RisingEdge(dut.clk)
    assert monitor.stats.received_transactions == len(COUNTS)
    Path("seconds").write_text(str(time.perf_counter() - start))


@cocotb.test()
async def ours(dut: Any) -> None:
    start = time.perf_counter()
    env = Environment(dut, Bench(IntegratorSpec()), Random(1), foreign=False)
    await env.reset()
    await env.send(
        [
            load(IntegratorSpec(), WEIGHTS),
            *(Transaction([{"counts": tuple(row)}]) for row in COUNTS),
        ]
    )
    await env.finish()
    assert env.scoreboard.predictor.transactions == len(COUNTS)
    Path("seconds").write_text(str(time.perf_counter() - start))
