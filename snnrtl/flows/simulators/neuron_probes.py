"""Shows a neuron's input, potential and threshold in the waves, in step with its output.

In the hardware they stand in different stages of a lane, cycles before the output leaves. So at any
one time the lane's own wires are about several neurons, and none of them the one that failed.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from snnrtl.flows.simulators.scopes import InnerWire
from snnrtl.rtl.parts.layers.neuron_lane import lane_outline
from snnrtl.tb.common.bench import NeuronSite


class Probe(NamedTuple):
    site: NeuronSite
    lane: str
    label: str
    wire: InnerWire
    delay: int | None  # stages from the wire to the lane's result; None for a constant

    @property
    def name(self) -> str:
        return f"{self.lane.replace('.', '_')}_{self.label}"

    def verilog(self, scope: str) -> str:
        """The value goes down the rest of the lane, and waits as long as the output's buffer."""
        name, layer = self.name, f"{scope}.{self.site.scope}"
        kind, value = f"[{self.wire.bits - 1}:0]", f"{scope}.{self.wire.path}"
        shown = f"wire {'signed ' * self.wire.is_signed}{kind} {name} ="
        if self.delay is None:
            return f"{shown} {value};"
        late = [value, *(f"{name}_late[{n}]" for n in range(self.delay))]
        shifts = " ".join(f"{late[n + 1]} <= {late[n]};" for n in range(self.delay))
        ends = "kept" if self.site.spec.follows_events else "results", "m_axis"
        enters, leaves = (f"{layer}{s}_tvalid && {layer}{s}_tready" for s in ends)
        return f"""\
reg {kind} {name}_late [0:{self.delay}], {name}_queue [0:3];
reg [1:0] {name}_in, {name}_out;
{shown} {name}_queue[{name}_out];
always @(posedge {layer}clk) begin
    if ({scope}.{self.lane}.advance) begin {shifts} end
    if ({enters}) begin {name}_queue[{name}_in] <= {late[-1]}; {name}_in <= {name}_in + 1; end
    if ({leaves}) {name}_out <= {name}_out + 1;
    if ({layer}rst) begin {name}_in <= 0; {name}_out <= 0; end
end"""


def probes_of(site: NeuronSite, declared: Mapping[str, InnerWire]) -> Iterator[Probe]:
    """Of each lane. Verilog that was stored or edited may lack the wires, and gets none."""
    paths = {wire.path: wire for wire in declared.values()}
    outline = lane_outline(site.cells)
    for lane in map(site.lane_of, site.neurons[: site.spec.lanes]):
        for label, value in outline.seen.items():
            if wire := paths.get(f"{lane}.{value.label}"):
                delay = None if value.stage is None else outline.latency - value.stage
                yield Probe(site, lane, label, wire, delay)
