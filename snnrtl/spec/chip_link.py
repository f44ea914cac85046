from dataclasses import dataclass

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Pin, Port
from snnrtl.spec.rules import Choice, Flag, Whole
from snnrtl.spec.shared.grid import FLIT_BITS, MOST_FLIT_BITS, flit_port

RESET_CYCLES = 64  # that an end asks after a reset, at the least: the wires must empty meanwhile
ECHO_CYCLES = 8  # among those, between two waits for the other end's clock
HANDSHAKE_CYCLES = 12  # that follow them, beside the wires' delay
CYCLES_AROUND = 12  # of a credit, beside the wires' delay and a flit's own
_UP = Pin(1, "the link is up; a reset of either end lowers it")


@dataclass(frozen=True, kw_only=True)
class ChipLinkSpec(Spec):
    flit_bits: int = parameter(FLIT_BITS, Whole(1, MOST_FLIT_BITS), "width of a flit")
    link_bits: int = parameter(8, Whole(1, 64), "data wires in each direction")
    credits: int = parameter(8, Choice((4, 8, 16, 32, 64)), "flits that the receiver holds")
    loopback: bool = parameter(True, Flag(), "join its two halves inside; else they have pins")
    delay: int = parameter(2, Whole(0, 16), "cycles on the loopback's or the bench's wires")

    @property
    def flit_cycles(self) -> int:
        """A flit takes its `tlast` along."""
        return -(-(self.flit_bits + 1) // self.link_bits)

    @property
    def cycles_down(self) -> int:
        """After a reset, with one clock for both ends."""
        return RESET_CYCLES + HANDSHAKE_CYCLES + 2 * self.delay

    @property
    def wires(self) -> dict[str, Pin]:
        """Those of one direction."""
        return {
            "clk": Pin(1, "the sender's clock, inverted"),
            "down": Pin(1, "the sender is in a reset handshake"),
            "valid": Pin(1, "`data` holds part of a flit; with `down`, the sender was reset"),
            "data": Pin(self.link_bits, "its lowest bits come first"),
            "credits": Pin(self.credits.bit_length(), "flits passed on, in Gray code"),
        }

    def pins_of(self, name: str) -> dict[str, Pin]:
        """Each `tx_` pin is wired to the other end's `rx_` pin of the same name."""
        return {f"{name}_up": _UP} | {
            f"{name}_{way}_{wire}": pin._replace(is_input=way == "rx")
            for way in ("tx", "rx")
            for wire, pin in self.wires.items()
        }

    @property
    def pins(self) -> dict[str, Pin]:
        return {"link_up": _UP} if self.loopback else self.pins_of("link")

    def list_ports(self) -> list[Port]:
        return [flit_port(DATA_IN, self.flit_bits), flit_port(DATA_OUT, self.flit_bits)]
