"""Counts in the simulator what only the hardware knows: latency, and accesses to memories.

Every layer's memory is an instance of one module, so a meter in that module sees any engine.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# These two go into the harness around a network, `dut`.
DECLARATIONS = """
reg [63:0] meter_reads = 0, meter_writes = 0, meter_bits_read = 0, meter_bits_written = 0;
reg meter_is_between = 1;
always @(posedge clk) if (!rst) begin
    if (dut.s_axis_tvalid && dut.s_axis_tready) begin
        if (meter_is_between) $display("snnrtl: meter start %0d", $time / 10);
        meter_is_between <= dut.s_axis_tlast;
    end
    if (dut.m_axis_tvalid && dut.m_axis_tready && dut.m_axis_tlast)
        $display("snnrtl: meter end %0d", $time / 10);
end
"""
READING = """$display("snnrtl: meter accesses %0d %0d %0d %0d",
    meter_reads, meter_writes, meter_bits_read, meter_bits_written);"""
# Many ports are enabled while they idle, so a read counts only if it may bring another word.
_IN_A_MEMORY = """
reg [ADDRESS_BITS-1:0] meter_address = 0;
reg meter_is_stale = FILE != "";
always @(posedge clk) if (!{harness}.rst) begin
    if (read && clear) meter_is_stale = 1;
    else if (read && ^address !== 1'bx && (meter_is_stale || address != meter_address)) begin
        {harness}.meter_reads = {harness}.meter_reads + 1;
        {harness}.meter_bits_read = {harness}.meter_bits_read + WIDTH;
        meter_address = address;
        meter_is_stale = 0;
    end
    if (write) begin
        {harness}.meter_writes = {harness}.meter_writes + 1;
        {harness}.meter_bits_written = {harness}.meter_bits_written + WIDTH;
        if (write_address == meter_address) meter_is_stale = 1;
    end
end
"""
_NAMES_USED = {
    *("WIDTH", "ADDRESS_BITS", "FILE"),
    *("clk", "read", "clear", "address", "write", "write_address"),
}


class Accesses(NamedTuple):
    reads: int
    writes: int
    bits_read: int
    bits_written: int


@dataclass
class Meters:
    """The readings of one run."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    accesses: Accesses | None = None

    @property
    def latencies(self) -> list[int]:
        return [end - start + 1 for start, end in zip(self.starts, self.ends, strict=False)]

    def note(self, what: str, *numbers: str) -> None:
        """From the words of a line that the meters printed."""
        if what == "accesses":
            self.accesses = Accesses(*map(int, numbers))
        else:
            (self.starts if what == "start" else self.ends).append(int(numbers[0]))


def with_metered_memories(verilog: str, top: str, harness: str) -> str | None:
    """None if the memories' module is missing, or is a user's own with other names."""
    found = re.search(rf"(?ms)^module {top}_memory\b.*?(?=^endmodule)", verilog)
    if not found or not set(re.findall(r"\w+", found[0])) >= _NAMES_USED:
        return None
    # On the line of `endmodule`, so that a tool's messages keep their line numbers.
    meter = " ".join(_IN_A_MEMORY.format(harness=harness).split())
    return f"{verilog[: found.end()]}{meter} {verilog[found.end() :]}"
