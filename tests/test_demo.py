"""`make demo`, on the shipped files and on files as users have them."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image
from support import ROOT

from snnrtl import InputError

DEMO = ROOT / "examples" / "demo.py"
GREY = (np.arange(6 * 8).reshape(6, 8) * 5).astype(np.uint8)


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(DEMO))


def test_the_demo_measures_255_over_8():
    out = subprocess.check_output([sys.executable, DEMO], text=True)
    assert out.count(f"{255 / 8} times fewer") == 2 and "one packet per target" in out
    with Image.open("build/demo.png") as picture:
        assert np.asarray(picture).std() > 10


def test_a_black_image_and_silence():
    Image.new("L", (4, 9)).save("black.png")
    soundfile.write("quiet.wav", np.zeros(40), 8000)
    command = [sys.executable, DEMO, "--image", "black.png", "--wav", "quiet.wav"]
    assert "0 spikes" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P", "I;16"])
def test_every_kind_of_png_gives_the_same_counts(demo, mode):
    if mode == "I;16":
        Image.fromarray(GREY.astype(np.uint16) * 257).save("in.png")
    else:
        Image.fromarray(GREY).convert(mode).save("in.png")
    np.testing.assert_array_equal(demo["read_image"](Path("in.png")), GREY)


def test_a_large_photo_is_turned_upright_and_scaled(demo):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (2000, 1000)).save("photo.jpg", exif=exif)
    assert demo["read_image"](Path("photo.jpg")).shape == (96, 48)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_every_kind_of_wav_gives_the_same_counts(demo, subtype):
    counts = np.arange(-127, 128)
    soundfile.write("in.wav", np.c_[counts, counts] / 256, 44100, subtype)
    samples, rate = demo["read_sound"](Path("in.wav"))
    assert rate == 44100 and samples.tolist() == counts.tolist()


@pytest.mark.parametrize("reader", ["read_image", "read_sound"])
def test_a_file_of_another_kind_is_refused(demo, reader):
    Path("notes.txt").write_text("neither an image nor a sound")
    with pytest.raises(InputError, match=r"cannot read notes\.txt"):
        demo[reader](Path("notes.txt"))
