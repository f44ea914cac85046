"""Each piece of RTL says what it is for."""

import ast
from pathlib import Path

RTL = Path(__file__).parent.parent / "rtl"


def silent_generators(source):
    return [
        node.name
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef)
        and {"block", "module"} & set(map(ast.unparse, node.decorator_list))
        and not ast.get_docstring(node)
    ]


def test_every_generator_has_a_docstring():
    found = {str(p.relative_to(RTL)): silent_generators(p.read_text()) for p in RTL.rglob("*.py")}
    assert "network.py" in found
    assert {path: names for path, names in found.items() if names} == {}


def test_a_generator_without_one_is_found():
    source = "@block\ndef a(): pass\n@module\ndef b(): pass\n@block\ndef c(): 'Adds.'"
    assert silent_generators(source) == ["a", "b"]
