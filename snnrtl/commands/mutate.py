from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from snnrtl.commands.shared import Result, say, selected_blocks
from snnrtl.flows.formal.mutate import FOLDER, LEAST_KILLED, Fate, Graded, Trial, shares
from snnrtl.flows.reports.results import keep
from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.files import fresh_folder
from snnrtl.flows.system.process import in_parallel
from snnrtl.progress import progress_bar
from snnrtl.spec.values import span, whole

MOST_MUTANTS = 5000


def execute(arguments: Namespace) -> Result:
    blocks = selected_blocks(arguments)
    count = whole("--mutants", arguments.mutants, span(1, MOST_MUTANTS))
    seed = whole("--seed", arguments.seed, span(1, 2**31 - 1))
    parts = [share for block in blocks for share in shares(block, count)]
    with fresh_folder(FOLDER) as folder:
        building = in_parallel(lambda part: Trial(*part, seed, folder), parts)
        trials = list(progress_bar(len(parts), "builds", building))
        jobs = [(trial, mutant) for trial in trials for mutant in trial.netlist.mutants]
        grading = in_parallel(lambda job: job[0].grade(job[1]), jobs)
        graded = list(progress_bar(len(jobs), "mutants", grading))
        lines = [f"{each.fate.value:10} {each.mutant}\n{'':10} {each.reason}" for each in graded]
        (folder / "mutants.txt").write_text("\n".join([*lines, ""]))

        scores = {b.name: _score([each for each in graded if each.block == b.name]) for b in blocks}
        survivors = [line for line in lines if line.startswith(Fate.SURVIVED.value)]
        header = ("mutants", *(fate.value for fate in Fate))
        rows = [
            [name, *(str(score[key]) for key in header), f"{score['score']:.1%}"]
            for name, score in scores.items()
        ]
        say(arguments, "\n".join([*survivors, Table(("block", *header, "score"), rows).as_text()]))
        weak = [name for name, score in scores.items() if score["score"] < LEAST_KILLED]
        if weak:
            say(
                arguments,
                f"FAIL: below {LEAST_KILLED:.0%} of the harmful mutants: {', '.join(weak)}",
            )
        say(arguments, f"every mutant: {folder / 'mutants.txt'}")
        result = {"passed": not weak, **_score(graded), "survivors": survivors, "blocks": scores}
        return keep(folder, result)


def _score(graded: Sequence[Graded]) -> Result:
    fates = Counter(each.fate for each in graded)
    harmful = len(graded) - fates[Fate.EQUIVALENT]
    return {
        "mutants": len(graded),
        **{fate.value: fates[fate] for fate in Fate},
        "score": fates[Fate.KILLED] / harmful if harmful else 0.0,
    }
