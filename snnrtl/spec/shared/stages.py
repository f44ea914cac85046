"""How deeply a datapath is pipelined."""

from abc import abstractmethod
from dataclasses import dataclass

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.rules import Whole


def tree_levels(leaves: int) -> int:
    return (leaves - 1).bit_length()


@dataclass(frozen=True, kw_only=True)
class StagedSpec(Spec):
    stages: int | None = parameter(
        None, Whole(1, 32), "pipeline registers; by default one after each level of the tree"
    )

    @property
    @abstractmethod
    def levels(self) -> int:
        """Of the tree that the stages cut."""

    @property
    def depth(self) -> int:
        return self.stages or max(1, self.levels)
