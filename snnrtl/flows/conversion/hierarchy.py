"""A design as Verilog modules: the top, and one for each set of equal calls of a `module`.

The top is called `top`, and the others `top__` and their generator's name.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from inspect import cleandoc
from typing import NamedTuple

from myhdl import Constant
from myhdl._extractHierarchy import _UserVerilogCode

from snnrtl.errors import CheckError
from snnrtl.flows.conversion.interface import Interface
from snnrtl.flows.conversion.naming import WireNames, blocks_in, unused_name, wires_of
from snnrtl.flows.conversion.one_module import convert_module
from snnrtl.rtl.parts.instance import files_of, joined, note_uses
from snnrtl.rtl.parts.module import body_of, opened
from snnrtl.rtl.parts.signals import Instance, Wire, is_signed

_MANY_A_FILE = "/* verilator lint_off DECLFILENAME */\n"
_LONGEST_INSTANCE_LINE = 240


class _Use(NamedTuple):
    """What a module does with one of its ports."""

    drives: bool
    reads: bool


class _Module(NamedTuple):
    name: str
    ports: Mapping[str, _Use]  # only those that it uses


class _Instantiation:
    """Written late: wires get their names during conversion."""

    def __init__(
        self, name: str, module: _Module, outside: Interface, handed_on: Container[int]
    ) -> None:
        """`handed_on` are the identities of the caller's own ports and parameters."""
        self.name, self.module = name, module
        self.ports = {port: outside.ports[port] for port in module.ports}
        self.unread: list[Wire] = []
        self._literals: dict[str, str] = {}
        for port, wires in self.ports.items():
            if isinstance(wires[0], Constant) and id(wires[0]) not in handed_on:
                self._literals[port] = _literal(wires[0])
            elif not module.ports[port].drives:
                note_uses(wires, [])
            elif wires[0].driven:
                raise CheckError(f"{name} drives its {port}, which has another driver")
            else:
                note_uses([], wires)

    @property
    def read_inside(self) -> list[Wire]:
        """Its outputs that need no other reader."""
        return [self.ports[port][0] for port, use in self.module.ports.items() if all(use)]

    def __str__(self) -> str:
        values, pins = list[str](), list[str]()
        for port, wires in self.ports.items():
            own = values if isinstance(wires[0], Constant) else pins
            own.append(f".{port}({self._literals.get(port) or joined(wires)})")
        head = self.module.name + f" #({', '.join(values)})" * bool(values) + f" {self.name}"
        text = f"{head} ({', '.join(pins)});"
        if len(text) > _LONGEST_INSTANCE_LINE:
            text = f"{head} (\n    " + ",\n    ".join(pins) + "\n    );"
        return text + "".join(f"\nwire {_type(w)}unused_{w} = {w};" for w in self.unread)


