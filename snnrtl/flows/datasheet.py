"""A block's tables, from its spec. As a program, it rewrites those in a folder of block pages."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from snnrtl.flows.catalog import BLOCKS, Block
from snnrtl.spec.base import Spec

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


def parameter_table(block: Block) -> Table:
    rows = [
        (name, "" if default is None else rule.text(default), rule.allowed, meaning)
        for name, default, rule, meaning in block.spec_type.parameters()
    ]
    return Table(("parameter", "default", "allowed", "meaning"), rows)


def ports_as_table(spec: Spec) -> Table:
    """Of numbered fields, only the first two and the last."""
    rows = []
    for port in spec.ports.values():
        numbers = [
            int(found[0]) if (found := re.search(r"\d+$", f.name)) else 0 for f in port.fields
        ]
        for field, number in zip(port.fields, numbers, strict=True):
            if number in (0, 1, max(numbers)):
                place = port.place_on_wire(field)
                bits = f"[{place.high}:{place.low}]" * (field.wire != "tlast")
                kind = f"{field.lanes} x " * bool(field.lanes) + f"{'us'[field.signed]}{field.bits}"
                rows.append((f"{port.name}_{field.wire}{bits}", field.name, kind, field.meaning))
    rows += [(name, "", f"u{pin.bits}", pin.meaning) for name, pin in spec.pins.items()]
    return Table(("wire", "field", "type", "meaning"), rows)


def tables(block: Block) -> dict[str, Table]:
    configurations = Table(("configuration", "parameters"), list(block.variants.items()))
    return {
        "parameters": parameter_table(block),
        "ports": ports_as_table(block.design().spec),
        "configurations": configurations,
    }


def with_table(page: str, name: str, table: Table) -> str:
    """The table follows a line such as `<!-- generated: ports -->`."""
    before, marker, after = page.partition(f"<!-- generated: {name} -->\n")
    rest = re.sub(r"\A\n(\|.*\n)+(\n<sub>.*\n)?", "", after)
    return f"{before}{marker}\n{table.as_markdown()}\n{rest}" if marker else page


def with_current_tables(block: Block, page: str) -> str:
    for name, table in tables(block).items():
        page = with_table(page, name, table)
    return page


if __name__ == "__main__":
    for each in BLOCKS.values():
        path = Path(sys.argv[1], f"{each.name}.md")
        path.write_text(with_current_tables(each, path.read_text("utf-8")), "utf-8")
