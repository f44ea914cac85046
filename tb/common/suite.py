"""The cocotb tests that every block gets. The flow names the block through the environment."""

import json
import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

import cocotb

from snnrtl.spec.ports import DATA_IN
from snnrtl.tb.common.bench import BlockBench, Transaction
from snnrtl.tb.common.environment import Environment
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.traffic import CROSSES, list_tests
from snnrtl.tb.common.verdicts import REQUEST_VARIABLE, TALLY_FILE, Tally

RANDOM_CYCLES = 400
RESETS = 12
LONGEST_RUN_UP = 1500


def draw_traffic(env: Environment, cycles: int) -> list[Transaction]:
    """Random transactions that keep the block busy for about this long."""
    drawn = []
    for transaction in env.bench.random(env.rng):
        drawn.append(transaction)
        if transaction.port == DATA_IN:
            cycles -= env.bench.cycles(transaction)
            if cycles <= 0:
                break
    return drawn


async def throughput(env: Environment) -> None:
    """With nothing stalled, each transaction must start as soon as the one before allows."""
    drawn = draw_traffic(env, RANDOM_CYCLES) + draw_traffic(env, 1)
    settings = [item for item in drawn if item.port != DATA_IN]
    data = [item for item in drawn if item.port == DATA_IN]
    await env.send([*settings[:1], *data])
    starts = env.scoreboard.start_cycles
    spent, allowed = starts[-1] - starts[0], sum(map(env.bench.cycles, data[:-1]))
    if spent > allowed:
        raise BenchFailure(
            f"too slow: {len(data) - 1} transactions took {spent} cycles, and {allowed} are allowed"
        )


def _run_ups(env: Environment) -> Iterator[int]:
    """Cycles before each reset: up to a load and two transactions, to meet every phase."""
    longest = min(LONGEST_RUN_UP, 8 + 2 * sum(map(env.bench.cycles, draw_traffic(env, 1))))
    resets = max(3, min(RESETS, 2 * LONGEST_RUN_UP // longest))
    return (env.rng.randint(1 + n * longest // resets, longest) for n in range(resets))


async def reset_in_traffic(env: Environment, stalled: bool) -> None:
    """One cycle of reset must drop all that is in flight, and leave a block that works."""
    env.set_pace("steady", "jittery")
    for cycles in _run_ups(env):
        for sink in env.sinks:
            sink.blocked = stalled
        sending = cocotb.start_soon(env.race(draw_traffic(env, cycles + 1)))
        await env.clocking.sleep(cycles)
        await env.reset()
        await sending
    for sink in env.sinks:
        sink.blocked = False
    env.set_pace("steady", "steady")
    await env.race(draw_traffic(env, RANDOM_CYCLES // 4))


async def run_test(name: str, env: Environment) -> None:
    await env.reset()
    if name in CROSSES:
        env.set_pace(*CROSSES[name])
        await env.race(draw_traffic(env, RANDOM_CYCLES))
    elif name == "throughput":
        await throughput(env)
    elif name.startswith("reset_"):
        await reset_in_traffic(env, stalled=name.endswith("stalled"))
    else:
        await env.send(env.bench.directed()[name](env.rng))
    await env.finish()


def _register(bench: BlockBench[Any], name: str, seed: int) -> None:
    @cocotb.test(name=name)
    async def test(dut: Any) -> None:
        env = Environment(dut, bench, Random(f"{seed} {name}"))
        await run_test(name, env)
        board = env.scoreboard
        tally = Tally(name, board.predictor.transactions, board.beats_checked, env.clocking.cycle)
        with Path(TALLY_FILE).open("a") as file:
            print(json.dumps(tally), file=file)

    globals()[f"test_{name}"] = test


def _register_requested() -> None:
    request = json.loads(os.environ[REQUEST_VARIABLE])
    bench_type = import_module(request["bench"]).Bench
    bench = bench_type(bench_type.spec_type.from_settings(request["settings"]))
    for name in list_tests(bench):
        if name in request["tests"]:
            _register(bench, name, request["seed"])


_register_requested()
