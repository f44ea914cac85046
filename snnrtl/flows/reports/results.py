"""What the last `regress`, `prove` and `mutate` found, and the page that shows all three."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from snnrtl.flows.reports.table import Table
from snnrtl.flows.system.by_products import ByProducts
from snnrtl.flows.system.cache import code_digest
from snnrtl.flows.system.files import BUILD, RESULT, replacing
from snnrtl.flows.system.rendering import render

REPORT = BUILD / "regress" / "report.html"
_COMMANDS = ("regress", "prove", "mutate")
_TESTED = ("tests", "failed", "transactions", "bins hit", "lines and branches")
_MUTATED = ("mutants", "killed", "equivalent", "survived")


def _sources() -> str:
    return code_digest("snnrtl.rtl", "snnrtl.spec", "snnrtl.models", "snnrtl.tb", "snnrtl.flows")


def keep(folder: Path, result: dict[str, Any]) -> dict[str, Any]:
    """Stores a command's result, and brings the report up to date if there is a regression."""
    with FileLock(BUILD / ".report.lock"):
        with replacing(folder / RESULT) as file:
            file.write(json.dumps({**result, "sources": _sources()}, indent=1).encode())
        regression, proofs, mutation = current_results()
        if regression:
            with replacing(REPORT) as file:
                file.write(_page(regression, proofs, mutation).encode())
            ByProducts(REPORT.parent).add(REPORT)
    return result


def _current(path: Path, sources: str) -> Any:
    with suppress(OSError, ValueError, KeyError, TypeError):
        result = json.loads(path.read_text())
        return result if result["sources"] == sources else None
    return None


def current_results() -> list[Any]:
    """None for one that is missing or damaged, or says nothing of the sources as they are now."""
    sources = _sources()
    return [_current(BUILD / command / RESULT, sources) for command in _COMMANDS]


def _tested_cells(tested: Any) -> list[str]:
    if not tested:
        return [""] * len(_TESTED)
    return [
        *(f"{tested[key]:,}" for key in ("tests", "failures", "transactions")),
        f"{round(tested['functional_coverage'] * tested['bins'])} of {tested['bins']}",
        f"{100 * tested['line_coverage']:.1f} %",
    ]


def signoff_table(regression: Any, proofs: Any, mutation: Any) -> Table:
    """A row for each block that any of them covers."""
    proven, mutated = proofs["proofs"] if proofs else [], mutation["blocks"] if mutation else {}
    rows = []
    for name in dict.fromkeys([*regression["blocks"], *mutated, *(p["block"] for p in proven)]):
        held = [not proof["problem"] for proof in proven if proof["block"] == name]
        rows.append(
            [
                name,
                *_tested_cells(regression["blocks"].get(name)),
                f"{sum(held)} of {len(held)}" if held else "",
                *(str(mutated[name][key]) if name in mutated else "" for key in _MUTATED),
            ]
        )
    return Table(("block", *_TESTED, "proofs", *_MUTATED), rows)


def _page(regression: Any, proofs: Any, mutation: Any) -> str:
    return render(
        "regression.html",
        regression=regression,
        proofs=proofs,
        mutation=mutation,
        summary=signoff_table(regression, proofs, mutation),
        weak_rows=[n for n, each in enumerate(regression["blocks"].values()) if each["failures"]],
    )
