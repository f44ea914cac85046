"""Watches the comparisons that the generators make while they build a design, or shifts one.

It rewrites `snnrtl.rtl` as that is imported, so it runs as a program of its own:

    comparisons.py watch         designs from stdin; prints the sides that each comparison met
    comparisons.py shift NAME    as the converter does, with that comparison off by one
"""

import ast
import builtins
import json
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

RTL = Path(__file__).resolve().parents[1] / "rtl"
SHIFTED = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
# Left minus right, on either side of the boundary.
SIDES = {ast.Lt: (-1, 0), ast.GtE: (-1, 0), ast.LtE: (0, 1), ast.Gt: (0, 1)}
needed, met = {}, {}


class Rewriter(ast.NodeTransformer):
    def __init__(self, path, change):
        self.file, self.change, self.function = path.relative_to(RTL), change, ""

    def visit_FunctionDef(self, node):
        """A process compares in hardware, which line coverage and the mutants look after."""
        if any("always" in ast.unparse(each) for each in node.decorator_list):
            return node
        outer, self.function = self.function, node.name
        self.generic_visit(node)
        self.function = outer
        return node

    def visit_If(self, node):
        """A refusal builds nothing."""
        return node if isinstance(node.body[-1], ast.Raise) else self.generic_visit(node)

    def visit_Compare(self, node):
        """A chain becomes its links. No generator's comparison has a side effect."""
        operands = [node.left, *node.comparators]
        links = []
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            link = ast.Compare(left, [operator], [right])
            if type(operator) in (*SIDES, ast.Eq, ast.NotEq):
                link = self.change(f"{self.file} {self.function}: {ast.unparse(link)}", link)
            links.append(link)
        return ast.copy_location(ast.BoolOp(ast.And(), links) if links[1:] else links[0], node)


def rewrite_on_import(change):
    plain = SourceFileLoader.get_code

    def get_code(loader, name):
        path = Path(loader.path).resolve()
        if not path.is_relative_to(RTL):
            return plain(loader, name)
        tree = Rewriter(path, change).visit(ast.parse(path.read_text()))
        return compile(ast.fix_missing_locations(tree), loader.path, "exec")

    SourceFileLoader.get_code = get_code


def watched(name, link):
    sides = SIDES.get(type(link.ops[0]))
    needed[name] = [f"a difference of {n}" for n in sides] if sides else ["equal", "unequal"]
    arguments = [ast.Constant(name), link.left, link.comparators[0]]
    link.left = ast.Call(ast.Name("note_sides", ast.Load()), arguments, [])
    return link


def note_sides(name, left, right):
    met.setdefault(name, set()).add("equal" if left == right else "unequal")
    if isinstance(left, int) and isinstance(right, int) and abs(left - right) < 2:
        met[name].add(f"a difference of {left - right}")
    return left


def watch():
    builtins.note_sides = note_sides
    rewrite_on_import(watched)
    from snnrtl.flows.catalog import BLOCKS
    from snnrtl.flows.conversion import myhdl_speedups
    from snnrtl.flows.conversion.elaborate import instantiate
    from snnrtl.flows.conversion.interface import Interface
    from snnrtl.flows.conversion.naming import blocks_in
    from snnrtl.rtl.parts.module import body_of

    def build_all(top):
        for _, each in blocks_in(top):
            if (body := body_of(each)) and (outside := Interface(each)).key not in built:
                built.add(outside.key)
                build_all(outside.build(body)[0])

    myhdl_speedups.apply()
    each_design, built = [], set()
    for block, settings in json.load(sys.stdin):
        met.clear()
        build_all(instantiate(block, BLOCKS[block].design(settings=settings).spec))
        each_design.append([f"{name}, {side}" for name, sides in met.items() for side in sides])
    every = [f"{name}, {side}" for name, sides in needed.items() for side in sides]
    json.dump({"needed": every, "met": each_design}, sys.stdout)


def shift(chosen):
    def shifted(name, link):
        if name == chosen:
            link.ops = [SHIFTED[type(link.ops[0])]()]
        return link

    rewrite_on_import(shifted)
    runpy.run_module("snnrtl.flows.conversion", run_name="__main__")


if __name__ == "__main__":
    {"watch": watch, "shift": shift}[sys.argv[1]](*sys.argv[2:])
