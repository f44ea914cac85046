"""A block, and a design: a block with its parameters.

A block called `x` has its RTL in `snnrtl.rtl.x.x` and its bench in `snnrtl.tb.x.Bench`.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from snnrtl.errors import InputError
from snnrtl.flows.system.names import block_word
from snnrtl.spec.base import Spec
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.shared.arrangement import PackedSpec

if TYPE_CHECKING:
    from snnrtl.tb.common.bench import BlockBench

DEFAULT_CONFIG = "default"


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    summary: str
    spec_type: type[Spec]
    variants: Mapping[str, str]  # beside the default; each as NAME=VALUE words
    # The configurations that `mutate` grades. The first also gets the proof of the handshake.
    graded: Sequence[str] = (DEFAULT_CONFIG,)

    @property
    def configs(self) -> list[str]:
        return [DEFAULT_CONFIG, *self.variants]

    def design(
        self, config: str = DEFAULT_CONFIG, settings: Mapping[str, object] | None = None
    ) -> "Design":
        """A named configuration, with `settings` on top."""
        if config not in self.configs:
            raise InputError(
                f"{self.name} has no configuration {config!r}; allowed: {', '.join(self.configs)}"
            )
        named = dict(word.split("=") for word in self.variants.get(config, "").split())
        return Design(self, self.spec_type.from_settings({**named, **(settings or {})}))

    def design_for(
        self,
        target: str,
        config: str = DEFAULT_CONFIG,
        settings: Mapping[str, object] | None = None,
    ) -> "Design":
        """As `design`, but packed for the FPGA family if it can be, unless the settings say no."""
        design = self.design(config, settings)
        if not isinstance(spec := design.spec, PackedSpec):
            return design
        if spec.packed and spec.packing != target:
            raise InputError(
                f"packing is {spec.packing}, whose cells {target} lacks; set packing=none"
            )
        if target != "xc7" or "packing" in (settings or {}):
            return design
        return Design(self, spec.packed_for(target))


class Stored(NamedTuple):
    """A design's Verilog as it lies in a compiled folder, edits and all."""

    folder: Path
    module: str
    verilog: str
    memories: Mapping[str, str]
    labels: Sequence[str] = ()  # of the layers, in format 1; a later spec has their names
    is_edited: bool = False
    format: int = 2


@dataclass(frozen=True)
class Design:
    """A block with its parameters."""

    block: Block
    spec: Spec
    stored: Stored | None = None

    @property
    def module(self) -> str:
        return self.stored.module if self.stored else self.block.name

    @property
    def board(self) -> MeshNetworkSpec | None:
        """Its spec, if it is a mesh that spans several chips."""
        return self.spec if isinstance(self.spec, MeshNetworkSpec) and self.spec.is_board else None

    @property
    def labels(self) -> Sequence[str]:
        return self.stored.labels if self.stored else ()

    @property
    def is_format_1(self) -> bool:
        return self.stored is not None and self.stored.format == 1

    @property
    def arguments(self) -> list[str]:
        """How a command names it."""
        if self.stored:
            return [str(self.stored.folder.absolute())]
        config = self.config
        return [block_word(self.block.name), *(["--config", config] if config else self.options)]

    @property
    def config(self) -> str | None:
        """The configuration that has these parameters, if one does."""
        names = (name for name in self.block.configs if self.block.design(name) == self)
        return next(names, None)

    @property
    def label(self) -> str:
        """A name for its folders."""
        if self.stored:
            return re.sub(r"\W+", "_", self.stored.folder.resolve().name)
        if not self.config and isinstance(self.spec, PackedSpec) and self.spec.packed:
            return Design(self.block, self.spec.packed_for("none")).label + "-packed"
        return self.config or f"custom-{hashlib.sha256(repr(self.spec).encode()).hexdigest()[:8]}"

    @property
    def options(self) -> list[str]:
        """The command-line options that select these parameters."""
        return [word for item in self.spec.settings().items() for word in ("-p", "=".join(item))]

    @property
    def bench_module(self) -> str:
        return f"snnrtl.tb.{self.block.name}"

    def bench(self) -> "BlockBench[Any]":
        bench: BlockBench[Any] = import_module(self.bench_module).Bench(self.spec)
        bench.labels, bench.is_format_1 = self.labels, self.is_format_1
        return bench
