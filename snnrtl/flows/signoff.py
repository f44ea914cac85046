"""Rewrites the sign-off table of a page from the last full `regress`, `prove` and `mutate`."""

import json
import sys
from pathlib import Path
from typing import Any

from snnrtl.flows import mutate, prove, regress
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.datasheet import Table, with_table

_HEADER = (
    *("block", "tests", "failed", "transactions", "bins hit", "lines and branches", "proofs"),
    *("mutants", "killed", "equivalent", "survived"),
)


def _proven(proofs: Any, owner: str) -> str:
    own = [proof for proof in proofs["proofs"] if proof["block"] == owner]
    return f"{sum(not proof['problem'] for proof in own)} of {len(own)}"


def signoff_table(regression: Any, proofs: Any, mutation: Any) -> Table:
    rows = []
    for name in BLOCKS:
        tested, mutated = regression["blocks"][name], mutation["blocks"][name]
        rows.append(
            [
                name,
                *(f"{tested[key]:,}" for key in ("tests", "failures", "transactions")),
                f"{round(tested['functional_coverage'] * tested['bins'])} of {tested['bins']}",
                f"{100 * tested['line_coverage']:.1f} %",
                _proven(proofs, name),
                *(str(mutated[key]) for key in _HEADER[-4:]),
            ]
        )
    rows.append(
        [
            prove.PARTS,
            *(_proven(proofs, prove.PARTS) if key == "proofs" else "" for key in _HEADER[1:]),
        ]
    )
    return Table(_HEADER, rows)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    results = [json.loads((f.FOLDER / "result.json").read_text()) for f in (regress, prove, mutate)]
    table = signoff_table(*results)
    page.write_text(with_table(page.read_text("utf-8"), "sign-off", table), "utf-8")
