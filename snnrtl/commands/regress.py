from argparse import Namespace

from snnrtl.commands.shared import Result, program, say, selected_blocks
from snnrtl.flows.benches.coverage import export_functional_coverage, merged
from snnrtl.flows.benches.regress import FOLDER, regress
from snnrtl.flows.reports.regress_report import block_record, junit_xml, summary
from snnrtl.flows.reports.results import REPORT, keep
from snnrtl.flows.simulators import find_simulator
from snnrtl.flows.system.files import fresh_folder
from snnrtl.spec.values import span, whole

MOST_SEEDS = 10_000


def execute(arguments: Namespace) -> Result:
    blocks, count = (
        selected_blocks(arguments),
        whole("--seeds", arguments.seeds, span(1, MOST_SEEDS)),
    )
    find_simulator(arguments.simulator)
    with fresh_folder(FOLDER) as folder:
        results = regress(
            blocks, range(arguments.seed, arguments.seed + count), arguments.simulator
        )
        (folder / "junit.xml").write_bytes(junit_xml(results, program()))
        (folder / "summary.txt").write_text(summary(results, program(), every_hole=True) + "\n")
        export_functional_coverage(folder / "coverage.xml")
        tests, failures = sum(r.tests for r in results), sum(r.failures for r in results)
        say(arguments, summary(results, program(), every_hole=False))
        say(arguments, f"\n{tests - failures} passed, {failures} failed\nreport: {REPORT}")
        return keep(
            folder,
            {
                "passed": not failures,
                "seeds": count,
                "tests": tests,
                "failures": failures,
                "functional_coverage": merged(r.functional for r in results).fraction,
                "line_coverage": merged(r.lines for r in results).fraction,
                "junit": str(folder / "junit.xml"),
                "replays": [o.report(program()) for r in results for o in r.outcomes if o.failure],
                "report": str(REPORT),
                "blocks": {result.block.name: block_record(result) for result in results},
            },
        )
