from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port
from snnrtl.spec.rules import Flag, Whole
from snnrtl.spec.shared.arrangement import LoadedSpec, even_groups
from snnrtl.spec.shared.kernels import EXAMPLE_KERNEL, MOST_TAPS, KernelSpec
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import BIT, sum_range

THRESHOLDS = Whole(-(2**63), 2**63 - 1)


@dataclass(frozen=True, kw_only=True)
class LutConvSpec(LoadedSpec, KernelSpec):
    threshold: int = parameter(0, THRESHOLDS, "`fired` is 1 when the sum is this or more")
    loadable: bool = parameter(False, Flag(), "take the weights from a port, at run time")
    taps: int | None = parameter(
        None, Whole(1, MOST_TAPS), "size of a loadable kernel, in place of `weights`"
    )

    def check(self) -> None:
        if self.load == "serial" and not self.loadable:
            raise InputError("load is serial, and the weights are fixed; set loadable=true")
        if self._lacks_weights and not self.taps and self.kernels in (3, 9):
            raise InputError(
                f"nine weights may be one of the {self.kernels} kernels, or all of them; give taps"
            )
        self.check_kernels(not self._lacks_weights)

    @property
    def _lacks_weights(self) -> bool:
        return self.loadable and self.weights == EXAMPLE_KERNEL

    @property
    def size(self) -> int:
        return self.taps or (len(self.weights) if self._lacks_weights else super().size)

    @property
    def levels(self) -> int:
        """Those of `auto`, so that the arrangement never changes the latency."""
        return tree_levels(len(even_groups(self.size)))

    @cached_property
    def spikes(self) -> Field:
        return Field("spikes", BIT, "one window, row by row", self.size)

    @property
    def total(self) -> Field:
        values = sum_range(self.weight_range, self.size)
        return Field("sum", values, "the selected weights, added", self.kernel_lanes)

    def list_ports(self) -> list[Port]:
        fired = Field("fired", BIT, "the sum reached the threshold", self.kernel_lanes, "tuser")
        return [
            Port(DATA_IN, (self.spikes,)),
            *([self.load_port(self.size)] if self.loadable else []),
            Port(DATA_OUT, (self.total, fired)),
        ]
