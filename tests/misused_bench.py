"""cocotb tests that use the shared bench wrongly. `test_false_passes.py` runs them."""

from random import Random

import cocotb
import pytest
from cocotb_bus.drivers import BusDriver
from support import design

from snnrtl.spec.ports import Port
from snnrtl.tb.common.drivers import StreamDriver
from snnrtl.tb.common.environment import Environment
from snnrtl.tb.common.monitor import StreamMonitor
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.pool import window


async def started(dut):
    env = Environment(dut, design("pool", "sum").bench(), Random(1), foreign=False)
    await env.reset()
    return env


async def after_one_window(dut):
    env = await started(dut)
    await env.send([window((1, 2, 3, 4))])
    await env.clocking.sleep(10)
    return env


@cocotb.test()
async def used_rightly(dut):
    await (await after_one_window(dut)).finish()


@cocotb.test()
async def leaves_a_result_behind(dut):
    env = await started(dut)
    env.sinks[0].blocked = True
    await env.send([window((1, 2, 3, 4))])
    env.scoreboard.finish()


@cocotb.test()
async def swallows_a_mismatch(dut):
    env = await after_one_window(dut)
    [expected] = env.scoreboard.predictor.accept(window((0, 0, 0, 0)))
    with pytest.raises(BenchFailure):
        env.scoreboard.compare(1, expected, None)
    await env.finish()


@cocotb.test()
async def asks_for_the_result(dut):
    raise (await after_one_window(dut)).scoreboard.result


@cocotb.test()
async def gives_a_compare_function(dut):
    env = await after_one_window(dut)
    env.scoreboard.add_interface(env.monitors[1], compare_fn=lambda beat: False)


@cocotb.test()
async def keeps_the_default_send(dut):
    del StreamDriver._driver_send
    assert StreamDriver._driver_send is BusDriver._driver_send
    await (await after_one_window(dut)).finish()


@cocotb.test()
async def misspells_a_bus(dut):
    env = await started(dut)
    StreamMonitor(dut, Port("m_axsi", env.monitors[1].port.fields), env.clocking)


@cocotb.test()
async def sends_nothing(dut):
    await (await started(dut)).finish()


@cocotb.test(skip=True)
async def is_skipped(dut):
    raise AssertionError