class Hierarchy:
    def __init__(self, top: Instance) -> None:
        self.files: dict[str, str] = {}  # the contents of the ROMs
        self._by_call: dict[Hashable, _Module] = {}
        self._names: dict[str, str] = {}  # by their Verilog
        self._variants = Counter[str]()
        top = opened(top)
        ports = Interface(top).top_ports
        head, _, rest = self._convert(top, ports, is_top=True)[0].partition("module top (")
        own = f"{head}{_purpose(top)}module top ({rest}"
        texts = {n: t.replace("module top", f"module {n}", 1) for t, n in self._names.items()}
        others = [texts[name] for name in _as_called(own, texts)]
        self.verilog = "\n".join([own, *[_MANY_A_FILE] * bool(others), *others])

    def _module(self, call: Instance, body: Callable[..., Instance], outside: Interface) -> _Module:
        if outside.key not in self._by_call:
            inside, ports = outside.build(body)
            verilog, uses = self._convert(inside, ports, is_top=False)
            verilog = _purpose(call) + verilog
            if verilog not in self._names:
                stem = call.func.__name__.strip("_")
                self._variants[stem] += 1
                count = self._variants[stem]
                self._names[verilog] = f"top__{stem}" + f"_{count}" * (count > 1)
            self._by_call[outside.key] = _Module(self._names[verilog], uses)
        return self._by_call[outside.key]

    def _convert(
        self, inside: Instance, ports: Mapping[str, Wire], is_top: bool
    ) -> tuple[str, dict[str, _Use]]:
        instances = self._name_and_instantiate(inside, ports)
        uses: dict[str, _Use] = {}
        declarations: list[str] = []

        def choose_ports() -> dict[str, Wire]:
            own = set(map(id, ports.values()))
            for instance in instances:
                for wire in instance.read_inside:
                    instance.unread += [wire] * (not wire._read and id(wire) not in own)
                    wire._markRead()
            for name, wire in ports.items():
                if is_top or wire.driven or wire._read:
                    uses[name] = _Use(bool(wire.driven), wire._read)
                    declarations.append(_declaration(name, wire))
            return {name: ports[name] for name in uses}

        inside.__doc__ = None
        verilog = convert_module(inside, choose_ports)
        return verilog if is_top else _with_header(verilog, declarations), uses

    def _name_and_instantiate(
        self, inside: Instance, ports: Mapping[str, Wire]
    ) -> list[_Instantiation]:
        instances: dict[str, _Instantiation] = {}
        offers, own = list[tuple[str, Wire]](), set(map(id, ports.values()))
        for path, each in list(blocks_in(inside)):
            self.files |= files_of(each)
            wires = wires_of(each)
            if body := body_of(each):
                name, outside = unused_name(path[:-1], {*ports, *instances}), Interface(each)
                made = _Instantiation(name, self._module(each, body, outside), outside, own)
                each.verilog_code = _UserVerilogCode("$made", {"made": made}, name, body, "", 0)
                wires = {port: wires[0] for port, wires in outside.ports.items()}
                instances[name] = made
            offers += [(path + name, wire) for name, wire in wires.items()]
        names = WireNames(ports, instances)
        for offer in offers:
            names.offer(*offer)
        inside.sigdict = names.wires
        return list(instances.values())


def _as_called(top: str, texts: Mapping[str, str]) -> list[str]:
    """The modules' names, outermost first."""
    names, pending = dict[str, None](), [top]
    for text in pending:
        for name in re.findall(r"(?m)^top__\w+", text):
            pending += [texts[name]] * (name not in names)
            names[name] = None
    return list(names)


def _purpose(instance: Instance) -> str:
    lines = cleandoc(instance.func.__doc__ or "").partition("\n\n")[0].splitlines()
    return "".join(f"// {line}\n" for line in lines)


def _type(wire: Wire) -> str:
    return "signed " * is_signed(wire) + f"[{len(wire) - 1}:0] " * (wire.min is not None)


def _literal(constant: Wire) -> str:
    value = int(constant)
    return f"{'-' * (value < 0)}{len(constant)}'{'s' * is_signed(constant)}d{abs(value)}"


def _declaration(name: str, wire: Wire) -> str:
    if isinstance(wire, Constant):
        return f"parameter {_type(wire)}{name} = 0"
    kind = {None: "input", "wire": "output", "reg": "output reg"}[wire.driven]
    return f"{kind} {_type(wire)}{name}"


def _with_header(verilog: str, declarations: Sequence[str]) -> str:
    """Each port is declared once, where MyHDL has it in up to three places."""
    parameters = [line for line in declarations if line.startswith("parameter")]
    pins = [line for line in declarations if line not in parameters]
    lists = ["(\n    " + ",\n    ".join(each) + "\n)" for each in (parameters, pins) if each]
    body = re.split(r"\);\s*(?:input .*\n|output .*\n.*\n)*\n*", verilog, maxsplit=1)[1]
    return f"module top {'#' * bool(parameters)}{' '.join(lists)};\n{body}"
