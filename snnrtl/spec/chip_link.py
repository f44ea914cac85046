from dataclasses import dataclass

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.grid import FLIT_BITS, MOST_FLIT_BITS, flit_port
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Pin, Port
from snnrtl.spec.rules import Choice, Flag, Whole

RESET_CYCLES = 64  # that an end stays down, so that both have been reset before either goes on
CYCLES_AROUND = 12  # of a credit, beside the wires' delay and a flit's own


@dataclass(frozen=True, kw_only=True)
class ChipLinkSpec(Spec):
    flit_bits: int = parameter(FLIT_BITS, Whole(1, MOST_FLIT_BITS), "width of a flit")
    link_bits: int = parameter(8, Whole(1, 64), "data wires in each direction")
    credits: int = parameter(8, Choice((4, 8, 16, 32, 64)), "flits that the receiver holds")
    loopback: bool = parameter(True, Flag(), "join its two halves inside; else they have pins")
    delay: int = parameter(2, Whole(0, 16), "cycles on the wires of the loopback, each way")

    @property
    def flit_cycles(self) -> int:
        """A flit takes its `tlast` along."""
        return -(-(self.flit_bits + 1) // self.link_bits)

    def pins_of(self, name: str) -> dict[str, Pin]:
        """Each `tx_` pin is wired to the other end's `rx_` pin of the same name."""
        wires = {
            "clk": Pin(1, "the sender's clock, inverted"),
            "down": Pin(1, "the sender is in reset"),
            "valid": Pin(1, "`data` holds part of a flit"),
            "data": Pin(self.link_bits, "its lowest bits come first"),
            "credits": Pin(self.credits.bit_length(), "flits passed on, in Gray code"),
        }
        return {
            f"{name}_{way}_{wire}": pin._replace(is_input=way == "rx")
            for way in ("tx", "rx")
            for wire, pin in wires.items()
        }

    @property
    def pins(self) -> dict[str, Pin]:
        return {} if self.loopback else self.pins_of("link")

    def list_ports(self) -> list[Port]:
        return [flit_port(DATA_IN, self.flit_bits), flit_port(DATA_OUT, self.flit_bits)]
