"""A regression as JUnit XML, as a record and as text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from snnrtl.flows.benches.regress import BlockResult
from snnrtl.flows.benches.simulate import Outcome
from snnrtl.flows.reports.table import Table


def _title(outcome: Outcome, seed: int | None = None) -> str:
    run = outcome.simulation
    seed = run.seed if seed is None else seed
    return f"{run.design.block.name}.{run.label}.{run.simulator}.seed{seed}"


def junit_xml(results: Sequence[BlockResult], program: str) -> bytes:
    root = Element("testsuites", name="snnrtl")
    for result in results:
        name, counts = (
            result.block.name,
            {"tests": str(result.tests), "failures": str(result.failures)},
        )
        suite = SubElement(root, "testsuite", counts, name=name)
        for outcome in result.outcomes:
            for tally in outcome.tallies:
                time = f"{tally.seconds:.3f}"
                SubElement(
                    suite,
                    "testcase",
                    classname=_title(outcome, tally.seed),
                    name=tally.test,
                    time=time,
                )
            if failure := outcome.failure:
                _add_case(suite, _title(outcome), failure.test or "build", outcome.report(program))
        for kind, shortfall in result.shortfalls.items():
            _add_case(suite, name, kind, shortfall)
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _add_case(suite: Element, title: str, name: str, failure: str | None) -> None:
    case = SubElement(suite, "testcase", classname=title, name=name)
    if failure:
        # XML has no way to hold most control characters.
        text = "".join(char for char in failure if char >= " " or char == "\n")
        SubElement(case, "failure", message=text.partition("\n")[0]).text = text


def block_record(result: BlockResult) -> dict[str, Any]:
    passes, transactions = Counter[str](), Counter[str]()
    for tally in (tally for outcome in result.outcomes for tally in outcome.tallies):
        passes[tally.test] += 1
        transactions[tally.test] += tally.transactions
    return {
        "tests": result.tests,
        "failures": result.failures,
        "transactions": transactions.total(),
        "bins": result.functional.total,
        "functional_coverage": result.functional.fraction,
        "line_coverage": result.lines.fraction,
        "by_test": [(test, count, transactions[test]) for test, count in passes.items()],
        "holes": [*result.functional.missed, *result.lines.missed],
        "shortfalls": list(filter(None, result.shortfalls.values())),
    }


def summary(results: Sequence[BlockResult], program: str, every_hole: bool) -> str:
    """Holes in coverage are listed where they fail the run, or everywhere."""
    rows, notes = [], []
    for result in results:
        name, coverages = result.block.name, (result.functional, result.lines)
        numbers = (
            result.tests,
            result.failures,
            sum(outcome.transactions for outcome in result.outcomes),
        )
        shares = (f"{each.hit}/{each.total} {each.fraction:.1%}" for each in coverages)
        rows.append([name, *(f"{number:,}" for number in numbers), *shares])
        notes += [f"FAIL {_title(o)}\n{o.report(program)}" for o in result.outcomes if not o.passed]
        for (kind, shortfall), coverage in zip(result.shortfalls.items(), coverages, strict=True):
            if shortfall or (every_hole and coverage.missed):
                title = f"FAIL {name}: {shortfall}" if shortfall else f"{name}: holes in {kind}"
                notes.append("\n  ".join([title, *coverage.missed]))
    header = ("block", "tests", "failures", "transactions", "bins", "lines and branches")
    return "\n\n".join([*notes, Table(header, rows).as_text()])
