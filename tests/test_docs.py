"""The docs say what the code does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, examples

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.reports.block_pages import current_files
from snnrtl.flows.reports.datasheet import tables

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_generated_tables_and_diagrams_are_current(block):
    files = current_files(ROOT / "docs", block)
    assert all(path.read_text("utf-8") == text for path, text in files.items()), "run make docs"
    page = files[ROOT / "docs" / "blocks" / f"{block.name}.md"]
    assert all(table.as_markdown() in page for table in tables(block).values())
    assert f"timing/{block.name}.svg" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_python_examples_run():
    for example in examples("docs/python.md", "python"):
        exec(example, {})


@pytest.mark.parametrize(
    ("page", "product"),
    [
        ("commands.md", "out.npz"),
        ("synthesis.md", "build/synth/integrator"),
        ("tutorial.md", "out.npz"),
        ("planning.md", "build/net/network.v"),
        ("mesh.md", "build/mesh/network_chip1.v"),
    ],
)
def test_shell_examples_run(page, product):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    Path("examples").symlink_to(ROOT / "examples")
    for example in examples(f"docs/{page}", "sh"):
        subprocess.run(["sh", "-ec", example], check=True, env={**os.environ, "PATH": path})
    assert Path(product).exists()
