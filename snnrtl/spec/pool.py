from dataclasses import dataclass
from functools import cached_property

from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port
from snnrtl.spec.rules import Choice, Whole
from snnrtl.spec.shared.counts import MOST_LANES, SignedCountSpec
from snnrtl.spec.shared.stages import StagedSpec, tree_levels
from snnrtl.spec.values import sum_range

POOL_MODES = Choice(("max", "sum"))


@dataclass(frozen=True, kw_only=True)
class PoolSpec(StagedSpec, SignedCountSpec):
    inputs: int = parameter(4, Whole(2, MOST_LANES), "counts in a pooling window")
    mode: str = parameter("max", POOL_MODES, "pass on the largest count, or the sum")

    @property
    def levels(self) -> int:
        return tree_levels(self.inputs)

    @cached_property
    def counts(self) -> Field:
        return Field("counts", self.count_range, "one pooling window", self.inputs)

    def list_ports(self) -> list[Port]:
        result: tuple[Field, ...]
        if self.mode == "max":
            result = (
                Field("count", self.code_range, "the largest count"),
                Field("index", range(self.inputs), "the lowest input that has it", wire="tuser"),
            )
        else:
            result = (Field("count", sum_range(self.code_range, self.inputs), "the sum"),)
        return [Port(DATA_IN, (self.counts,)), Port(DATA_OUT, result)]
