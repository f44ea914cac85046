"""Measures, and rewrites the tables and the plot of docs/benchmarks.md."""

import argparse
import secrets
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

from snnrtl.errors import SnnrtlError
from snnrtl.flows.reports.table import Table, with_table
from snnrtl.flows.system.files import replacing

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
# Each is a module whose `tables` yields its tables by name.
PARTS = (
    *("lookup", "integration", "aggregation", "blocks", "scaling", "checking", "speed"),
    *("networks", "compiling", "meshes", "peer", "frameworks"),
)


def write(name: str, table: Table) -> None:
    print(f"{name}\n{table.as_text()}\n", flush=True)
    page = with_table(PAGE.read_text("utf-8"), name, table)
    with replacing(PAGE) as file:
        file.write(page.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=PARTS, help="one part; by default all but peer and frameworks"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default new")
    arguments = parser.parse_args()
    for part in [arguments.only] if arguments.only else PARTS[:-2]:
        rng = np.random.default_rng([abs(arguments.seed), PARTS.index(part)])
        for name, table in import_module(part).tables(rng):
            write(name, table._replace(note=f"Seed {arguments.seed}."))


if __name__ == "__main__":
    try:
        main()
    except SnnrtlError as error:
        sys.exit(f"make bench: {error}")
