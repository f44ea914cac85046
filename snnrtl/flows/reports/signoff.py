"""Rewrites the sign-off table of a page from the last `regress`, `prove` and `mutate`."""

import sys
from pathlib import Path

from snnrtl.flows.reports.results import current_results, signoff_table
from snnrtl.flows.reports.table import with_table

if __name__ == "__main__":
    page, results = Path(sys.argv[1]), current_results()
    if not all(results):
        sys.exit("regress, prove and mutate must all have run on the sources as they are now")
    table = signoff_table(*results)
    page.write_text(with_table(page.read_text("utf-8"), "sign-off", table), "utf-8")
