"""What every simulator does: build a design once, tell its ports, and run it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, NamedTuple
from uuid import uuid4

from snnrtl.errors import CheckError
from snnrtl.flows.cache import cached, fingerprint
from snnrtl.flows.process import Finished, Silence, run_program
from snnrtl.flows.tools import find_tool

QUIET_SECONDS = 60.0
PROBE_MODULE = "snnrtl_fields"
# Simulators print these and carry on.
_ONLY_PRINTED = re.compile(
    r"^.*(\*\*\* AssertionError|^(ERROR|%Error)|\$readmem.*not found).*$", re.MULTILINE
)


class CompileError(CheckError):
    """The simulator refused the sources."""


class Sources(NamedTuple):
    top: str
    texts: Mapping[str, str]  # by file name
    files: Sequence[Path] = ()  # a user's, compiled where they lie
    probe: str | None = None  # a module that dumps waves
    for_cocotb: bool = True
    coverage: bool = False


class PortShape(NamedTuple):
    direction: str
    width: int


class Simulator(ABC):
    """One built design."""

    tool: ClassVar[str]
    wave_suffix: ClassVar[str]

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.program = find_tool(self.tool)
        contents = [path.read_bytes() for path in sources.files]
        # What an include reads is unknown here, so such a design is never taken for unchanged.
        unknown = uuid4() if any(b"`include" in content for content in contents) else None
        own_code = Path(__file__).with_name(f"{type(self).__name__.lower()}.py").read_bytes()
        inputs = fingerprint(self.program), own_code, version("cocotb"), sources, contents, unknown
        self.build = cached(self.tool, inputs, self._write_and_compile)

    @abstractmethod
    def ports(self) -> dict[str, PortShape]: ...

    @classmethod
    @abstractmethod
    def probe_scope(cls, top: str) -> str:
        """Where the probe's signals appear in the waves."""

    def run(
        self,
        folder: Path,
        consume: Callable[[str], bool],
        plusargs: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> Finished:
        command = [*self._command(folder), *plusargs]
        try:
            result = run_program(command, folder, environment, consume, QUIET_SECONDS)
        except Silence:
            raise CheckError(
                f"hang: simulated time stood still for {QUIET_SECONDS:g} s. Look for a "
                "combinational loop, or a loop with no delay"
            ) from None
        (folder / "simulator.log").write_text(result.output + "\n")
        if complaint := _ONLY_PRINTED.search(result.output):
            raise CheckError(f"the simulator reported: {complaint[0]}")
        return result

    @abstractmethod
    def _compile(self, folder: Path, files: Sequence[str | Path]) -> None: ...

    @abstractmethod
    def _command(self, folder: Path) -> list[str | Path]:
        """How to run the build with `folder` as the working directory."""

    def _write_and_compile(self, folder: Path) -> None:
        texts = dict(self.sources.texts)
        if self.sources.probe:
            texts[f"{PROBE_MODULE}.v"] = self.sources.probe
        for name, text in texts.items():
            (folder / name).write_text(text)
        self._compile(folder, [*self.sources.files, *texts])

    def _include_options(self) -> list[str]:
        return [f"-I{folder}" for folder in {path.parent: None for path in self.sources.files}]
