"""A block and a compiled folder can have one name. These tell them apart."""

from contextlib import suppress
from pathlib import Path

BLOCK_PREFIX = "block:"
LAYERS, WEIGHTS, PLAN = NETWORK_FILES = "layers.json", "weights.npz", "plan.json"


def is_compiled(folder: Path) -> bool:
    """Whether `compile` wrote it, even if it is damaged. Other programs write manifests too."""
    with suppress(OSError):
        if (folder / LAYERS).is_file():
            return True
        return b'"snnrtl ' in (folder / "manifest.json").read_bytes()
    return False


def block_word(name: str) -> str:
    """How a command that is run from here names the block."""
    return BLOCK_PREFIX * is_compiled(Path(name)) + name
