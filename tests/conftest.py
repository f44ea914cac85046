from typing import NamedTuple

import pytest
from hypothesis import settings

from snnrtl.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Printed(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Users' folders have spaces in their names."""
    folder = tmp_path / "my work"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture
def cli(capsys):
    def call(line, *words):
        status = main([*line.split(), *map(str, words)])
        return Printed(status, *capsys.readouterr())

    return call
