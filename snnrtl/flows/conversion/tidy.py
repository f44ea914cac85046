"""MyHDL's Verilog, rewritten to the same logic that is easier to read and faster to simulate."""

import re
from collections import defaultdict

SYNCHRONISER = re.compile(r"\breg (?:\[(?P<top>\d+):0\] )?(?P<name>\w+_sync(?P<stage>[01]));")
_ENABLED = r" *if \((?P<enable>\w+)\) begin\n(?P<loads>(?: +\S+ <= .*;\n)+) +end\n"
_CLOCKED = r"(?m)^always @\(posedge clk\) begin //.*\n"
_REGISTERS = re.compile(rf"{_CLOCKED}{_ENABLED}end\n")
_RESET_REGISTERS = re.compile(
    rf"{_CLOCKED}    if \(rst\) begin\n(?P<clears>(?: +\S+ <= .*;\n)+)    end\n"
    rf"    else begin\n{_ENABLED}    end\nend\n"
)
_CLOCKED_PIECE = re.compile(
    r"(?m)^always @\(posedge clk\) begin( //.*)?\n((?:(?!.*\] <= ) .*\n)+)end\n"
)
_PIECES_A_BLOCK = 16


def tidy(verilog: str) -> str:
    # Icarus starts a thread for each named block, which nearly doubles its time. Only a block
    # that declares variables needs its name.
    named_block = r"(?m)(^always .* begin): (\w+)$(?!\n +(reg|integer) )"
    verilog = re.sub(named_block, _label_as_comment, verilog).replace("if (rst == 1)", "if (rst)")
    verilog = re.sub(r"(?<=[\[:])(\d+)-1(?=[:\]])", lambda top: str(int(top[1]) - 1), verilog)
    verilog = SYNCHRONISER.sub(r'(* ASYNC_REG = "TRUE" *) \g<0>', verilog)
    for shape in (_REGISTERS, _RESET_REGISTERS):
        verilog = _gathered(verilog, shape)
    verilog = re.sub(r"\n{3,}", "\n\n", _in_few_blocks(verilog))
    return re.sub(r"(?m)^(\w.*;\n)\n(?=assign .*;|top_.*;)", r"\1", verilog)


def _label_as_comment(block: re.Match[str]) -> str:
    return f"{block[1]} // {'_'.join(filter(None, block[2].split('_')))}"


def _in_few_blocks(verilog: str) -> str:
    """The clocked logic moves to the end, where each block holds several pieces.

    A RAM keeps its own block, as synthesis templates have it.
    """
    pieces = [
        f"    {label.strip()}\n" * bool(label) + body
        for label, body in _CLOCKED_PIECE.findall(verilog)
    ]
    starts = range(0, len(pieces), _PIECES_A_BLOCK)
    bodies = ("\n".join(pieces[start : start + _PIECES_A_BLOCK]) for start in starts)
    blocks = "".join(f"always @(posedge clk) begin\n{body}end\n\n" for body in bodies)
    before, end, after = _CLOCKED_PIECE.sub("", verilog).rpartition("endmodule")
    return before + blocks + end + after


def _gathered(verilog: str, shape: re.Pattern[str]) -> str:
    """Blocks of this shape that share an enable become one, which a simulator wakes only once."""
    blocks: dict[str, list[re.Match[str]]] = defaultdict(list)
    for block in shape.finditer(verilog):
        blocks[block["enable"]].append(block)

    def all_in_the_first(block: re.Match[str]) -> str:
        alike = blocks.pop(block["enable"], [])
        text = block[0] if alike else ""
        if len(alike) > 1:
            text = re.sub(r" //.*", "", text, count=1)
            for part in sorted(shape.groupindex.keys() - {"enable"}):
                text = text.replace(
                    "\n" + block[part], "\n" + "".join(each[part] for each in alike)
                )
        return text

    return shape.sub(all_in_the_first, verilog)
