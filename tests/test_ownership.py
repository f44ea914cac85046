"""The one mechanism by which snnrtl replaces its own files, and spares the user's."""

from pathlib import Path

import pytest

from snnrtl.errors import InputError
from snnrtl.flows.system.ownership import receipts, replace_own, unchanged

FILES = {"a.v": "one\ntwo\n", "b.npz": b"\0one\ntwo\r\n"}
FOLDER = Path("out")


@pytest.fixture(autouse=True)
def written(in_scratch_folder):
    replace_own(FOLDER, FILES, set())


def contents():
    return {path.name: path.read_bytes() for path in FOLDER.iterdir()}


def test_line_ends_may_change_in_a_text_and_not_in_a_binary_file():
    assert unchanged(FOLDER, receipts(FILES)) == set(FILES)
    (FOLDER / "a.v").write_bytes(b"one\r\ntwo\r\n")
    (FOLDER / "b.npz").write_bytes(b"\0one\r\ntwo\r\n")
    assert unchanged(FOLDER, receipts(FILES)) == {"a.v"}


def test_own_files_give_way_and_the_users_stay():
    (FOLDER / "a.v").write_text("mine")
    replace_own(FOLDER, {"c.npz": b"\0"}, unchanged(FOLDER, receipts(FILES)))
    assert contents() == {"a.v": b"mine", "c.npz": b"\0"}


def test_one_changed_file_stops_every_write():
    (FOLDER / "b.npz").write_bytes(b"\0mine")
    before = contents()
    with pytest.raises(InputError, match=r"b\.npz was not written by snnrtl"):
        replace_own(FOLDER, {"a.v": "new", "b.npz": b"\0new"}, unchanged(FOLDER, receipts(FILES)))
    assert contents() == before


def test_a_receipt_vouches_for_nothing_outside_its_folder():
    Path("mine.v").write_text("mine")
    assert unchanged(FOLDER, receipts({"../mine.v": "mine"})) == set()
