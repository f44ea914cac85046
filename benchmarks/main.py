"""Measures, and rewrites the tables and the plot of docs/benchmarks.md."""

import argparse
import re
import secrets
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from engines import ROWS

from snnrtl.errors import SnnrtlError
from snnrtl.flows.reports.table import Table, with_table
from snnrtl.flows.system.files import replacing

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
# Each is a module whose `tables` yields its tables by name.
PARTS = (
    *("lookup", "integration", "aggregation", "blocks", "scaling", "checking", "speed"),
    *("networks", "estimates", "meshes", "engines", "techniques", "compiling"),
    *("peer", "frameworks"),
)


def write(name: str, table: Table, keeps_other_rows: bool) -> None:
    print(f"{name}\n{table.as_text()}\n", flush=True)
    page = PAGE.read_text("utf-8")
    if keeps_other_rows and table.plain:
        rows = {row[0]: row for row in (*rows_in(page, name), *table.rows)}
        table = table._replace(rows=list(rows.values()))
    with replacing(PAGE) as file:
        file.write(with_table(page, name, table).encode())


def rows_in(page: str, name: str) -> list[list[str]]:
    found = re.search(rf"<!-- generated: {name} -->\n\n((?:\|.*\n)+)", page)
    return [line[2:-2].split(" | ") for line in found[1].splitlines()[2:]] if found else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=PARTS, help="one part; by default all but peer and frameworks"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default new")
    parser.add_argument("--row", choices=ROWS, help="one row of the part `engines`")
    arguments = parser.parse_args()
    only, row = ("engines", [arguments.row]) if arguments.row else (arguments.only, [])
    for part in [only] if only else PARTS[:-2]:
        rng = np.random.default_rng([abs(arguments.seed), PARTS.index(part)])
        for name, table in import_module(part).tables(rng, *row):
            note = table.note or f"Seed {arguments.seed}."
            write(name, table._replace(note=note), keeps_other_rows=part == "engines")


if __name__ == "__main__":
    try:
        main()
    except SnnrtlError as error:
        sys.exit(f"make bench: {error}")
