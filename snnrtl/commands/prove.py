from argparse import Namespace
from functools import partial

from snnrtl.commands.shared import Result, say, selected_blocks
from snnrtl.flows.formal.prove import FOLDER, PARTS, block_obligations, part_obligations, prove
from snnrtl.flows.reports.results import keep
from snnrtl.flows.system.files import fresh_folder
from snnrtl.flows.system.process import in_parallel


def execute(arguments: Namespace) -> Result:
    blocks = [] if arguments.block == PARTS else selected_blocks(arguments)
    obligations = list(part_obligations()) if arguments.block in (None, PARTS) else []
    obligations += [each for block in blocks for each in block_obligations(block)]
    proofs = []
    with fresh_folder(FOLDER) as folder:
        for obligation, problem in in_parallel(partial(prove, parent=folder), obligations):
            owner, name, depth = obligation.owner, obligation.name, obligation.depth
            scope = f"{depth} cycles" if depth else "for all time"
            verdict = "FAILED" if problem else "PROVEN"
            say(
                arguments,
                f"{verdict} {owner:18} {name} ({scope})" + f"\n  {problem}" * bool(problem),
            )
            proofs.append({"block": owner, "name": name, "depth": depth, "problem": problem})
        failed = sum(bool(proof["problem"]) for proof in proofs)
        say(arguments, f"{len(proofs) - failed} proven, {failed} failed")
        totals = {"proven": len(proofs) - failed, "failed": failed}
        return keep(folder, {"passed": not failed, **totals, "proofs": proofs})
