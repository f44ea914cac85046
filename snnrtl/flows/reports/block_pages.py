"""`make docs`: each block's page, with its tables and its timing diagram, and their index."""

import sys
from pathlib import Path

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.design import Block
from snnrtl.flows.reports.datasheet import tables
from snnrtl.flows.reports.table import Table, with_table
from snnrtl.flows.reports.timing import timing_diagram
from snnrtl.flows.system.process import in_parallel
from snnrtl.flows.system.rendering import render


def current_files(docs: Path, block: Block) -> dict[Path, str]:
    """What is written by hand stays. A block with no page gets one to start from."""
    path, index = docs / "blocks" / f"{block.name}.md", docs / "blocks" / "README.md"
    page = path.read_text("utf-8") if path.exists() else render("block.md", block=block)
    for name, table in tables(block).items():
        page = with_table(page, name, table)
    rows = [(f"[`{each.name}`]({each.name}.md)", each.summary) for each in BLOCKS.values()]
    listing = Table(("block", "what it does"), rows, plain=True)
    return {
        path: page,
        index: with_table(index.read_text("utf-8"), "blocks", listing),
        docs / "images" / "timing" / f"{block.name}.svg": timing_diagram(block.design()),
    }


if __name__ == "__main__":
    chosen = [BLOCKS[name] for name in sys.argv[2:] or BLOCKS]
    for files in list(in_parallel(lambda block: current_files(Path(sys.argv[1]), block), chosen)):
        for file, text in files.items():
            file.write_text(text, "utf-8")
