"""What a user wrote or changed is never lost."""

import stat
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize("name", ["pool.v", "pool.core"])
def test_an_edited_output_is_not_replaced(cli, name):
    assert cli("verilog pool -o ip").status == 0
    path = Path("ip", name)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("verilog pool -p inputs=3 -o ip").status == 0
    path.write_text(edited := path.read_text().replace("pool", "pool ", 1))
    status, _, error = cli("verilog pool -o ip")
    assert (status, path.read_text()) == (2, edited)
    assert name in error
    path.unlink()
    assert cli("verilog pool -o ip").status == 0


def test_a_users_folder_under_build_is_not_emptied(cli):
    Path("build/prove").mkdir(parents=True)
    Path("build/prove/mine.sby").write_text("mine")
    for _ in range(2):
        assert "did not write" in cli("prove encoder").err
    assert Path("build/prove/mine.sby").read_text() == "mine"


def test_a_result_is_not_put_where_the_next_run_would_delete_it(cli):
    np.savez("in.npz", counts=[[1, 2, 3, 4]])
    assert cli("run pool --input in.npz --output out.npz --waves").status == 0
    assert "empties" in cli("run pool --input in.npz --output build/run/pool/out.npz").err


def test_a_private_file_stays_private(cli):
    np.savez("in.npz", counts=[[1, 2, 3, 4]])
    Path("out.npz").touch(0o600)
    assert cli("run pool --input in.npz --output out.npz --on model").status == 0
    assert stat.S_IMODE(Path("out.npz").stat().st_mode) == 0o600
