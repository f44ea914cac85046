from argparse import Namespace

from snnrtl.commands.shared import Result, program, say, selected_design
from snnrtl.errors import InputError
from snnrtl.flows.catalog import BLOCKS, Design, find_block
from snnrtl.flows.process import in_parallel
from snnrtl.flows.simulate import Outcome, Simulation, simulate


def execute(arguments: Namespace) -> Result:
    waves = arguments.waves or arguments.view
    jobs = [
        Simulation(each, arguments.seed, arguments.tests, waves) for each in _designs(arguments)
    ]
    outcomes = []
    for outcome in in_parallel(simulate, jobs):
        outcomes.append(outcome)
        say(arguments, _describe(outcome))
    failed = sum(not outcome.passed for outcome in outcomes)
    transactions = sum(outcome.transactions for outcome in outcomes)
    say(
        arguments,
        f"{len(outcomes) - failed} passed, {failed} failed; "
        f"{transactions:,} transactions checked with seed {arguments.seed}",
    )
    if arguments.view and outcomes[0].waves:
        outcomes[0].waves.view()
    return {
        "passed": not failed,
        "failures": failed,
        "transactions": transactions,
        "runs": [_record(outcome) for outcome in outcomes],
    }


def _designs(arguments: Namespace) -> list[Design]:
    """Every named configuration, unless the arguments single one out."""
    single = arguments.parameters or arguments.config or arguments.view
    if arguments.block is None:
        if single:
            raise InputError(f"name one block; allowed: {', '.join(BLOCKS)}")
        blocks = list(BLOCKS.values())
    elif single:
        return [selected_design(arguments)]
    else:
        blocks = [find_block(arguments.block)]
    count = 1 if arguments.waves else None
    return [block.design(config) for block in blocks for config in block.configs[:count]]


def _describe(outcome: Outcome) -> str:
    simulation = outcome.simulation
    title = f"{simulation.design.block.name:16} {simulation.label:20}"
    if outcome.passed:
        lines = [
            f"PASS {title} {len(outcome.tallies):2} tests {outcome.transactions:7,} transactions "
            f"{outcome.beats:7,} beats"
        ]
    else:
        lines = [f"FAIL {title.rstrip()}", outcome.report(program())]
    if outcome.waves:
        lines.append(outcome.waves.hint)
    return "\n".join(lines)


def _record(outcome: Outcome) -> Result:
    return {
        "block": outcome.simulation.design.block.name,
        "configuration": outcome.simulation.label,
        "tests": [tally._asdict() for tally in outcome.tallies],
        "failure": outcome.report(program()) if outcome.failure else None,
        "waves": str(outcome.waves.dump) if outcome.waves else None,
    }
