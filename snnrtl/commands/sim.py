from argparse import Namespace
from itertools import chain

from snnrtl.commands.shared import Result, program, say, selected_blocks, selection
from snnrtl.errors import InputError
from snnrtl.flows.benches.simulate import Outcome, Simulation, simulate
from snnrtl.flows.benches.user_rtl import find_user_rtl
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.design import Design
from snnrtl.flows.selection import is_folder, select_design
from snnrtl.flows.system.process import in_parallel
from snnrtl.tb.common.traffic import list_tests


def execute(arguments: Namespace) -> Result:
    designs = _designs(arguments)
    rtl = None
    if arguments.rtl:
        rtl = find_user_rtl(
            arguments.rtl, designs[0].module, arguments.top, arguments.patience, arguments.include
        )
    elif arguments.top or arguments.include or arguments.patience is not None:
        raise InputError("--top, -I and --patience describe your own design; give --rtl too")
    waves = arguments.waves or arguments.view
    jobs = [
        Simulation(design, arguments.seed, tests, waves, arguments.simulator, rtl)
        for design, tests in _with_tests(designs, arguments.tests)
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
    is_single = arguments.parameters or arguments.config or arguments.view or arguments.rtl
    if is_single or is_folder(arguments.block):
        if arguments.block is None:
            raise InputError(f"name one block; allowed: {', '.join(BLOCKS)}")
        return [select_design(*selection(arguments))]
    blocks = selected_blocks(arguments)
    count = 1 if arguments.waves else None
    return [block.design(config) for block in blocks for config in block.configs[:count]]


def _with_tests(designs: list[Design], wanted: list[str]) -> list[tuple[Design, list[str]]]:
    """Not every design has every test; one that has none of those wanted is left out."""
    if not wanted:
        return [(design, []) for design in designs]
    offered = [list_tests(design.bench()) for design in designs]
    known = dict.fromkeys(chain(*offered))
    for test in wanted:
        if test not in known:
            raise InputError(f"unknown test {test!r}; allowed: {', '.join(known)}")
    chosen = [[test for test in tests if test in wanted] for tests in offered]
    return [(design, tests) for design, tests in zip(designs, chosen, strict=True) if tests]


def _describe(outcome: Outcome) -> str:
    simulation = outcome.simulation
    title = f"{simulation.design.block.name:18} {simulation.label:20}"
    if outcome.passed:
        lines = [
            f"PASS {title} {len(outcome.tallies):2} tests {outcome.transactions:7,} transactions "
            f"{outcome.beats:7,} beats"
        ]
    else:
        lines = [f"FAIL {title.rstrip()}", outcome.report(program())]
    remarks = (simulation.design.bench().caveat, *(tally.remark for tally in outcome.tallies))
    lines += [f"  note:     {remark}" for remark in remarks if remark]
    if outcome.waves:
        lines.append(outcome.waves.hint)
    return "\n".join(lines)


def _record(outcome: Outcome) -> Result:
    return {
        "block": outcome.simulation.design.block.name,
        "configuration": outcome.simulation.label,
        "tests": [tally.test for tally in outcome.tallies],
        "failure": outcome.report(program()) if outcome.failure else None,
        "waves": str(outcome.waves.dump) if outcome.waves else None,
    }
