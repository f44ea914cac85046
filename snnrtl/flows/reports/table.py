"""A table, as text or Markdown, and its place in a page."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LONGEST_VALUE = 60


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    plain: bool = False  # the first column is words, not code
    note: str = ""

    def as_records(self) -> list[dict[str, str]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def as_markdown(self) -> str:
        rows = [
            [first if self.plain else f"`{first}`", *map(_brief, rest)]
            for first, *rest in self.rows
        ]
        lines = [
            f"| {' | '.join(row)} |" for row in (self.header, ["---"] * len(self.header), *rows)
        ]
        return "\n".join(lines) + f"\n\n<sub>{self.note}</sub>" * bool(self.note)

    def as_text(self) -> str:
        rows = [[cell.upper() for cell in self.header], *([*map(_brief, row)] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _brief(text: str) -> str:
    return re.sub(rf"(\S{{{_LONGEST_VALUE - 24},}}?,)\S{{24,}}", r"\1...", text)


def with_table(page: str, name: str, table: Table) -> str:
    """The table follows a line such as `<!-- generated: ports -->`."""
    before, marker, after = page.partition(f"<!-- generated: {name} -->\n")
    rest = re.sub(r"\A\n(\|.*\n)+(\n<sub>.*\n)?", "", after)
    return f"{before}{marker}\n{table.as_markdown()}\n{rest}" if marker else page
