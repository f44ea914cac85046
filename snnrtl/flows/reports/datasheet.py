"""A block's tables, from its spec."""

import re

from snnrtl.flows.design import Block
from snnrtl.flows.reports.table import Table
from snnrtl.spec.base import Spec


def parameter_table(block: Block) -> Table:
    rows = [
        (name, "" if default is None else rule.text(default), rule.allowed, meaning)
        for name, default, rule, meaning, _ in block.spec_type.parameters()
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
