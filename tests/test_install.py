"""The package outside its checkout, and the tools on a machine that has none."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from support import copy_of_the_sources

from snnrtl import ToolError
from snnrtl.flows.system import tools

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
SIM = ["sim", "pipeline", "--config", "small", "--test", "fashion_mnist"]


def install(requirement):
    """A new environment that borrows this one's dependencies, and not its snnrtl."""
    home = Path("elsewhere").absolute()
    venv.create(home)
    [packages] = home.glob("lib/*/site-packages")
    python = home / "bin" / "python"
    subprocess.run([*PIP, "--python", python, "install", "--no-deps", requirement], check=True)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree("sources")
    return home / "bin" / "snnrtl"


def test_from_a_wheel_with_no_simulator_on_path():
    """The sources have no links, as in a ZIP download; the tools' folder has a space."""
    sources = copy_of_the_sources()
    for link in ("rtl", "tb", "models"):
        (sources / "snnrtl" / link).unlink()
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", "dist", sources], check=True)
    command = install(*Path("dist").glob("*.whl"))
    bare = {**os.environ, "PATH": "", "SNNRTL_CACHE": str(Path("my tools").absolute())}
    for installs in (True, False):
        done = subprocess.run([command, *SIM], env=bare, capture_output=True, text=True)
        assert done.returncode == 0 and "1 passed, 0 failed" in done.stdout, done
        assert ("installing" in done.stderr) == installs


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_from_a_git_url():
    sources = copy_of_the_sources()
    git = ["git", "-C", sources, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "sources", "--no-gpg-sign"]):
        subprocess.run([*git, *words], check=True)
    command = install(f"git+{sources.as_uri()}")
    assert "1 passed, 0 failed" in subprocess.check_output([command, *SIM], text=True)


def test_a_tool_on_path_is_preferred(monkeypatch):
    Path("iverilog").touch(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert tools.find_tool("iverilog") == Path.cwd() / "iverilog"


def test_a_failed_install_is_explained_and_not_remembered(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("SNNRTL_CACHE", "tools")
    monkeypatch.setitem(tools.PACKAGES, "iverilog", "iverilog [not a version")
    for _ in range(2):
        with pytest.raises(ToolError, match="Install iverilog yourself"):
            tools.find_tool("iverilog")
