"""The tests that every block gets."""

from collections.abc import Iterator
from itertools import chain

import cocotb

from snnrtl.spec.ports import DATA_IN
from snnrtl.tb.common.bench import Transaction
from snnrtl.tb.common.environment import Environment
from snnrtl.tb.common.plan import CORNER, Seen
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.traffic import CROSSES

RANDOM_CYCLES = 400
RESETS = 12
LONGEST_RUN_UP = 1500


async def run_test(name: str, env: Environment) -> str | None:
    """Returns a remark for the user, if there is one."""
    remark = None
    await env.reset()
    if name in CROSSES:
        env.set_pace(*CROSSES[name])
        await env.race(draw_traffic(env, RANDOM_CYCLES))
    elif name == "throughput":
        remark = await throughput(env)
    elif name == "corner_crosses":
        await corner_crosses(env)
    elif name.startswith("reset_"):
        await reset_in_traffic(env, stalled=name.endswith("stalled"))
    else:
        await env.send(env.bench.directed()[name](env.rng))
    await env.finish()
    return remark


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


async def throughput(env: Environment) -> str | None:
    """With nothing stalled, each transaction must start as soon as the one before allows."""
    drawn = draw_traffic(env, RANDOM_CYCLES) + draw_traffic(env, 1)
    settings = [item for item in drawn if item.port != DATA_IN]
    data = [item for item in drawn if item.port == DATA_IN]
    await env.send([*settings[:1], *data])
    starts = env.scoreboard.start_cycles
    spent, allowed = starts[-1] - starts[0], sum(map(env.bench.cycles, data[:-1]))
    if spent <= allowed:
        return None
    finding = (
        f"{len(data) - 1} transactions took {spent} cycles; snnrtl's own block promises {allowed}"
    )
    if not env.foreign:
        raise BenchFailure(f"too slow: {finding}")
    return finding


def _run_ups(env: Environment) -> Iterator[int]:
    """Cycles before each reset: up to a load and two transactions, to meet every phase."""
    longest = min(LONGEST_RUN_UP, 8 + 2 * sum(map(env.bench.cycles, draw_traffic(env, 1))))
    resets = max(3, min(RESETS, 2 * LONGEST_RUN_UP // longest))
    return (env.rng.randint(1 + n * longest // resets, longest) for n in range(resets))


async def reset_in_traffic(env: Environment, stalled: bool) -> None:
    """One cycle of reset must drop all that is in flight, and leave a block that works."""
    env.set_pace("steady", "jittery")
    for cycles in _run_ups(env):
        env.block_sinks(stalled)
        sending = cocotb.start_soon(env.race(draw_traffic(env, cycles + 1)))
        await env.clocking.sleep(cycles)
        await env.reset()
        await sending
    env.block_sinks(False)
    env.set_pace("steady", "steady")
    await env.race(draw_traffic(env, RANDOM_CYCLES // 4))


def _corner_cases(env: Environment) -> Iterator[list[Transaction]]:
    """For each corner of the plan, a directed transaction that hits it, after its setting."""
    bench, setting = env.bench, []
    wanted = next(dict(point.bins) for point in bench.plan() if point.name == CORNER)
    for item in chain(bench.corners(env.rng), bench.examples(env.rng)):
        if item.port != DATA_IN:
            setting = [item]
            continue
        settings = setting[0].beats[0] if setting else {}
        seen = Seen(item.beats, settings, bench.predict(item.beats, settings))
        hits = [name for name, hit in wanted.items() if hit(seen)]
        if hits and any(seen.outputs.values()):
            yield [*setting, item]
            wanted = {name: hit for name, hit in wanted.items() if name not in hits}
        if not wanted:
            return


async def corner_crosses(env: Environment) -> None:
    """Each corner is dropped by a reset, follows one, and runs in peace; stalled and not."""
    for case in _corner_cases(env):
        for stalled in (False, True):
            for dropped in (True, False, False):
                started = env.scoreboard.predictor.transactions
                env.block_sinks(stalled)
                sending = cocotb.start_soon(env.send(case))
                while not (
                    env.output_is_stalled
                    if stalled
                    else env.scoreboard.predictor.transactions > started
                ):
                    await env.clocking.sleep(1)
                if dropped:
                    await env.reset()
                env.block_sinks(False)
                await sending
                await env.drain()
